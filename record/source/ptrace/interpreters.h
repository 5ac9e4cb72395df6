/* Finds interpreters in the traced processes, and reads their frames for a sample. */
#pragma once
#include "record/source/ptrace/tracer.h"

/* For each new mapping of code. */
void ep_interpreters_see_mapping(struct ep_tracer *tracer, struct ep_traced_process *process,
				 const struct ep_mmap_record *mapping, bool is_program);
/* Fills tracer->interp. The thread must be stopped, or blocked in tracee->futex or elsewhere. */
void ep_interpreters_read(struct ep_tracer *tracer, struct ep_tracee *tracee);
