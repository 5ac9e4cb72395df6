/* A traced process cannot gain privilege, and cannot have a second tracer. Lets such a process go
 * before that matters. */
#pragma once
#include "record/source/ptrace/tracer.h"

/* Each of its threads is let go at its next stop. `current` is one that is stopped now, or NULL. */
void ep_release_process(struct ep_tracer *tracer, struct ep_traced_process *process,
			const struct ep_tracee *current);
/* At the stop of an exec. regs is NULL for a program whose registers cannot be read. */
void ep_release_check_program(struct ep_tracer *tracer, struct ep_tracee *tracee,
			      struct ep_user_regs *regs);
/* At a guarded thread's entry to a system call. May set its held_for. */
void ep_release_check_call(struct ep_tracer *tracer, struct ep_tracee *tracee,
			   const struct ep_syscall *call);
