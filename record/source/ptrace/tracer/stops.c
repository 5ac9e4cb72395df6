#include "record/source/ptrace/tracer/stops.h"

#include <errno.h>
#include <signal.h>
#include <sys/syscall.h>

#include "record/source/ptrace/tracer/course.h"
#include "record/source/ptrace/tracer/family.h"
#include "record/source/ptrace/tracer/looks.h"
#include "record/source/ptrace/tracer/release.h"
#include "record/source/ptrace/tracer/sampling.h"
#include "record/source/ptrace/tracer/timers.h"
#include "record/source/ptrace/tracer/waits.h"
#include "record/source/ptrace/tracer/watch.h"

/* Enough for a small tool to run to its end without a timer. */
#define CALLS_OF_A_LONE_PROGRAM 320

/* Each of these returns whether the thread may make a call of the tracer's from here. */

static bool on_syscall(struct ep_visit *visit)
{
	struct ep_tracee *tracee = visit->tracee;
	enum ep_tracee_state state = tracee->state;
	if (state == EP_BEFORE_OWN_CALL || state == EP_IN_OWN_CALL ||
	    (state == EP_BEFORE_CALL && tracee->call.is_put_off))
		ep_sampling_in_detour(visit, state != EP_IN_OWN_CALL);
	else if (state != EP_IN_CALL)
		ep_sampling_at_entry(visit);
	if (state == EP_BEFORE_OWN_CALL) {
		tracee->state = EP_IN_OWN_CALL;
		return false;
	}
	if (state != EP_IN_CALL && state != EP_IN_OWN_CALL) {
		ep_wait_at_stop(visit, false);
		ep_watch_entry(visit);
		return false;
	}
	ep_watch_exit(visit);
	if (state == EP_IN_OWN_CALL)
		return !tracee->detour.is_open;
	tracee->state = state; /* For the wait, whose stack is there only now. */
	ep_wait_at_stop(visit, true);
	tracee->state = EP_IN_PROGRAM;
	tracee->held_for = 0;
	ep_sampling_at_exit(visit);
	ep_course_pay_for_call(visit);
	ep_timer_see_call(visit);
	if (ep_sampling_wants_calibration(visit))
		tracee->errand.kind = EP_ERRAND_NOTHING;
	if (visit->was_interrupted)
		ep_watch_continue_call(visit, false);
	return !tracee->call.again && !ep_call_was_interrupted(ep_regs_result(&visit->regs));
}

static void on_birth(struct ep_visit *visit)
{
	struct ep_tracer *tracer = visit->tracer;
	struct ep_tracee *tracee = visit->tracee;
	tracer->listener->start(tracer->listener, tracee->id, &visit->regs);
	ep_sampling_at_exit(visit);
	tracee->account = visit->account;
	tracee->call.regs = visit->regs;
	if (!tracee->allows_own_calls) /* Only now can its filters be read. */
		ep_tracee_read_status(tracer, tracee, &(struct ep_thread_status){ 0 });
}

/* A stop on the thread's way to the program: for a signal, an interrupt or job control. */
static bool on_signal_path(struct ep_visit *visit, const struct ep_stop *stop, int *signal)
{
	struct ep_tracer *tracer = visit->tracer;
	struct ep_tracee *tracee = visit->tracee;
	bool was_piece = tracee->call.piece, was_unwatched = tracee->call.is_outdated || was_piece;
	ep_watch_come_home(visit);
	ep_wait_at_stop(visit, false);
	if (tracee->state == EP_UNBORN)
		on_birth(visit);
	if (tracee->state == EP_UNWATCHED) {
		tracee->process->is_spawning = false;
		ep_looks_account_for_delay(tracer, tracee, &visit->account);
		ep_allowance_renew(&tracee->allowance, &tracer->pool, visit->now);
	}
	if (tracee->state == EP_UNWATCHED && !tracee->timer.is_armed)
		ep_tracee_read_status(tracer, tracee, &(struct ep_thread_status){ 0 });
	else
		ep_sampling_in_program(visit);

	if (stop->kind == EP_AT_GROUP_STOP) {
		ep_watch_end_call(visit);
		tracee->call.follows_suspension = true;
		tracee->state = EP_SUSPENDED;
		ep_wait_open(tracer, tracee, &visit->regs, &visit->account, visit->now);
		return false;
	}
	if (stop->kind == EP_AT_INTERRUPT) {
		if (visit->was_interrupted)
			ep_timer_check(visit);
		ep_watch_continue_call(visit, was_unwatched);
	} else if (ep_timer_take_signal(visit, stop->signal)) {
		/* io_uring runs a thread's deferred work before it waits, and so its timers. */
		struct ep_syscall call = ep_regs_call(&visit->regs);
		ep_watch_continue_call(visit, was_piece || ep_call_awaits_one_completion(&call));
		tracee->call.follows_suspension = false;
	} else if (ep_watch_signal(visit, stop->signal, was_unwatched)) {
		*signal = stop->signal;
	}
	if (tracee->detour.is_open)
		return false;
	tracee->state = EP_IN_PROGRAM;
	ep_course_choose_timer(visit);
	/* The kernel would not abort a restartable sequence that the thread was led out of. */
	return !*signal && ep_errand_is_waiting(tracee) && !tracee->call.again &&
	       !ep_watch_is_mid_call(visit) &&
	       !tracer->kernel->is_in_rseq(tracer->kernel, tracee->id);
}

/* An unwatched thread is watched for the rest of the call, and for as long as it can afford. */
static void join_call(struct ep_visit *visit, long number)
{
	struct ep_tracee *tracee = visit->tracee;
	ep_wait_at_stop(visit, tracee->state == EP_IN_CALL && number != SYS_execve);
	if (tracee->state == EP_IN_CALL || tracee->process->is_spawning)
		ep_sampling_defer(visit);
	tracee->call = (struct ep_seen_call){ { number }, visit->regs, visit->now };
	tracee->state = EP_IN_CALL;
}

static void on_clone(struct ep_visit *visit, pid_t tid, bool is_vfork)
{
	struct ep_tracer *tracer = visit->tracer;
	struct ep_tracee *tracee = visit->tracee, *child = ep_tracee_find(tracer, tid);
	if (!child && tid)
		child = ep_family_adopt(tracer, tid, tracee);
	if (child && is_vfork)
		ep_family_see_vfork(tracer, child);
	join_call(visit, SYS_clone);
	/* A SIGCHLD is to come. */
	if ((!child || child->process != tracee->process) &&
	    ep_tracee_read_status(tracer, tracee, &(struct ep_thread_status){ 0 }) &&
	    tracee->process->ignored & EP_SIGNAL_BIT(SIGCHLD))
		ep_allowance_fill(&tracee->allowance, &tracer->pool, 0, visit->now);
}

static void on_exec(struct ep_visit *visit, bool has_regs)
{
	struct ep_tracer *tracer = visit->tracer;
	struct ep_tracee *tracee = visit->tracee;
	struct ep_traced_process *process = tracee->process;
	join_call(visit, SYS_execve);
	process->has_execed = true;
	process->is_spawning = false;
	tracer->kernel->open_process(tracer->kernel, tracee->id);
	ep_timers_forget(tracee);
	tracee->detour = (struct ep_detour){ 0 };
	tracee->watched_until_ns = process->trampoline = process->coming_filters = 0;
	process->ignored |= EP_IGNORED_BY_DEFAULT;
	tracee->allowance = (struct ep_allowance){ 0 };
	ep_allowance_fill(&tracee->allowance, &tracer->pool,
			  tracer->threads.used == 1 ? CALLS_OF_A_LONE_PROGRAM : 0, visit->now);
	if (!tracee->allows_own_calls)
		ep_tracee_read_status(tracer, tracee, &(struct ep_thread_status){ 0 });
	if (!process->is_leaving)
		ep_release_check_program(visit, has_regs);
	tracer->listener->exec(tracer->listener, tracee->id,
			       process->is_leaving ? NULL : &visit->regs);
	if (tracer->options.starts_at_exec)
		ep_tracer_start(tracer);
}

static void on_exit_stop(struct ep_visit *visit)
{
	struct ep_tracer *tracer = visit->tracer;
	struct ep_tracee *tracee = visit->tracee;
	ep_watch_come_home(visit);
	ep_wait_at_stop(visit, tracee->state == EP_IN_CALL);
	ep_looks_account_for_delay(tracer, tracee, &visit->account);
	ep_timer_see_exit(visit);
	if (tracee->state == EP_IN_CALL || tracee->process->is_spawning)
		ep_sampling_defer(visit);
	else if (tracee->state != EP_UNWATCHED)
		ep_sampling_at_entry(visit);
	if (tracer->is_sampling)
		tracer->listener->exit(tracer->listener, tracee->id, &visit->regs);
	tracee->state = EP_EXITING;
	tracee->held_for = 0;
}

void ep_stop_visit(struct ep_tracer *tracer, struct ep_tracee *tracee, const struct ep_stop *stop)
{
	struct ep_kernel *kernel = tracer->kernel;
	struct ep_visit visit = { tracer, tracee, .account = tracee->account,
				  .was_interrupted = tracee->is_interrupted };
	int signal = 0;
	bool may_detour = false, has_regs = kernel->get_regs(kernel, stop->tid, &visit.regs);
	if (!has_regs && errno != ENOEXEC) /* It has been killed, and will stop once more. */
		return;
	tracee->is_interrupted = false; /* Any stop answers an interrupt. */
	kernel->account(kernel, tracee->id, &visit.account);
	visit.now = kernel->now(kernel);
	if (stop->kind == EP_AT_EXEC)
		on_exec(&visit, has_regs);
	if (!has_regs) {
		kernel->resume(kernel, stop->tid, EP_RESUME_DETACH, stop->signal);
		ep_family_forget(tracer, tracee);
		return;
	}
	if (stop->kind == EP_AT_SYSCALL)
		may_detour = on_syscall(&visit);
	else if (stop->kind == EP_AT_CLONE)
		on_clone(&visit, stop->other, stop->is_vfork);
	else if (stop->kind == EP_AT_EXIT)
		on_exit_stop(&visit);
	else if (stop->kind != EP_AT_EXEC)
		may_detour = on_signal_path(&visit, stop, &signal);
	if (tracee->state == EP_IN_PROGRAM)
		tracee->state = ep_course_choose(&visit, may_detour);
	tracee->account = visit.account;
	tracee->stopped_pc = ep_regs_pc(&visit.regs);
	tracee->look = (struct ep_look){ .at_ns = visit.now,
					 .ran_ns = visit.now,
					 .account = visit.account };
	ep_course_resume(tracer, tracee, signal);
}
