#include "record/source/ptrace/tracer/waits.h"

#include "lib/base/clock.h"

#define TIMES_STEP_NS (50 * EP_NS_PER_MS)
/* The stops around a call take some time too. */
#define SHORTEST_WAIT_NS (100 * EP_NS_PER_US)
/* Looks this close together time a wait fairly, on average. */
#define CLOSE_LOOKS_NS (4 * EP_NS_PER_MS)

static uint64_t since(uint64_t earlier, uint64_t later)
{
	return later - EP_MIN(earlier, later);
}

static bool is_wanted(const struct ep_tracer *tracer)
{
	return tracer->options.wants_waits && tracer->is_sampling;
}

static void report_times(struct ep_tracer *tracer, struct ep_tracee *tracee,
			 const struct ep_account *account, uint64_t least_ns)
{
	uint64_t running_ns = since(tracee->wait.reported.cpu_ns, account->cpu_ns);
	uint64_t runnable_ns = since(tracee->wait.reported.queued_ns, account->queued_ns);
	if (!tracer->kernel->has_accounts || running_ns + runnable_ns < least_ns)
		return;
	tracer->listener->add_times(tracer->listener, tracee->id, running_ns, runnable_ns);
	tracee->wait.reported = *account;
}

void ep_wait_open(struct ep_tracer *tracer, struct ep_tracee *tracee,
		  const struct ep_user_regs *regs, const struct ep_account *account, uint64_t now)
{
	if (!is_wanted(tracer) || tracee->wait.is_open)
		return;
	uint64_t ago_ns = tracee->state != EP_IN_CALL
				  ? 0
				  : since(since(tracee->account.cpu_ns, account->cpu_ns),
					  now - tracee->stopped_ns);
	struct ep_sleep sleep = { regs, &tracee->call.syscall, ago_ns,
				  tracee->state == EP_UNWATCHED || tracee->state == EP_IN_PROGRAM };
	tracee->wait.is_open = tracer->listener->block(tracer->listener, tracee->id, &sleep);
	tracee->wait.cpu_ns = account->cpu_ns;
	tracee->wait.queued_ns =
		(tracee->state == EP_IN_CALL ? &tracee->account : account)->queued_ns;
}

void ep_wait_close(struct ep_tracer *tracer, struct ep_tracee *tracee,
		   const struct ep_account *account, uint64_t now)
{
	struct ep_wait *wait = &tracee->wait;
	uint64_t gap_ns = now - tracee->look.at_ns, ran_ns = since(wait->cpu_ns, account->cpu_ns);
	if (!is_wanted(tracer))
		return;
	if (wait->is_open) /* A wait lasts until the thread has a CPU again. */
		wait->reported.queued_ns += since(wait->queued_ns, account->queued_ns);
	report_times(tracer, tracee, account, TIMES_STEP_NS);
	if (!wait->is_open)
		return;
	if (tracee->state != EP_IN_CALL)
		ran_ns = gap_ns > CLOSE_LOOKS_NS ? EP_MIN(ran_ns, gap_ns) : 0;
	tracer->listener->wake(tracer->listener, tracee->id, ran_ns);
	wait->is_open = false;
}

void ep_wait_at_stop(struct ep_visit *visit, bool ends_call)
{
	struct ep_tracee *tracee = visit->tracee;
	const struct ep_account *before = &tracee->account, *after = &visit->account;
	uint64_t awake_ns =
		since(before->cpu_ns + before->queued_ns, after->cpu_ns + after->queued_ns);
	/* It got a CPU once to begin the call, and must have got one again. */
	bool has_slept = (after->timeslices > before->timeslices + 1 ||
			  !visit->tracer->kernel->has_accounts) &&
			 since(awake_ns, visit->now - tracee->stopped_ns) >= SHORTEST_WAIT_NS;
	if (ends_call && has_slept)
		ep_wait_open(visit->tracer, tracee, &visit->regs, after, visit->now);
	ep_wait_close(visit->tracer, tracee, after, visit->now);
}

void ep_wait_finish(struct ep_tracer *tracer, struct ep_tracee *tracee,
		    const struct ep_account *account)
{
	if (is_wanted(tracer))
		report_times(tracer, tracee, account, 1);
}
