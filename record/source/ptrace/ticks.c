#include "record/source/ptrace/ticks.h"

#include <math.h>
#include <sched.h>

#include "lib/base/clock.h"
#include "lib/base/number.h"
#include "record/events/events.h"
#include "record/source/ptrace/waits.h"

/* A thread that has not run for this long takes turns with the other idle ones. */
#define ACTIVE_NS (250 * EP_NS_PER_MS)
#define TICKS_PER_WINDOW 6
#define IDLE_PER_TICK 16
#define IDLE_PER_MS 16
/* At the default rate: the most that samples may take from a thread, and ticks from a core. A
 * higher -F allows more in proportion. Only the tracer's part of a stop can be measured, and the
 * thread loses about twice as much again in stopping and waking. */
#define SAMPLE_PERCENT 1.5
#define SCAN_PERCENT 6
#define MOST_PERCENT 50
#define LONGEST_INTERVAL_NS (100 * EP_NS_PER_MS)
#define SMOOTHING 8 /* In samples. */
/* The kernel's run-queue clock and ours are read a moment apart. */
#define CLOCK_SLACK_NS (30 * EP_NS_PER_US)

static void add_cost(struct ep_costs *costs, uint64_t ns)
{
	costs->ns[costs->count++ % EP_RECENT_COSTS] = ns;
}

/* The median, as any one measurement may include a time slice of another task. */
static uint64_t usual_cost(const struct ep_costs *costs)
{
	uint64_t median = UINT64_MAX;
	for (size_t i = 0; i < EP_RECENT_COSTS; i++) {
		size_t not_above = 0;
		for (size_t j = 0; j < EP_RECENT_COSTS; j++)
			not_above += costs->ns[j] <= costs->ns[i];
		if (not_above > EP_RECENT_COSTS / 2)
			median = EP_MIN(median, costs->ns[i]);
	}
	return median;
}

void ep_ticks_add_cost(struct ep_tracer *tracer, uint64_t ns)
{
	/* A longer stop takes no longer to begin and end. */
	add_cost(&tracer->sample_costs, ns - EP_MIN(ns, tracer->interp_ns * 2 / 3));
	tracer->ticks_at_last_sample = tracer->ticks;
}

static uint64_t affordable_interval(const struct ep_tracer *tracer, const struct ep_costs *costs,
				    double percent)
{
	double times_default =
		(double)EP_NS_PER_SECOND / EP_DEFAULT_FREQUENCY / (double)tracer->asked_interval_ns;
	double allowed = fmin(percent * fmax(times_default, 1), MOST_PERCENT);
	return EP_MIN((uint64_t)((double)usual_cost(costs) * 100 / allowed), LONGEST_INTERVAL_NS);
}

static uint64_t choose_interval(const struct ep_tracer *tracer)
{
	uint64_t for_samples = affordable_interval(tracer, &tracer->sample_costs, SAMPLE_PERCENT);
	uint64_t for_scans = affordable_interval(tracer, &tracer->scan_costs, SCAN_PERCENT);
	return EP_MAX(tracer->asked_interval_ns, EP_MAX(for_samples, for_scans));
}

/* A few ticks fall at random within as many intervals, so that one is about as likely at any
 * moment. No rhythm of the program's can keep step, nor can the scheduler, which tends to switch
 * threads just after a tick. Yet a longer stretch gets just its share. */
static void schedule(struct ep_tracer *tracer, uint64_t now)
{
	bool is_late = now > tracer->window_end_ns + tracer->interval_ns;
	if (!tracer->ticks_left || is_late) {
		tracer->interval_ns = choose_interval(tracer);
		tracer->next_tick_ns = is_late ? now : tracer->window_end_ns;
		tracer->window_end_ns =
			tracer->next_tick_ns + TICKS_PER_WINDOW * tracer->interval_ns;
		tracer->ticks_left = TICKS_PER_WINDOW;
	}
	double earliest = 1 - pow(drand48(), 1.0 / tracer->ticks_left--);
	tracer->next_tick_ns +=
		(uint64_t)(earliest * (double)(tracer->window_end_ns - tracer->next_tick_ns));
}

void ep_ticks_start(struct ep_tracer *tracer)
{
	const struct perf_event_attr *attr = &tracer->options.clock->attr;
	if (tracer->is_sampling)
		return;
	ep_map_for(struct ep_tracee, tracee, &tracer->threads) {
		if (ep_tracee_read_account(tracee, &tracee->account))
			tracee->sampled_ns = tracee->account.cpu_ns;
		tracee->recorded = tracee->account;
		tracee->looked_ns = 0; /* So that the first look counts as news. */
	}
	tracer->is_sampling = true;
	tracer->cpu_per_interval = 1;
	tracer->asked_interval_ns =
		attr->freq ? EP_NS_PER_SECOND / attr->sample_freq : attr->sample_period;
	tracer->next_tick_ns = ep_now_ns();
	srand48((long)tracer->next_tick_ns);
	schedule(tracer, tracer->next_tick_ns);
}

static void look_at_waits(struct ep_tracer *tracer, struct ep_tracee *tracee,
			  const struct ep_account *before, uint64_t gap_ns)
{
	/* Where looks are far apart, what was not spent running is taken for the old wait. */
	uint64_t busy_ns = tracee->account.cpu_ns - before->cpu_ns + tracee->account.queued_ns -
			   before->queued_ns;
	ep_waits_record_times(tracer, tracee, false);
	if (ep_waits_goes_on(tracer, tracee))
		return;
	ep_waits_end(tracer, tracee, tracee->is_active ? 0 : EP_MIN(busy_ns, gap_ns));
	if (!strchr("RZX", tracee->stat.state) && (tracee->stat.state != 't' || tracee->is_stopped))
		ep_waits_begin(tracer, tracee, gap_ns);
}

/* A thread's account changes when it gets a CPU, and so after each stop. One whose account stands
 * still has been asleep or in the queue, and costs one short read. */
static void look(struct ep_tracer *tracer, struct ep_tracee *tracee, uint64_t now, int own_cpu)
{
	struct ep_account before = tracee->account;
	if (tracee->request || tracee->is_new || tracee->held_for || tracee->process->is_leaving ||
	    !ep_tracee_read_account(tracee, &tracee->account))
		return;
	uint64_t gap_ns = now - tracee->looked_ns;
	bool has_run = !tracee->looked_ns || memcmp(&before, &tracee->account, sizeof(before)) != 0;
	char old_state = tracee->stat.state;
	tracee->looked_ns = now;
	if ((has_run || !ep_has_schedstat()) && ep_tracer_refresh(tracer, tracee) &&
	    (has_run || tracee->stat.state != old_state)) {
		tracee->ran_ns = ep_now_ns();
		if (tracer->options.switches)
			look_at_waits(tracer, tracee, &before, gap_ns);
		if (tracee->stat.state == 'R' && !tracee->request) {
			tracee->tick_ns = now;
			tracee->shares_cpu = tracee->stat.cpu == (uint32_t)own_cpu;
			ep_tracee_interrupt(tracee, EP_REQUEST_SAMPLE);
		}
		if (tracee->request)
			ep_vec_push(&tracer->asked, (uint32_t)tracee->tid);
	}
	ep_tracer_set_active(tracer, tracee,
			     tracee->stat.state == 'R' || tracee->ran_ns + ACTIVE_NS > now);
}

void ep_tick(struct ep_tracer *tracer)
{
	uint64_t now = ep_now_ns(), cpu_ns = ep_clock_ns(CLOCK_THREAD_CPUTIME_ID);
	int own_cpu = sched_getcpu();
	tracer->ticks++;
	tracer->ticking_ns += tracer->interval_ns;
	/* Backwards, as a look may move the last thread into the place of this one. */
	for (size_t i = tracer->active.count; i--;)
		look(tracer, tracer->active.items[i], now, own_cpu);
	size_t turns =
		EP_MAX(IDLE_PER_TICK, tracer->asked_interval_ns / EP_NS_PER_MS * IDLE_PER_MS);
	for (turns = EP_MIN(turns, tracer->idle.count); turns && tracer->idle.count; turns--) {
		tracer->next_idle = (tracer->next_idle + 1) % tracer->idle.count;
		look(tracer, tracer->idle.items[tracer->next_idle], now, own_cpu);
	}
	add_cost(&tracer->scan_costs, ep_clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns);
	if (tracer->ticks - tracer->ticks_at_last_sample > EP_RECENT_COSTS)
		add_cost(&tracer->sample_costs, 0); /* Or an old cost would hold the rate down. */
	schedule(tracer, now);
}

static bool was_preempted(struct ep_tracee *tracee)
{
	uint64_t before = tracee->preemptions;
	tracee->preemptions = (uint64_t)ep_status_number(tracee->tid, "nonvoluntary_ctxt_switches");
	return tracee->preemptions != before;
}

/* State R includes a thread that has been woken and waits for a CPU. It would be found in the call
 * that it slept in, where it spent no time. So only one that had a CPU at the tick counts: either
 * it has kept that until the stop, or it lost it to the tracer at that moment. */
static bool was_on_cpu(struct ep_tracee *tracee, const struct ep_account *at_tick,
		       const struct ep_user_regs *regs, bool in_call)
{
	const struct ep_account *at_stop = &tracee->account;
	if (!ep_has_schedstat())
		return !in_call || !ep_is_interrupted_result(ep_regs_result(regs));
	if (at_stop->timeslices == at_tick->timeslices)
		return true;
	uint64_t queued_at_ns = ep_now_ns() - (at_stop->queued_ns - at_tick->queued_ns);
	/* Timers that are nearly due fire with the tick's, so it may have been woken just then. */
	bool may_have_slept = (in_call || tracee->was_in_call) && !was_preempted(tracee) && in_call;
	tracee->was_in_call |= in_call;
	return tracee->shares_cpu && queued_at_ns + CLOCK_SLACK_NS >= tracee->tick_ns &&
	       !may_have_slept;
}

/* To weigh a sample by the CPU time since the last would favour the end of each burst. So it weighs
 * what samples usually stand for, and a little of what its thread's samples are off by. */
static uint64_t weigh(struct ep_tracer *tracer, struct ep_tracee *tracee)
{
	double interval = (double)tracer->interval_ns, most_owed = SMOOTHING * interval;
	double fresh = (double)(tracee->account.cpu_ns - tracee->sampled_ns);
	double usual = tracer->cpu_per_interval * interval;
	if (!tracee->has_sample) /* For the time that will follow its last. */
		fresh += interval;
	tracer->cpu_per_interval +=
		(EP_MIN(fresh / interval, SMOOTHING) - tracer->cpu_per_interval) /
		(SMOOTHING * SMOOTHING);
	double owed = tracee->owed_ns + fresh - usual;
	double weight = usual + EP_MAX(owed / SMOOTHING, owed - most_owed);
	weight = EP_MAX(weight, usual / SMOOTHING);
	tracee->owed_ns += fresh - weight;
	tracee->sampled_ns = tracee->account.cpu_ns;
	tracee->has_sample = true;
	return (uint64_t)weight;
}

uint64_t ep_ticks_weigh(struct ep_tracer *tracer, struct ep_tracee *tracee,
			const struct ep_user_regs *regs)
{
	struct ep_account at_tick = tracee->account;
	bool in_call = ep_regs_leave_call(regs, tracee->process->memory_fd);
	if (!ep_tracee_read_account(tracee, &tracee->account) ||
	    !was_on_cpu(tracee, &at_tick, regs, in_call))
		return 0;
	uint64_t weight = weigh(tracer, tracee);
	return in_call && tracer->options.clock->attr.exclude_kernel ? 0 : weight;
}

void ep_ticks_finish(struct ep_tracer *tracer)
{
	ep_map_for(struct ep_tracee, tracee, &tracer->threads)
		ep_waits_record_times(tracer, tracee, true);
	uint64_t asked_ns = tracer->asked_interval_ns;
	if (tracer->ticks < EP_RECENT_COSTS ||
	    tracer->ticking_ns / tracer->ticks * 9 < asked_ns * 10)
		return;
	ep_note(&tracer->notes,
		"sampled at %s Hz instead of %s, as ptrace could not go faster here without "
		"slowing the program; each sample weighs the CPU time that it stands for",
		ep_show_count(tracer->ticks * EP_NS_PER_SECOND / tracer->ticking_ns).text,
		ep_show_count(EP_NS_PER_SECOND / asked_ns).text);
}
