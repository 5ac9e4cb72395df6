/* Finds interpreters in the traced processes, and reads their frames for a sample. */
#pragma once
#include "record/source/ptrace/emitter/thread.h"

/* For each new mapping of code. */
void ep_interpreters_see_mapping(struct ep_emitter *emitter, struct ep_emitter_process *process,
				 const struct ep_mmap_record *mapping, bool is_program);
/* Fills emitter->interp. The thread must be stopped or blocked; futex is what on, or 0. */
void ep_interpreters_read(struct ep_emitter *emitter, struct ep_emitter_thread *thread,
			  uint64_t futex);
