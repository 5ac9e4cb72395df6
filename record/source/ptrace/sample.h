/* Makes a sample record from a thread's registers and memory. */
#pragma once
#include "record/source/ptrace/tracer.h"

/* Copies the stack into tracer->stack, and brings the mappings up to date for it. The thread must
 * be stopped or blocked. */
void ep_sample_copy_stack(struct ep_tracer *tracer, struct ep_tracee *tracee,
			  const struct ep_evsel *evsel, const struct ep_user_regs *regs);
/* Records a sample with that copy. False if the recorder is too far behind to take it. */
bool ep_sample_record(struct ep_tracer *tracer, const struct ep_tracee *tracee,
		      const struct ep_evsel *evsel, const struct ep_user_regs *regs,
		      uint64_t period);

static inline struct ep_words ep_sample_stack_words(const struct ep_tracer *tracer)
{
	return (struct ep_words){ tracer->stack.items, tracer->stack.count / 8 };
}
