/* --off-cpu: makes the records that the kernel would write as a thread blocks and wakes. A blocked
 * thread's stack can be read as it lies, but its registers only by stopping it, so they are
 * remembered for each place where it waits. */
#pragma once
#include "record/source/ptrace/tracer.h"

/* The thread is blocked, and has run since the last look, which was at most age_ns ago. */
void ep_waits_begin(struct ep_tracer *tracer, struct ep_tracee *tracee, uint64_t age_ns);
/* It has stopped, as ep_waits_begin() asked. */
void ep_waits_learn(struct ep_tracer *tracer, struct ep_tracee *tracee,
		    const struct ep_user_regs *regs);
/* Ends its wait, if it has one, that long ago. */
void ep_waits_end(struct ep_tracer *tracer, struct ep_tracee *tracee, uint64_t ago_ns);
/* Records how long it has run and been runnable, if that is much or is_last. */
void ep_waits_record_times(struct ep_tracer *tracer, struct ep_tracee *tracee, bool is_last);
/* For a thread that has run: whether that was only to go back into the wait that it was stopped in.
 */
bool ep_waits_goes_on(struct ep_tracer *tracer, struct ep_tracee *tracee);
