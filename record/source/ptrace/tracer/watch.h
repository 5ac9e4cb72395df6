/* A watched thread's system calls, and the signals that come between them. */
#pragma once
#include "record/source/ptrace/tracer/tracee.h"

/* Each sets the thread's state. That is EP_IN_PROGRAM if it is now between calls. */
void ep_watch_entry(struct ep_visit *visit);
void ep_watch_exit(struct ep_visit *visit);

/* At any other stop: ends a detour, which an errand takes up again later. */
void ep_watch_come_home(struct ep_visit *visit);
/* At a stop for a signal of the program's. Returns whether to deliver it. */
bool ep_watch_signal(struct ep_visit *visit, int signal, bool was_unwatched);
/* At a stop that the thread would not have had without a tracer: lets its call go on. may_be_cut
 * says that the cause of the stop could have ended a transfer early. */
void ep_watch_continue_call(struct ep_visit *visit, bool may_be_cut);
/* At one that ends a call with or without a tracer. */
void ep_watch_end_call(struct ep_visit *visit);
/* At any of these stops: whether the kernel has yet to restart the thread's call, or fail it. */
bool ep_watch_is_mid_call(const struct ep_visit *visit);
