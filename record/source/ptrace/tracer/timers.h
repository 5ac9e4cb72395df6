/* Samples a thread that makes too many calls to watch, by a timer on its CPU clock. The kernel
 * sends the signal only as the thread returns to the program, and the tracer takes it away. Only
 * the process itself can make such a timer, so one of its threads is sent on that errand. */
#pragma once
#include "record/source/ptrace/tracer/tracee.h"

/* Asks for one, unless the thread has one or has been refused of late. */
void ep_timer_order(struct ep_tracer *tracer, struct ep_tracee *tracee, uint64_t now);
/* Has it deleted, and takes no more samples from it. */
void ep_timer_retire(struct ep_tracee *tracee);
/* An exec has deleted them all. */
void ep_timers_forget(struct ep_tracee *tracee);

bool ep_errand_is_waiting(const struct ep_tracee *tracee);
/* Between calls. Returns whether the thread is now set to make a call for the tracer. */
bool ep_errand_begin(struct ep_visit *visit);
/* At that call's exit, before the detour ends. */
void ep_errand_end(struct ep_visit *visit);

/* Returns whether the stop's signal is that of a timer of the tracer's. */
bool ep_timer_take_signal(struct ep_visit *visit, int signal);
/* At the exit of a watched call: keeps a thread that wakes by the clock from getting a timer. */
void ep_timer_see_call(struct ep_visit *visit);
/* At any other stop of an unwatched thread: gives up a timer that misses it. */
void ep_timer_check(struct ep_visit *visit);
/* The same as the thread ends. */
void ep_timer_see_exit(struct ep_visit *visit);
/* At the stop for a signal of the program's, with the signals that wait behind it. */
void ep_timer_see_pending(struct ep_visit *visit, ep_signal_set pending);
