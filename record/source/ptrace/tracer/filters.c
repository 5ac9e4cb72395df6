#include "record/source/ptrace/tracer/filters.h"

#include <linux/seccomp.h>
#include <sys/syscall.h>

static bool filters_every_thread(const struct ep_syscall *call)
{
	return call->number == SYS_seccomp && call->args[0] == SECCOMP_SET_MODE_FILTER &&
	       call->args[1] & SECCOMP_FILTER_FLAG_TSYNC;
}

/* A piece of a transfer is a call like the program's own, and may block for ever. */
static bool is_on_own_call(const struct ep_tracee *tracee)
{
	return (tracee->state == EP_BEFORE_OWN_CALL || tracee->state == EP_IN_OWN_CALL) &&
	       !tracee->call.piece;
}

/* It would need a call of the tracer's, to back out of one that an interrupt meets. */
static bool may_back_out(const struct ep_tracee *tracee)
{
	return tracee->state == EP_IN_PROGRAM && !tracee->skips_calls &&
	       (tracee->sampling.is_metered || tracee->is_interrupted);
}

void ep_filter_see_entry(struct ep_visit *visit)
{
	struct ep_tracee *tracee = visit->tracee;
	if (!filters_every_thread(&tracee->call.syscall))
		return;
	tracee->process->coming_filters++;
	tracee->delays_filter = false;
	ep_map_for(struct ep_tracee, other, &visit->tracer->threads) {
		if (other->process != tracee->process || other == tracee)
			continue;
		other->delays_filter =
			other->allows_own_calls && (is_on_own_call(other) || may_back_out(other));
		other->allows_own_calls = other->delays_filter;
		if (other->delays_filter && other->state == EP_IN_PROGRAM)
			ep_tracee_interrupt(visit->tracer, other);
	}
}

void ep_filter_see_exit(struct ep_visit *visit)
{
	struct ep_tracee *tracee = visit->tracee;
	struct ep_traced_process *process = tracee->process;
	if (process->coming_filters && filters_every_thread(&tracee->call.syscall))
		process->coming_filters--;
	if (ep_call_installs_filter(&tracee->call.syscall))
		ep_tracee_read_status(visit->tracer, tracee, &(struct ep_thread_status){ 0 });
}

void ep_filter_settle(struct ep_tracee *tracee)
{
	if (tracee->delays_filter && !is_on_own_call(tracee))
		tracee->delays_filter = tracee->allows_own_calls = false;
}

bool ep_filter_must_wait(const struct ep_tracer *tracer, const struct ep_tracee *tracee)
{
	if (!tracee->process->coming_filters || !filters_every_thread(&tracee->call.syscall) ||
	    (tracee->state != EP_IN_CALL && tracee->state != EP_HELD))
		return false;
	ep_map_for(struct ep_tracee, other, &tracer->threads)
		if (other->process == tracee->process && other->delays_filter)
			return true;
	return false;
}
