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
