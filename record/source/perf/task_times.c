#include "record/source/perf/task_times.h"

#include "lib/base/clock.h"
#include "lib/event/build.h"
#include "record/source/batch.h"

#define WINDOW_NS (200 * EP_NS_PER_MS)
/* Sampling faster slows the program, so it takes this many ends in a window, and that the usual
 * rate would miss one part in so many of the time. */
#define MANY_EXITS 8
#define PARTS_AT_RISK 10
/* A task is young for so many ticks. Then it is sampled as usual, with whole stack dumps. */
#define YOUNG_TICKS 4
/* A task that lives on is settled after so many ticks. */
#define SETTLE_TICKS 100
/* Less than one part in so many of its time is left out. So is the half of a tick that a task
 * loses at its end, if it has run for half as many. */
#define NEGLIGIBLE_PARTS 20
/* Past this many records in a window and on each CPU, timing would cost more than sampling does. */
#define MOST_SWITCHES 4000
#define SWITCHES_PER_EXIT 8
#define STILL_FAST UINT64_MAX

struct ep_timed_task {
	uint32_t pid, tid;
	size_t ring;	    /* Where it ran last, */
	uint64_t last_time; /* and when. */
	uint64_t ran_ns, ran_at_sample_ns;
	uint64_t ran_at_trade_ns;	   /* When it may last have got a new task's timer. */
	uint64_t unsettled_ns, covered_ns; /* The second is the part that samples stand for. */
	bool is_due, has_ended;
};

void ep_task_times_init(struct ep_task_times *times, struct ep_events *events,
			const struct ep_rings *rings, bool is_command)
{
	*times = (struct ep_task_times){ .is_command = is_command };
	ep_vec_for(descriptor, ep_events_descriptors(events)) {
		if (descriptor->use == EP_DESCRIPTOR_SWITCHES ||
		    descriptor->use == EP_DESCRIPTOR_FAST_COPY)
			*ep_map_at(&times->uses, descriptor->id) = descriptor->use;
		if (descriptor->use != EP_DESCRIPTOR_SWITCHES)
			continue;
		*ep_vec_at(&times->cpus, ep_rings_find(rings, descriptor)) =
			(struct ep_timed_cpu){ descriptor->evsel, descriptor->id, descriptor->cpu };
		times->events = events;
	}
	if (!times->events)
		return;
	const struct ep_evsel *first = ep_events_evlist(events)->evsels.items[0];
	times->tick_ns = ep_evsel_tick_ns(first);
	times->fast_tick_ns = ep_events_fast_tick_ns(events, first);
	times->wants_kernel = ep_events_want_kernel(events, first);
}

void ep_task_times_free(struct ep_task_times *times)
{
	struct ep_map_slot slot;
	for (size_t at = 0; ep_map_next(&times->tasks, &at, &slot);)
		free(ep_map_get_pointer(&times->tasks, slot.key));
	ep_map_free(&times->tasks);
	ep_map_free(&times->uses);
	ep_vec_free(&times->cpus);
	ep_vec_free(&times->due);
}

static void make_due(struct ep_task_times *times, struct ep_timed_task *task)
{
	if (!task->is_due)
		ep_vec_push(&times->due, task->tid);
	task->is_due = true;
}

static struct ep_timed_task *task_of(struct ep_task_times *times, struct ep_trailer thread)
{
	struct ep_timed_task *task = ep_map_get_pointer(&times->tasks, thread.tid);
	if (!task) {
		task = ep_new(struct ep_timed_task);
		*task = (struct ep_timed_task){ thread.pid, thread.tid };
		ep_map_set_pointer(&times->tasks, thread.tid, task);
	}
	return task;
}

/* Adds the time since the ring's last record to the task, if it is known to have run there. */
static struct ep_timed_task *advance(struct ep_task_times *times, size_t ring, uint32_t tid,
				     uint64_t time)
{
	struct ep_timed_cpu *cpu = &times->cpus.items[ring];
	struct ep_timed_task *task =
		cpu->tid == tid && tid ? ep_map_get_pointer(&times->tasks, tid) : NULL;
	if (!task)
		return NULL;
	uint64_t ran_ns = time - EP_MIN(cpu->since, time);
	cpu->since = time;
	task->ran_ns += ran_ns;
	task->unsettled_ns += ran_ns;
	times->window.ran_ns += ran_ns;
	if (time >= task->last_time) {
		task->last_time = time;
		task->ring = ring;
	}
	if (task->unsettled_ns >= SETTLE_TICKS * times->tick_ns)
		make_due(times, task);
	return task;
}

static bool is_timed(const struct ep_task_times *times, size_t ring)
{
	return ring < times->cpus.count && times->cpus.items[ring].evsel && !times->has_stopped;
}

bool ep_task_times_see_sample(struct ep_task_times *times, size_t ring,
			      const struct ep_sample *sample)
{
	bool is_fast = ep_map_get(&times->uses, sample->id) == EP_DESCRIPTOR_FAST_COPY;
	struct ep_timed_task *task =
		is_timed(times, ring) && sample->evsel == times->cpus.items[ring].evsel
			? advance(times, ring, sample->tid, sample->time)
			: NULL;
	if (!task)
		return !is_fast;
	/* Both kinds of sample come when it stops being young, and the fast one is to count. */
	bool is_young = task->ran_ns - task->ran_at_trade_ns <
			YOUNG_TICKS * times->tick_ns + times->fast_tick_ns / 2;
	if (is_fast !=
	    (is_young && sample->time >= times->fast_from && sample->time < times->fast_until))
		return false;
	uint64_t covered_ns =
		ep_evsel_counts_time(sample->evsel)
			? (uint64_t)sample->period
			: EP_MIN(task->ran_ns - task->ran_at_sample_ns, 2 * times->tick_ns);
	task->ran_at_sample_ns = task->ran_ns;
	task->covered_ns += covered_ns;
	times->periods += (double)sample->period;
	times->covered_ns += (double)covered_ns;
	return true;
}

/* To switch faster, the kernel lets two tasks trade their events. One that trades with a new task
 * may lose its timer's progress to that one's end, so it counts as young again. */
static void see_start(struct ep_task_times *times, struct ep_timed_cpu *cpu,
		      struct ep_trailer thread)
{
	struct ep_timed_task *next = task_of(times, thread),
			     *last = ep_map_get_pointer(&times->tasks, cpu->last_tid);
	if (last && next != last && EP_MIN(next->ran_ns, last->ran_ns) < times->tick_ns) {
		next->ran_at_trade_ns = next->ran_ns;
		last->ran_at_trade_ns = last->ran_ns;
	}
	cpu->tid = cpu->last_tid = thread.tid;
	cpu->since = thread.time;
}

static void see_exit(struct ep_task_times *times, size_t ring, struct ep_trailer thread)
{
	advance(times, ring, thread.tid, thread.time);
	struct ep_timed_task *task = task_of(times, thread);
	task->has_ended = true;
	make_due(times, task);
}

bool ep_task_times_see_record(struct ep_task_times *times, size_t ring,
			      const struct ep_record *record)
{
	if (!times->events)
		return true;
	struct ep_trailer thread = ep_record_trailer(ep_events_evlist(times->events), record);
	bool is_switch = record->type == PERF_RECORD_SWITCH && ep_map_get(&times->uses, thread.id);
	if (!is_timed(times, ring))
		return !is_switch;
	struct ep_timed_cpu *cpu = &times->cpus.items[ring];
	bool leaves = is_switch && record->misc & PERF_RECORD_MISC_SWITCH_OUT;
	/* A command is running already when its events start. */
	bool is_exec = record->type == PERF_RECORD_COMM &&
		       record->misc & PERF_RECORD_MISC_COMM_EXEC && times->is_command;
	times->window.switches += is_switch;
	if (leaves || is_exec)
		advance(times, ring, thread.tid, thread.time);
	if (record->type == PERF_RECORD_EXIT)
		see_exit(times, ring, thread);
	if (leaves || record->type == PERF_RECORD_EXIT || record->type == PERF_RECORD_LOST)
		cpu->tid = 0;
	else if (is_switch || is_exec)
		see_start(times, cpu, thread);
	return !is_switch;
}

static bool is_fast(const struct ep_task_times *times)
{
	return times->fast_until == STILL_FAST;
}

/* In whole ticks like any sample, rounded at random so that the sums are right. */
static void put_unsampled(struct ep_task_times *times, const struct ep_timed_task *task,
			  uint64_t missing_ns, ep_buffer *out)
{
	const struct ep_timed_cpu *cpu = &times->cpus.items[task->ring];
	uint64_t tick_ns = is_fast(times) ? times->fast_tick_ns : times->tick_ns;
	times->dice = times->dice * 6364136223846793005u + 1442695040888963407u;
	uint64_t ns = (missing_ns + (times->dice >> 32) % tick_ns) / tick_ns * tick_ns;
	double period = ep_evsel_counts_time(cpu->evsel) ? (double)ns
			: times->covered_ns > 0 ? (double)ns * times->periods / times->covered_ns
						: 0;
	if (period >= 1)
		ep_build_sample(
			out, &cpu->evsel->attr,
			&(struct ep_sample){ .id = cpu->id,
					     .pid = task->pid,
					     .tid = task->tid,
					     .cpu = (uint32_t)cpu->cpu,
					     .ip = EP_UNSAMPLED_IP,
					     .time = task->last_time - 1, /* Before its end. */
					     .period = (int64_t)period });
}

/* Up to a tick is in the event's timer: lost if the task has ended, and otherwise still to come.
 * The rest is time in the kernel, or in the timers of other CPUs. */
static void settle_task(struct ep_task_times *times, struct ep_timed_task *task, ep_buffer *out)
{
	uint64_t missing_ns = task->unsettled_ns - EP_MIN(task->covered_ns, task->unsettled_ns);
	uint64_t in_timer_ns = EP_MIN(missing_ns, times->tick_ns);
	bool was_brief = task->has_ended && task->ran_ns < NEGLIGIBLE_PARTS / 2 * times->tick_ns;
	uint64_t shown_ns = (was_brief ? in_timer_ns : 0) +
			    (times->wants_kernel ? missing_ns - in_timer_ns : 0);
	if (shown_ns * NEGLIGIBLE_PARTS > (task->has_ended ? task->ran_ns : task->unsettled_ns))
		put_unsampled(times, task, shown_ns, out);
	task->unsettled_ns = in_timer_ns;
	task->covered_ns = 0;
	task->is_due = false;
}

void ep_task_times_settle(struct ep_task_times *times, ep_buffer *out)
{
	ep_vec_for(tid, &times->due) {
		struct ep_timed_task *task = ep_map_get_pointer(&times->tasks, *tid);
		settle_task(times, task, out);
		if (!task->has_ended)
			continue;
		times->window.exits++;
		times->window.at_risk_ns += EP_MIN(task->ran_ns, times->tick_ns / 2);
		ep_map_remove(&times->tasks, *tid);
		free(task);
	}
	times->due.count = 0;
}

static void set_fast(struct ep_task_times *times, bool fast)
{
	const struct perf_event_attr *attr =
		&ep_events_evlist(times->events)->evsels.items[0]->attr;
	uint64_t now = ep_kernel_clock_ns(attr->use_clockid ? attr->clockid : CLOCK_MONOTONIC);
	ep_events_use_fast_copies(times->events, fast);
	times->fast_from = fast ? now : times->fast_from;
	times->fast_until = fast ? STILL_FAST : now;
}

void ep_task_times_adapt(struct ep_task_times *times, uint64_t now_ns, bool ring_was_crowded)
{
	if (!times->events || times->has_stopped)
		return;
	typeof(times->window) *window = &times->window;
	times->has_stopped = window->switches >
			     MOST_SWITCHES * times->cpus.count + SWITCHES_PER_EXIT * window->exits;
	if (times->has_stopped)
		ep_events_enable_use(times->events, EP_DESCRIPTOR_SWITCHES, false);
	bool may_be_fast = times->fast_tick_ns && !ring_was_crowded && !times->has_stopped;
	bool misses_much =
		window->exits >= MANY_EXITS && window->at_risk_ns * PARTS_AT_RISK > window->ran_ns;
	bool window_is_over = now_ns - window->start_ns >= WINDOW_NS;
	bool fast = may_be_fast && (misses_much || (is_fast(times) && !window_is_over));
	if (fast != is_fast(times))
		set_fast(times, fast);
	if (window_is_over)
		*window = (typeof(*window)){ now_ns };
}
