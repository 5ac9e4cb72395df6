#include "record/source/ptrace/tracer/family.h"

#include "record/source/ptrace/tracer/release.h"
#include "record/source/ptrace/tracer/sampling.h"
#include "record/source/ptrace/tracer/timers.h"
#include "record/source/ptrace/tracer/waits.h"

/* Enough to see most children reach their exec, their first wait, or ask to be traced. */
#define LEAST_CALLS_AFTER_FORK 64
/* Enough for a shell's. posix_spawn makes over a hundred calls, with every signal blocked. */
#define CALLS_AFTER_VFORK 4
/* And to see a new thread set its signal mask. */
#define LEAST_CALLS_OF_THREAD 8

static void inherit(struct ep_tracer *tracer, struct ep_tracee *child,
		    struct ep_traced_process *parent, const struct ep_thread_status *status)
{
	struct ep_traced_process *process = child->process;
	process->trampoline = parent->trampoline;
	process->ignored = parent->ignored;
	process->is_leaving |= parent->is_leaving;
	ep_release_check_libraries(tracer, child, parent, status->code_size, child->stopped_ns);
}

struct ep_tracee *ep_family_adopt(struct ep_tracer *tracer, pid_t tid, struct ep_tracee *parent)
{
	struct ep_kernel *kernel = tracer->kernel;
	struct ep_thread_id alone = { tid, tid };
	struct ep_thread_status status;
	if (!kernel->status(kernel, alone, &status) || (parent && status.has_other_tracer)) {
		kernel->close_thread(kernel, alone, false);
		return NULL;
	}
	struct ep_tracee *child = ep_tracee_add(tracer, (struct ep_thread_id){ status.pid, tid });
	bool is_process = status.pid == tid;
	pid_t parent_pid = parent ? parent->id.pid : is_process ? status.parent : status.pid;
	struct ep_traced_process *from =
		ep_map_get_pointer(&tracer->processes, (uint64_t)parent_pid);
	if (is_process && from)
		inherit(tracer, child, from, &status);
	child->state = EP_UNBORN;
	child->look.next_ns = EP_NEVER;
	child->allows_own_calls = status.allows_own_calls && !child->process->coming_filters;
	ep_allowance_fill(&child->allowance, &tracer->pool,
			  is_process ? LEAST_CALLS_AFTER_FORK : LEAST_CALLS_OF_THREAD,
			  child->stopped_ns);
	ep_sampling_begin(tracer, child);
	child->sampling.is_metered = true;
	tracer->listener->begin(tracer->listener, child->id,
				parent ? parent->id
				       : (struct ep_thread_id){ parent_pid, parent_pid });
	return child;
}

void ep_family_see_vfork(struct ep_tracer *tracer, struct ep_tracee *child)
{
	if (child->process->has_execed || tracer->kernel->hides_privilege)
		return;
	child->process->is_spawning = true;
	child->allowance.calls = EP_MIN(child->allowance.calls, CALLS_AFTER_VFORK);
}

struct ep_tracee *ep_family_follow_exec(struct ep_tracer *tracer, const struct ep_stop *stop)
{
	struct ep_tracee *leader = ep_tracee_find(tracer, stop->tid);
	struct ep_tracee *caller = ep_tracee_find(tracer, stop->other);
	if (!caller || caller == leader)
		return leader;
	if (leader) {
		leader->sampling.is_metered = false; /* /proc now shows the caller under its ID. */
		ep_family_forget(tracer, leader);
	}
	leader = ep_tracee_add(tracer, (struct ep_thread_id){ stop->tid, stop->tid });
	leader->account = leader->wait.reported = caller->account;
	leader->allows_own_calls = caller->allows_own_calls;
	ep_sampling_begin(tracer, leader);
	leader->sampling.is_metered = caller->sampling.is_metered;
	leader->state = EP_IN_CALL;
	tracer->listener->begin(tracer->listener, leader->id, caller->id);
	ep_family_forget(tracer, caller);
	return leader;
}

void ep_family_forget(struct ep_tracer *tracer, struct ep_tracee *tracee)
{
	struct ep_account account = tracee->account;
	if (tracee->sampling.is_metered)
		tracer->kernel->account(tracer->kernel, tracee->id, &account);
	ep_wait_close(tracer, tracee, &account, tracer->kernel->now(tracer->kernel));
	ep_wait_finish(tracer, tracee, &account);
	ep_timer_retire(tracee);
	uint64_t exit_ns = ep_sampling_end(tracer, tracee, &account);
	tracer->listener->end(tracer->listener, tracee->id, exit_ns);
	ep_tracee_remove(tracer, tracee);
}
