#include "record/source/ptrace/tracer/sampling.h"

#include "lib/base/clock.h"

#define SHORTEST_RUN_NS (10 * EP_NS_PER_US)
#define COARSE_STEP_NS (10 * EP_NS_PER_MS)
/* With more due, the stretches are too short to hit, and their calls get the samples. */
#define MOST_DUE_COARSELY 16
#define LEAD_STEP_NS (2 * (int64_t)EP_NS_PER_US)
#define LONGEST_LEAD_NS (100 * (int64_t)EP_NS_PER_US)
#define SHORTEST_DELAY_NS (30 * EP_NS_PER_US)
/* A thread that waits for a CPU is checked again after this part of its wait so far. */
#define DELAY_PART 16
/* One sample that was given up outweighs so many that were taken. */
#define MISS_WEIGHT 16
#define MOST_MISSES (8 * MISS_WEIGHT)
#define MOST_CARRIED_NS (16 * EP_NS_PER_MS)
#define CALLS_PER_CALIBRATION 16
#define LIKELY_STOP_NS (10 * EP_NS_PER_US)
#define LONGEST_STOP_NS (200 * EP_NS_PER_US)
#define SMOOTHING 8
#define WEIGHT_STEPS 16 /* In a period. Few distinct weights keep the file small. */

/* A new thread goes on where one that ended left off, so that many brief ones get just their
 * share, as one long one does. */
void ep_sampling_begin(struct ep_tracer *tracer, struct ep_tracee *tracee)
{
	uint64_t period_ns = tracer->options.period_ns;
	if (tracer->spare_meters.count) {
		tracee->sampling = tracer->spare_meters.items[--tracer->spare_meters.count];
		return;
	}
	tracee->sampling.program.meter = ep_meter_new(period_ns, &tracer->seed);
	tracee->sampling.calls = ep_meter_new(period_ns, &tracer->seed);
}

static uint64_t used_since_stop(const struct ep_tracee *tracee, const struct ep_account *account)
{
	return account->cpu_ns - EP_MIN(tracee->account.cpu_ns, account->cpu_ns);
}

/* A stop costs the thread more CPU time than most calls do. Left in, that would go to the functions
 * that make calls. So it is taken out, and shared among all samples. Returns the rest. */
static uint64_t time_used(struct ep_tracer *tracer, struct ep_tracee *tracee,
			  const struct ep_account *account)
{
	struct ep_sampling *sampling = &tracee->sampling;
	if (!sampling->is_metered || !tracer->is_sampling)
		return 0;
	uint64_t used_ns = used_since_stop(tracee, account),
		 per_stop_ns = tracer->overhead.per_stop_ns;
	uint64_t wanted_ns = per_stop_ns + sampling->unspent_ns,
		 cost_ns = EP_MIN(wanted_ns, used_ns);
	sampling->unspent_ns = EP_MIN(wanted_ns - cost_ns, per_stop_ns / 2);
	tracer->overhead.unshared_ns += cost_ns;
	return used_ns - cost_ns;
}

void ep_sampling_in_detour(struct ep_visit *visit, bool did_nothing)
{
	struct ep_tracer *tracer = visit->tracer;
	struct ep_overhead *overhead = &tracer->overhead;
	uint64_t used_ns = used_since_stop(visit->tracee, &visit->account),
		 usual_ns = overhead->per_stop_ns;
	if (visit->tracee->sampling.is_metered && tracer->is_sampling)
		overhead->unshared_ns += used_ns;
	if (!did_nothing || !tracer->kernel->has_accounts)
		return;
	/* Any one measurement may include an interrupt or a page fault. */
	overhead->per_stop_ns =
		usual_ns ? (usual_ns * (SMOOTHING - 1) + EP_MIN(used_ns, 2 * usual_ns)) / SMOOTHING
			 : EP_MIN(used_ns, LIKELY_STOP_NS);
	overhead->calls = 0;
}

bool ep_sampling_wants_calibration(struct ep_visit *visit)
{
	const struct ep_tracee *tracee = visit->tracee;
	return tracee->sampling.is_metered && tracee->allows_own_calls && !tracee->errand.kind &&
	       visit->tracer->kernel->has_accounts && !tracee->process->is_leaving &&
	       ++visit->tracer->overhead.calls % CALLS_PER_CALIBRATION == 0;
}

static uint64_t with_overhead(struct ep_tracer *tracer, uint64_t cpu_ns)
{
	uint64_t step_ns = tracer->options.period_ns / WEIGHT_STEPS + 1;
	uint64_t share_ns = tracer->overhead.unshared_ns / SMOOTHING / step_ns * step_ns;
	tracer->overhead.unshared_ns -= share_ns;
	return cpu_ns + share_ns;
}

void ep_sampling_record(struct ep_tracer *tracer, const struct ep_tracee *tracee,
			const struct ep_user_regs *regs, uint64_t cpu_ns, bool is_in_call)
{
	if (cpu_ns && tracer->is_sampling)
		tracer->listener->sample(tracer->listener, tracee->id, regs,
					 with_overhead(tracer, cpu_ns), is_in_call);
}

uint64_t ep_sampling_end(struct ep_tracer *tracer, struct ep_tracee *tracee,
			 const struct ep_account *account)
{
	struct ep_sampling left = { .program = tracee->sampling.program,
				    .calls = tracee->sampling.calls };
	ep_meter_advance(&left.calls, time_used(tracer, tracee, account), tracer->options.period_ns,
			 &tracer->seed);
	uint64_t weight = left.calls.due * tracer->options.period_ns;
	left.calls.due = left.program.offset_ns = 0;
	ep_vec_push(&tracer->spare_meters, left);
	return weight ? with_overhead(tracer, weight) : 0;
}

static void take(struct ep_visit *visit, const struct ep_user_regs *regs, uint64_t count,
		 bool is_in_call)
{
	struct ep_tracer *tracer = visit->tracer;
	ep_sampling_record(tracer, visit->tracee, regs, count * tracer->options.period_ns,
			   is_in_call);
}

void ep_sampling_defer(struct ep_visit *visit)
{
	struct ep_tracer *tracer = visit->tracer;
	ep_meter_advance(&visit->tracee->sampling.calls,
			 time_used(tracer, visit->tracee, &visit->account),
			 tracer->options.period_ns, &tracer->seed);
}

void ep_sampling_at_exit(struct ep_visit *visit)
{
	struct ep_meter *meter = &visit->tracee->sampling.calls;
	ep_sampling_defer(visit);
	take(visit, &visit->regs, meter->due, true);
	meter->due = 0;
}

/* A CPU clock that moves in steps gives nothing to aim at. Once it has passed a sample's moment,
 * the thread is interrupted at a random time within a stretch like its last. */
static void sample_coarsely(struct ep_visit *visit, bool is_hit)
{
	struct ep_tracer *tracer = visit->tracer;
	struct ep_aim *aim = &visit->tracee->sampling.program;
	ep_meter_advance(&aim->meter, time_used(tracer, visit->tracee, &visit->account),
			 tracer->options.period_ns, &tracer->seed);
	aim->last_length_ns =
		EP_MIN(visit->now - visit->tracee->stopped_ns, tracer->options.period_ns);
	if (!is_hit && aim->meter.due < MOST_DUE_COARSELY)
		return;
	take(visit, &visit->regs, aim->meter.due, false);
	aim->meter.due = 0;
}

static struct ep_aim *advance_in_program(struct ep_visit *visit)
{
	struct ep_tracer *tracer = visit->tracer;
	struct ep_aim *aim = &visit->tracee->sampling.program;
	ep_aim_advance(aim, time_used(tracer, visit->tracee, &visit->account),
		       tracer->options.period_ns, &tracer->seed);
	return aim;
}

/* At a high rate the tracer misses samples wherever they fall, so the next one can stand for them.
 */
static uint64_t most_carried(const struct ep_tracer *tracer)
{
	uint64_t period_ns = tracer->options.period_ns;
	return 2 * period_ns < tracer->kernel->tick_ns ? MOST_CARRIED_NS / period_ns : 0;
}

void ep_sampling_at_entry(struct ep_visit *visit)
{
	if (!visit->tracer->kernel->has_accounts) {
		sample_coarsely(visit, false);
		return;
	}
	struct ep_sampling *sampling = &visit->tracee->sampling;
	struct ep_aim *aim = advance_in_program(visit);
	take(visit, &visit->regs, ep_aim_end_stretch(aim), false);
	if (aim->given_up <= most_carried(visit->tracer))
		return;
	take(visit, NULL, aim->given_up, false);
	sampling->misses += aim->given_up * MISS_WEIGHT;
	sampling->needs_timer |= sampling->misses > MOST_MISSES;
	aim->given_up = 0;
}

void ep_sampling_in_program(struct ep_visit *visit)
{
	struct ep_tracer *tracer = visit->tracer;
	struct ep_tracee *tracee = visit->tracee;
	/* One that waited for a CPU is still where its last stop left it, and spent no time there.
	 */
	bool has_moved = ep_regs_pc(&visit->regs) != tracee->stopped_pc ||
			 used_since_stop(tracee, &visit->account) > LONGEST_STOP_NS;
	if (!tracer->kernel->has_accounts) {
		sample_coarsely(visit, visit->was_interrupted && has_moved);
		return;
	}
	uint64_t target_ns = ep_aim_target(&tracee->sampling.program);
	struct ep_aim *aim = advance_in_program(visit);
	if (!visit->was_interrupted || !tracee->sampling.is_metered)
		return;
	/* So that as many come early as late. */
	int64_t lead_ns =
		tracer->overhead.lead_ns + (aim->offset_ns > target_ns ? 1 : -1) * LEAD_STEP_NS;
	tracer->overhead.lead_ns = EP_MAX(EP_MIN(lead_ns, LONGEST_LEAD_NS), -LONGEST_LEAD_NS);
	uint64_t hits = has_moved ? ep_aim_hit(aim, tracer->options.period_ns, &tracer->seed) : 0;
	if (hits && most_carried(tracer)) {
		hits += aim->given_up;
		aim->given_up = 0;
	}
	tracee->sampling.misses -= EP_MIN(tracee->sampling.misses, hits);
	take(visit, &visit->regs, hits, false);
}

static uint64_t time_to_sample(struct ep_tracer *tracer, const struct ep_tracee *tracee)
{
	const struct ep_aim *aim = &tracee->sampling.program;
	if (!tracer->kernel->has_accounts)
		return aim->meter.due ? ep_random_below(aim->last_length_ns + 1, &tracer->seed) +
						SHORTEST_DELAY_NS
				      : EP_MAX(tracer->options.period_ns, COARSE_STEP_NS);
	int64_t run_ns = (int64_t)(ep_aim_target(aim) - aim->offset_ns) - tracer->overhead.lead_ns;
	return (uint64_t)EP_MAX(run_ns, (int64_t)SHORTEST_RUN_NS);
}

void ep_sampling_plan(struct ep_tracer *tracer, struct ep_tracee *tracee, uint64_t now)
{
	struct ep_sampling *sampling = &tracee->sampling;
	bool is_wanted =
		tracer->is_sampling && sampling->is_metered && tracee->state == EP_IN_PROGRAM;
	if (is_wanted && !sampling->interrupt_ns)
		ep_vec_push(&tracer->to_interrupt, tracee);
	if (!is_wanted && sampling->interrupt_ns)
		ep_tracee_vec_remove(&tracer->to_interrupt, tracee);
	sampling->interrupt_ns = is_wanted ? now + time_to_sample(tracer, tracee) : 0;
}

uint64_t ep_sampling_deadline(const struct ep_tracer *tracer)
{
	uint64_t first_ns = EP_NEVER;
	ep_vec_for(tracee, &tracer->to_interrupt)
		first_ns = EP_MIN(first_ns, (*tracee)->sampling.interrupt_ns);
	return first_ns;
}

/* How long it must at least still run, given the time that it has waited for a CPU. */
static uint64_t time_still_to_run(struct ep_tracer *tracer, const struct ep_tracee *tracee,
				  uint64_t now)
{
	struct ep_account account;
	if (!tracer->kernel->has_accounts ||
	    !tracer->kernel->account(tracer->kernel, tracee->id, &account))
		return 0;
	uint64_t wanted_ns = time_to_sample(tracer, tracee), elapsed_ns = now - tracee->stopped_ns;
	if (account.timeslices == tracee->account.timeslices)
		return EP_MAX(EP_MAX(wanted_ns, SHORTEST_DELAY_NS), elapsed_ns / DELAY_PART);
	uint64_t queued_ns = account.queued_ns - tracee->account.queued_ns;
	uint64_t ran_ns = elapsed_ns - EP_MIN(queued_ns, elapsed_ns);
	uint64_t left_ns = wanted_ns - EP_MIN(ran_ns, wanted_ns);
	uint64_t slack_ns = ep_aim_earliness(&tracee->sampling.program, tracer->options.period_ns);
	slack_ns = EP_MAX(slack_ns * 3 / 4, wanted_ns / DELAY_PART / 2);
	return left_ns > EP_MAX(SHORTEST_DELAY_NS, slack_ns) ? left_ns : 0;
}

void ep_sampling_interrupt_due(struct ep_tracer *tracer, uint64_t now)
{
	ep_tracee_vec *list = &tracer->to_interrupt;
	for (size_t i = list->count; i--;) {
		struct ep_tracee *tracee = list->items[i];
		if (tracee->sampling.interrupt_ns > now)
			continue;
		uint64_t left_ns = time_still_to_run(tracer, tracee, now);
		tracee->sampling.interrupt_ns = left_ns ? now + left_ns : 0;
		if (left_ns)
			continue;
		list->items[i] = list->items[--list->count];
		ep_tracee_interrupt(tracer, tracee);
	}
}
