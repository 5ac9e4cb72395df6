#include "record/source/ptrace/tracer/course.h"

#include <sys/syscall.h>

#include "record/source/ptrace/tracer/family.h"
#include "record/source/ptrace/tracer/filters.h"
#include "record/source/ptrace/tracer/looks.h"
#include "record/source/ptrace/tracer/release.h"
#include "record/source/ptrace/tracer/sampling.h"
#include "record/source/ptrace/tracer/timers.h"

#define NOTABLE_CALLS 10000 /* Watching them takes a quarter of a second or more. */

static bool should_be_watched(const struct ep_tracee *tracee, uint64_t now)
{
	return !ep_allowance_is_spent(&tracee->allowance) || now < tracee->watched_until_ns ||
	       now < tracee->process->watched_until_ns;
}

/* A watched thread keeps its timer, which costs less than interrupts, unless that is too slow. */
void ep_course_choose_timer(struct ep_visit *visit)
{
	struct ep_tracer *tracer = visit->tracer;
	struct ep_tracee *tracee = visit->tracee;
	if (tracee->process->is_spawning)
		return;
	if (!should_be_watched(tracee, visit->now) ||
	    (tracee->sampling.needs_timer && visit->now >= tracee->watched_until_ns))
		ep_timer_order(tracer, tracee, visit->now);
	else if (tracer->options.period_ns < tracer->kernel->tick_ns && tracee->allows_own_calls &&
		 !tracee->call.is_put_off && !tracee->process->is_leaving)
		ep_timer_retire(tracee);
}

enum ep_tracee_state ep_course_choose(struct ep_visit *visit, bool may_detour)
{
	struct ep_tracee *tracee = visit->tracee;
	if (tracee->process->is_spawning && !should_be_watched(tracee, visit->now) &&
	    !tracee->call.again && !tracee->process->is_leaving) {
		tracee->process->interrupted_ns = visit->now; /* It gets time to exec. */
		return EP_UNWATCHED;
	}
	ep_course_choose_timer(visit);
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
	if (tracee->state == EP_UNWATCHED) {
		tracee->call.is_outdated = true;
		tracee->timer.density = (struct ep_density){ 0 };
	}
	enum ep_resumption how = resumption_of(tracee);
	tracee->skips_calls = how == EP_RESUME_SKIPPING;
	tracee->stopped_ns = kernel->now(kernel);
	kernel->resume(kernel, tracee->id.tid, how, signal);
	ep_sampling_plan(tracer, tracee, tracee->stopped_ns);
	ep_looks_plan(tracer, tracee, tracee->stopped_ns);
}

static bool must_wait(const struct ep_tracer *tracer, const struct ep_tracee *tracee)
{
	return (tracee->held_for && ep_release_is_pending(tracer, tracee->held_for, tracee)) ||
	       ep_filter_must_wait(tracer, tracee);
}

void ep_course_resume(struct ep_tracer *tracer, struct ep_tracee *tracee, int signal)
{
	ep_filter_settle(tracee);
	if (tracee->detour.is_open || !must_wait(tracer, tracee)) {
		resume(tracer, tracee, signal);
		return;
	}
	tracee->held_in = tracee->state;
	tracee->state = EP_HELD;
	ep_vec_push(&tracer->held, tracee);
	ep_sampling_plan(tracer, tracee, 0);
	tracer->kernel->resume(tracer->kernel, tracee->id.tid, EP_RESUME_LATER, 0);
}

void ep_course_resume_held(struct ep_tracer *tracer)
{
	for (size_t i = tracer->held.count; i--;) {
		struct ep_tracee *tracee = tracer->held.items[i];
		if (tracee->state == EP_HELD && must_wait(tracer, tracee))
			continue;
		ep_tracee_vec_remove(&tracer->held, tracee);
		if (tracee->state != EP_HELD) /* It has been killed. */
			continue;
		tracee->state = tracee->held_in;
		resume(tracer, tracee, 0);
	}
}

static const char *why_watched(const struct ep_visit *visit)
{
	const struct ep_tracee *tracee = visit->tracee;
	if (!visit->tracer->kernel->defers_timers)
		return "this kernel's timers can fire inside a call";
	if (tracee->process->watched_until_ns == EP_NEVER || tracee->process->library_uses_ptrace)
		return "it may use ptrace itself";
	if (visit->now < tracee->process->watched_until_ns)
		return "it gets signals that it ignores";
	if (!tracee->allows_own_calls)
		return "its seccomp filter may forbid a timer";
	return "it blocks a timer's signal, or keeps step with the kernel's tick";
}

void ep_course_pay_for_call(struct ep_visit *visit)
{
	struct ep_allowance *allowance = &visit->tracee->allowance;
	ep_allowance_spend(allowance, &visit->tracer->pool, visit->now);
	if (allowance->overdrawn < NOTABLE_CALLS)
		return;
	allowance->overdrawn = 0;
	EP_AUTO_FREE char *text = ep_format(
		"was slowed by a stop at each of its many system calls, as %s", why_watched(visit));
	ep_tracee_note(visit->tracer, visit->tracee, text);
}
