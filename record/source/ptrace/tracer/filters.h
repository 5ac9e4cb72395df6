/* Follows the seccomp filters that a program sets, so that none meets a call of the tracer's. */
#pragma once
#include "record/source/ptrace/tracer/tracee.h"

/* At the entry and the exit of any watched call. */
void ep_filter_see_entry(struct ep_visit *visit);
void ep_filter_see_exit(struct ep_visit *visit);
/* Before any thread is resumed. */
void ep_filter_settle(struct ep_tracee *tracee);
/* Whether the thread is about to give a filter to another, which is not ready for it. */
bool ep_filter_must_wait(const struct ep_tracer *tracer, const struct ep_tracee *tracee);
