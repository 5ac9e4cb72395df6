/* Lets go, in time, of the processes that a tracer would change. */
#pragma once
#include "record/source/ptrace/tracer/tracee.h"

/* Each thread is let go at its next stop, once the timers are deleted. */
void ep_release_process(struct ep_tracer *tracer, struct ep_traced_process *process);

/* At an exec's stop. */
void ep_release_check_program(struct ep_visit *visit, bool has_regs);
/* At that exec's exit: if the program missed its privilege, has it executed again. */
void ep_release_exec_again(struct ep_visit *visit);
/* For a new process: has it and its parent watched for a while if a library may use ptrace. */
void ep_release_check_libraries(struct ep_tracer *tracer, struct ep_tracee *child,
				struct ep_traced_process *parent, uint64_t code_size, uint64_t now);
/* At a call's entry. Returns the process that must be let go before the call; 0 for none. */
pid_t ep_release_check_call(struct ep_visit *visit);
/* Whether any thread of the process but the caller is still to be let go. */
bool ep_release_is_pending(const struct ep_tracer *tracer, pid_t pid,
			   const struct ep_tracee *caller);
