#include "record/source/ptrace/tracer/tracer.h"

#include <errno.h>
#include <math.h>
#include <signal.h>
#include <sys/syscall.h>

#include "lib/base/clock.h"
#include "record/source/ptrace/tracer/family.h"
#include "record/source/ptrace/tracer/looks.h"
#include "record/source/ptrace/tracer/release.h"
#include "record/source/ptrace/tracer/sampling.h"
#include "record/source/ptrace/tracer/timers.h"
#include "record/source/ptrace/tracer/waits.h"
#include "record/source/ptrace/tracer/watch.h"

struct ep_tracer *ep_tracer_new(const struct ep_tracer_options *options)
{
	struct ep_tracer *tracer = ep_new(struct ep_tracer);
	uint64_t now = options->kernel->now(options->kernel);
	double times_default =
		(double)EP_NS_PER_SECOND / EP_PTRACE_FREQUENCY / (double)options->period_ns;
	*tracer = (struct ep_tracer){
		*options,	   options->kernel,
		options->listener, .pool = ep_call_pool_new(fmax(times_default, 1), now),
		.seed = now,	   .next_look_ns = EP_NEVER
	};
	return tracer;
}

void ep_tracer_free(struct ep_tracer *tracer)
{
	while (tracer->threads.used)
		ep_tracee_remove(tracer, ep_map_next_pointer(&tracer->threads, &(size_t){ 0 }));
	ep_map_free(&tracer->threads);
	ep_map_free(&tracer->processes);
	ep_vec_free(&tracer->to_interrupt);
	ep_vec_free(&tracer->held);
	ep_vec_free(&tracer->spare_meters);
	free(tracer);
}

size_t ep_tracer_threads(const struct ep_tracer *tracer)
{
	return tracer->threads.used;
}

void ep_tracer_list_threads(const struct ep_tracer *tracer, ep_u32_vec *tids)
{
	ep_map_for(struct ep_tracee, tracee, &tracer->threads)
		if (tracee->state != EP_HELD)
			ep_vec_push(tids, (uint32_t)tracee->id.tid);
}

void ep_tracer_add_seized(struct ep_tracer *tracer, struct ep_thread_id id)
{
	struct ep_tracee *tracee = ep_tracee_add(tracer, id);
	tracee->look.next_ns = EP_NEVER;
	tracee->call.is_outdated = true;
	ep_sampling_begin(tracer, tracee);
	if (!tracer->options.is_command) {
		ep_timer_order(tracer, tracee, tracee->stopped_ns);
		tracee->look.next_ns = tracer->next_look_ns = tracee->stopped_ns;
	}
	tracer->listener->begin(tracer->listener, id, (struct ep_thread_id){ 0 });
}

bool ep_tracer_is_attaching(const struct ep_tracer *tracer)
{
	ep_map_for(struct ep_tracee, tracee, &tracer->threads) {
		bool may_soon_stop = tracee->state == EP_UNWATCHED && !tracee->timer.is_armed &&
				     !tracee->look.is_asleep && !tracer->options.is_command;
		if (may_soon_stop || tracee->is_interrupted || tracee->errand.kind ||
		    (tracee->call.again && ep_errand_is_waiting(tracee)))
			return true;
	}
	return false;
}

void ep_tracer_start(struct ep_tracer *tracer)
{
	uint64_t now = tracer->kernel->now(tracer->kernel);
	if (tracer->is_sampling || tracer->is_leaving)
		return;
	tracer->is_sampling = true;
	tracer->next_look_ns = now;
	ep_map_for(struct ep_tracee, tracee, &tracer->threads) {
		struct ep_account account = tracee->account;
		tracer->kernel->account(tracer->kernel, tracee->id, &account);
		tracee->account.cpu_ns = account.cpu_ns;
		tracee->wait.reported = account;
		tracee->stopped_ns = tracee->look.next_ns = now;
		tracee->look.is_asleep = false; /* So that its wait is opened. */
		ep_sampling_plan(tracer, tracee, now);
	}
}

static bool should_be_watched(const struct ep_tracee *tracee, uint64_t now)
{
	return !ep_allowance_is_spent(&tracee->allowance) || now < tracee->watched_until_ns ||
	       now < tracee->process->watched_until_ns;
}

/* A watched thread keeps its timer, which costs less than interrupts, unless that is too slow. */
static void choose_timer(struct ep_visit *visit)
{
	struct ep_tracer *tracer = visit->tracer;
	struct ep_tracee *tracee = visit->tracee;
	if (!should_be_watched(tracee, visit->now))
		ep_timer_order(tracer, tracee, visit->now);
	else if (tracer->options.period_ns < tracer->kernel->tick_ns && tracee->allows_own_calls &&
		 !tracee->call.is_put_off && !tracee->process->is_leaving)
		ep_timer_retire(tracee);
}

/* The state of a thread that is between calls. */
static enum ep_tracee_state choose_course(struct ep_visit *visit, bool may_detour)
{
	struct ep_tracee *tracee = visit->tracee;
	choose_timer(visit);
	if (may_detour && ep_errand_begin(visit))
		return EP_BEFORE_OWN_CALL;
	if (tracee->call.again)
		return EP_BEFORE_CALL;
	bool can_run_free =
		tracee->timer.is_armed && !tracee->errand.kind && !tracee->process->is_leaving;
	return can_run_free && !should_be_watched(tracee, visit->now) ? EP_UNWATCHED
								      : EP_IN_PROGRAM;
}

static bool can_let_go(const struct ep_tracer *tracer, const struct ep_tracee *tracee)
{
	if (!tracee->process->is_leaving || tracee->detour.is_open ||
	    tracee->process->missed_privilege)
		return false;
	if (!tracer->is_leaving) /* Another tracer or an exec cannot wait. */
		return true;
	if (tracee->state != EP_BEFORE_CALL)
		return tracee->state != EP_IN_CALL;
	/* Its entry is still needed to shorten a timeout, to avoid restart_syscall, or for errands.
	 */
	return tracee->call.again == EP_AGAIN_BACKED_OUT ||
	       (tracee->call.again == EP_AGAIN_BY_KERNEL && tracee->allows_own_calls &&
		!ep_errand_is_waiting(tracee));
}

/* A timer ends at an exec, and sends nothing once its thread exits. */
static bool needs_meter(const struct ep_tracee *tracee)
{
	return !tracee->timer.is_armed || tracee->state == EP_EXITING ||
	       (tracee->state == EP_IN_CALL && tracee->call.syscall.number == SYS_execve);
}

static enum ep_resumption resumption_of(const struct ep_tracee *tracee)
{
	switch (tracee->state) {
	case EP_UNWATCHED:
	case EP_EXITING:
		return EP_RESUME_FREE;
	case EP_SUSPENDED:
		return EP_RESUME_LISTEN;
	case EP_IN_PROGRAM:
		/* If an interrupt meets a call's entry, this thread has no other way to back out.
		 */
		return tracee->sampling.is_metered && !tracee->allows_own_calls ? EP_RESUME_SKIPPING
										: EP_RESUME_WATCHED;
	default:
		return EP_RESUME_WATCHED;
	}
}

static void resume(struct ep_tracer *tracer, struct ep_tracee *tracee, int signal)
{
	struct ep_kernel *kernel = tracer->kernel;
	if (can_let_go(tracer, tracee)) {
		kernel->resume(kernel, tracee->id.tid, EP_RESUME_DETACH, signal);
		ep_family_forget(tracer, tracee);
		return;
	}
	tracee->sampling.is_metered = needs_meter(tracee);
	tracee->call.is_outdated |= tracee->state == EP_UNWATCHED;
	enum ep_resumption how = resumption_of(tracee);
	tracee->skips_calls = how == EP_RESUME_SKIPPING;
	tracee->stopped_ns = kernel->now(kernel);
	kernel->resume(kernel, tracee->id.tid, how, signal);
	ep_sampling_plan(tracer, tracee, tracee->stopped_ns);
	ep_looks_plan(tracer, tracee, tracee->stopped_ns);
}

/* The call must wait until the process that it will trace has been let go. */
static bool hold(struct ep_tracer *tracer, struct ep_tracee *tracee)
{
	enum ep_tracee_state state = tracee->state;
	if (!tracee->held_for || tracee->detour.is_open)
		return false;
	tracee->state = EP_HELD;
	if (!ep_release_is_pending(tracer, tracee->held_for)) {
		tracee->state = state;
		return false;
	}
	tracee->held_in = state;
	ep_vec_push(&tracer->held, tracee);
	ep_sampling_plan(tracer, tracee, 0);
	tracer->kernel->resume(tracer->kernel, tracee->id.tid, EP_RESUME_LATER, 0);
	return true;
}

static void resume_held(struct ep_tracer *tracer)
{
	for (size_t i = tracer->held.count; i--;) {
		struct ep_tracee *tracee = tracer->held.items[i];
		if (tracee->state == EP_HELD && ep_release_is_pending(tracer, tracee->held_for))
			continue;
		ep_tracee_vec_remove(&tracer->held, tracee);
		if (tracee->state != EP_HELD) /* It has been killed. */
			continue;
		tracee->state = tracee->held_in;
		resume(tracer, tracee, 0);
	}
}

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
	ep_allowance_spend(&tracee->allowance, &visit->tracer->pool, visit->now);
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
		ep_watch_continue_call(visit, was_piece);
		tracee->call.follows_suspension = false;
	} else if (ep_watch_signal(visit, stop->signal, was_unwatched)) {
		*signal = stop->signal;
	}
	if (tracee->detour.is_open)
		return false;
	tracee->state = EP_IN_PROGRAM;
	choose_timer(visit);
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
	if (tracee->state == EP_IN_CALL)
		ep_sampling_defer(visit);
	tracee->call = (struct ep_seen_call){ { number }, visit->regs, visit->now };
	tracee->state = EP_IN_CALL;
}

static void on_clone(struct ep_visit *visit, pid_t tid)
{
	struct ep_tracer *tracer = visit->tracer;
	struct ep_tracee *tracee = visit->tracee, *child = ep_tracee_find(tracer, tid);
	if (!child && tid)
		child = ep_family_adopt(tracer, tid, tracee);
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
	tracer->kernel->open_process(tracer->kernel, tracee->id);
	ep_timers_forget(tracee);
	tracee->detour = (struct ep_detour){ 0 };
	tracee->watched_until_ns = process->trampoline = 0;
	process->ignored |= EP_IGNORED_BY_DEFAULT;
	tracee->allowance = (struct ep_allowance){ 0 };
	ep_allowance_fill(&tracee->allowance, &tracer->pool, 0, visit->now);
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
	ep_timer_check(visit);
	if (tracee->state == EP_IN_CALL)
		ep_sampling_defer(visit);
	else if (tracee->state != EP_UNWATCHED)
		ep_sampling_at_entry(visit);
	if (tracer->is_sampling)
		tracer->listener->exit(tracer->listener, tracee->id, &visit->regs);
	tracee->state = EP_EXITING;
	tracee->held_for = 0;
}

static void visit_stopped(struct ep_tracer *tracer, struct ep_tracee *tracee,
			  const struct ep_stop *stop)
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
		on_clone(&visit, stop->other);
	else if (stop->kind == EP_AT_EXIT)
		on_exit_stop(&visit);
	else if (stop->kind != EP_AT_EXEC)
		may_detour = on_signal_path(&visit, stop, &signal);
	if (tracee->state == EP_IN_PROGRAM)
		tracee->state = choose_course(&visit, may_detour);
	tracee->account = visit.account;
	tracee->look = (struct ep_look){ .at_ns = visit.now,
					 .ran_ns = visit.now,
					 .account = visit.account };
	if (!hold(tracer, tracee))
		resume(tracer, tracee, signal);
}

void ep_tracer_take_stop(struct ep_tracer *tracer, const struct ep_stop *stop)
{
	struct ep_kernel *kernel = tracer->kernel;
	struct ep_tracee *tracee = stop->kind == EP_AT_EXEC ? ep_family_follow_exec(tracer, stop)
							    : ep_tracee_find(tracer, stop->tid);
	if (stop->kind == EP_AT_DEATH) {
		if (tracee)
			ep_family_forget(tracer, tracee);
		kernel->resume(kernel, stop->tid, EP_RESUME_LATER, 0);
	} else if (tracee || (tracee = ep_family_adopt(tracer, stop->tid, NULL))) {
		visit_stopped(tracer, tracee, stop);
	} else {
		kernel->resume(kernel, stop->tid, EP_RESUME_DETACH, stop->signal);
	}
	resume_held(tracer);
}

uint64_t ep_tracer_deadline(const struct ep_tracer *tracer)
{
	uint64_t sample_ns = ep_sampling_deadline(tracer);
	return EP_MIN(sample_ns, tracer->next_look_ns);
}

void ep_tracer_take_time(struct ep_tracer *tracer)
{
	uint64_t now = tracer->kernel->now(tracer->kernel);
	ep_sampling_interrupt_due(tracer, now);
	ep_looks_take_due(tracer, now);
}

/* A thread that is stopped at an entry as the tracer ends would find a signal pending. So those
 * that may come to one are let go now. */
void ep_tracer_leave(struct ep_tracer *tracer)
{
	uint64_t now = tracer->kernel->now(tracer->kernel);
	ep_map_for(struct ep_tracee, tracee, &tracer->threads) {
		struct ep_account account = tracee->account;
		tracer->kernel->account(tracer->kernel, tracee->id, &account);
		ep_looks_account_for_delay(tracer, tracee, &account);
		ep_wait_finish(tracer, tracee, &account);
	}
	tracer->is_sampling = false;
	tracer->is_leaving = true;
	ep_map_for(struct ep_tracee, tracee, &tracer->threads) {
		tracee->process->is_leaving = true;
		tracee->process->interrupted_ns = tracee->process->timers_to_make.count = 0;
		ep_timer_retire(tracee);
		ep_sampling_plan(tracer, tracee, now);
		if (tracee->state == EP_IN_PROGRAM &&
		    (tracee->allows_own_calls || tracee->skips_calls))
			ep_tracee_interrupt(tracer, tracee);
		tracee->look.next_ns = now;
	}
	tracer->next_look_ns = now;
}

enum ep_unfinished ep_tracer_unfinished(const struct ep_tracer *tracer)
{
	enum ep_unfinished most = EP_UNFINISHED_NOTHING;
	ep_map_for(struct ep_tracee, tracee, &tracer->threads) {
		enum ep_tracee_state state = tracee->state;
		if (state == EP_EXITING)
			continue;
		if ((tracee->detour.is_open && !tracee->detour.undoes_itself) ||
		    tracee->skips_calls)
			return EP_UNFINISHED_CHANGE;
		if (tracee->is_interrupted || ep_errand_is_waiting(tracee) ||
		    (state != EP_UNWATCHED && state != EP_IN_CALL && state != EP_SUSPENDED))
			most = EP_UNFINISHED_TIDYING;
	}
	return most;
}
