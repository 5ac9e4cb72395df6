#include "record/source/ptrace/tracer/tracer.h"

#include <math.h>

#include "lib/base/clock.h"
#include "record/source/ptrace/tracer/course.h"
#include "record/source/ptrace/tracer/family.h"
#include "record/source/ptrace/tracer/looks.h"
#include "record/source/ptrace/tracer/sampling.h"
#include "record/source/ptrace/tracer/stops.h"
#include "record/source/ptrace/tracer/timers.h"
#include "record/source/ptrace/tracer/waits.h"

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

uint64_t ep_tracer_timer_calls(const struct ep_tracer *tracer)
{
	return tracer->timer_calls;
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
		struct ep_user_regs regs;
		if (tracee->state == EP_SUSPENDED &&
		    tracer->kernel->blocked_call(tracer->kernel, tracee->id,
						 &(struct ep_syscall){ 0 }, &regs))
			ep_wait_open(tracer, tracee, &regs, &account, now);
	}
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
		ep_stop_visit(tracer, tracee, stop);
	} else {
		kernel->resume(kernel, stop->tid, EP_RESUME_DETACH, stop->signal);
	}
	ep_course_resume_held(tracer);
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
