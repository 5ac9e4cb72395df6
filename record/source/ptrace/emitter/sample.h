/* Makes a sample record from a thread's registers and memory. */
#pragma once
#include "record/source/ptrace/emitter/thread.h"

/* Also brings the mappings up to date for the copy. The thread must be stopped or blocked. */
void ep_sample_copy_stack(struct ep_emitter *emitter, struct ep_emitter_thread *thread,
			  const struct ep_evsel *evsel, const struct ep_user_regs *regs,
			  struct ep_stack_copy *stack);
/* With the interpreter's frames that were last read. Without a stack, the sample's place is
 * unknown. A time of 0 is now. */
void ep_sample_record(struct ep_emitter *emitter, const struct ep_emitter_thread *thread,
		      const struct ep_evsel *evsel, const struct ep_stack_copy *stack,
		      uint64_t period, uint64_t time);
