/* Decides whom to stop and when, and which stops are fair samples of CPU time. */
#pragma once
#include "record/source/ptrace/tracer.h"

/* CPU time counts from now on. */
void ep_ticks_start(struct ep_tracer *tracer);
/* Asks the threads that may be on a CPU to stop, and sets the time of the next tick. */
void ep_tick(struct ep_tracer *tracer);
/* At a stop that a tick asked for: the CPU time that it stands for, or 0 if it is no fair sample.
 */
uint64_t ep_ticks_weigh(struct ep_tracer *tracer, struct ep_tracee *tracee,
			const struct ep_user_regs *regs);
/* How long a sample kept its thread stopped. */
void ep_ticks_add_cost(struct ep_tracer *tracer, uint64_t ns);
/* Says so if the rate was lower than asked. */
void ep_ticks_finish(struct ep_tracer *tracer);
