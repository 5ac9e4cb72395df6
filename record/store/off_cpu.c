#include "record/store/off_cpu.h"

#include "lib/base/clock.h"
#include "lib/event/build.h"
#include "lib/event/tracepoint.h"

#define THREAD_TIME_STEP_NS (50 * EP_NS_PER_MS)
#define IN_INTERRUPT 0x18 /* In a tracepoint's common_flags: hard or soft. */
#define NEVER UINT64_MAX
#define NO_THREAD UINT32_MAX /* What the kernel gives for one that has been reaped. */

struct thread {
	uint32_t pid, tid, cpu;
	bool blocked, preempted, woken, exited;
	uint64_t since;
	uint64_t running_ns, runnable_ns; /* Not yet recorded. */
	/* Kept as the kernel wrote it: most switches need no stack, and a stack's number would not
	 * outlive a restart of the tables. */
	ep_buffer sample;
};

struct ep_off_cpu {
	const struct ep_evlist *evlist;
	struct ep_off_cpu_events events;
	ep_blocked_callback *callback;
	void *context;
	struct ep_map threads; /* By tid. */
	uint64_t counts_from, newest;
	bool cpu_wide;
	ep_buffer *thread_times;
	struct ep_tracepoint waking;
};

struct ep_off_cpu *ep_off_cpu_new(const struct ep_evlist *evlist, struct ep_off_cpu_events events,
				  ep_blocked_callback *callback, void *context,
				  ep_buffer *thread_times)
{
	struct ep_off_cpu *off_cpu = ep_new(struct ep_off_cpu);
	*off_cpu = (struct ep_off_cpu){ evlist,
					events,
					callback,
					context,
					.counts_from = NEVER,
					.thread_times = thread_times };
	if (events.wakings)
		ep_tracepoint_init(&off_cpu->waking, events.wakings->tracepoint_format, false);
	return off_cpu;
}

static void free_thread(struct thread *thread)
{
	if (thread)
		ep_buffer_free(&thread->sample);
	free(thread);
}

static void forget_thread(struct ep_off_cpu *off_cpu, uint32_t tid)
{
	free_thread(ep_map_get_pointer(&off_cpu->threads, tid));
	ep_map_remove(&off_cpu->threads, tid);
}

static void forget_all(struct ep_off_cpu *off_cpu)
{
	size_t position = 0;
	for (struct ep_map_slot entry; ep_map_next(&off_cpu->threads, &position, &entry);)
		free_thread((struct thread *)(uintptr_t)entry.value);
	ep_map_free(&off_cpu->threads);
}

void ep_off_cpu_free(struct ep_off_cpu *off_cpu)
{
	if (!off_cpu)
		return;
	forget_all(off_cpu);
	ep_tracepoint_free(&off_cpu->waking);
	free(off_cpu);
}

static struct thread *thread_for(struct ep_off_cpu *off_cpu, uint32_t pid, uint32_t tid)
{
	uint64_t *slot = ep_map_at(&off_cpu->threads, tid);
	if (!*slot)
		*slot = (uintptr_t)ep_new(struct thread);
	struct thread *thread = (struct thread *)(uintptr_t)*slot;
	thread->pid = pid;
	thread->tid = tid;
	return thread;
}

void ep_off_cpu_begin(struct ep_off_cpu *off_cpu, uint64_t time)
{
	off_cpu->counts_from = time;
}

void ep_off_cpu_assume_blocked(struct ep_off_cpu *off_cpu, struct ep_thread_id id)
{
	struct thread *thread = thread_for(off_cpu, (uint32_t)id.pid, (uint32_t)id.tid);
	thread->blocked = true;
}

static void add_unblocked_time(struct ep_off_cpu *off_cpu, struct thread *thread, uint64_t until,
			       bool is_last)
{
	uint64_t since = EP_MAX(thread->since, off_cpu->counts_from);
	if (!thread->blocked && !thread->exited && until > since) {
		*(thread->preempted ? &thread->runnable_ns : &thread->running_ns) += until - since;
		thread->since = until;
	}
	uint64_t unrecorded = thread->running_ns + thread->runnable_ns;
	if (!off_cpu->thread_times || unrecorded < (is_last ? 1 : THREAD_TIME_STEP_NS))
		return;
	struct ep_record_builder builder = { off_cpu->thread_times,
					     &off_cpu->evlist->evsels.items[0]->attr,
					     { until, .pid = thread->pid, .tid = thread->tid,
					       .cpu = thread->cpu } };
	ep_build_thread_time(&builder, &(struct ep_thread_time_record){ thread->pid, thread->tid,
									thread->running_ns,
									thread->runnable_ns });
	thread->running_ns = thread->runnable_ns = 0;
}

static void report(struct ep_off_cpu *off_cpu, struct thread *thread, uint64_t until)
{
	uint64_t since = EP_MAX(thread->since, off_cpu->counts_from);
	if (!thread->blocked || until <= since)
		return;
	const struct ep_evsel *result = off_cpu->events.result;
	if (!thread->sample.count)
		ep_build_sample(&thread->sample, &result->attr,
				&(struct ep_sample){ .id = result->ids.items[0],
						     .pid = thread->pid,
						     .tid = thread->tid,
						     .cpu = thread->cpu,
						     .misc = PERF_RECORD_MISC_USER,
						     .time = since });
	struct ep_blocked_time blocked = { .until = until, .duration = until - since };
	struct ep_cursor c = ep_cursor_over(thread->sample.items, thread->sample.count);
	if (ep_record_next(&c, &blocked.sample))
		off_cpu->callback(off_cpu->context, &blocked);
	thread->since = until;
}

/* The idle task is no thread that waits. */
static bool is_thread(uint32_t tid)
{
	return tid != 0 && tid != NO_THREAD;
}

static void add_switch(struct ep_off_cpu *off_cpu, const struct ep_record *record)
{
	struct ep_trailer trailer = ep_record_trailer(off_cpu->evlist, record);
	off_cpu->cpu_wide |= record->type == PERF_RECORD_SWITCH_CPU_WIDE;
	if (!is_thread(trailer.tid))
		return;
	struct thread *thread = thread_for(off_cpu, trailer.pid, trailer.tid);
	bool out = record->misc & PERF_RECORD_MISC_SWITCH_OUT;
	thread->preempted = !out;
	if (thread->since || out) /* Before its first switch in, nothing is known of a thread. */
		add_unblocked_time(off_cpu, thread, trailer.time, false);
	if (!out)
		report(off_cpu, thread, trailer.time);
	thread->woken = false;
	thread->preempted = out;
	thread->blocked =
		out && !(record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT) && !thread->exited;
	thread->since = trailer.time;
	thread->cpu = trailer.cpu;
	if (!thread->blocked)
		thread->sample.count = 0;
	if (thread->exited)
		ep_buffer_free(&thread->sample);
}

/* An interrupt wakes a thread from whatever happens to run, which is not the cause. */
static void add_waking(struct ep_off_cpu *off_cpu, const struct ep_record *record)
{
	const struct ep_trace_field *pid = ep_tracepoint_find(&off_cpu->waking, "pid"),
				    *flags = ep_tracepoint_find(&off_cpu->waking, "common_flags");
	struct ep_sample sample;
	uint64_t tid, context;
	if (!pid || !flags || !ep_sample_parse(off_cpu->events.wakings, record, &sample) ||
	    !ep_trace_field_number(pid, sample.raw, &tid) ||
	    !ep_trace_field_number(flags, sample.raw, &context) || context & IN_INTERRUPT)
		return;
	struct thread *thread = ep_map_get_pointer(&off_cpu->threads, tid);
	if (!thread || !thread->blocked || thread->woken)
		return;
	uint64_t since = EP_MAX(thread->since, off_cpu->counts_from);
	thread->woken = true;
	if (sample.time > since)
		off_cpu->callback(off_cpu->context,
				  &(struct ep_blocked_time){ *record, sample.time,
							     sample.time - since, thread->tid });
}

static bool add_sample(struct ep_off_cpu *off_cpu, const struct ep_record *record)
{
	const struct ep_evsel *switches = off_cpu->events.switches;
	const struct ep_evsel *evsel = ep_record_evsel(off_cpu->evlist, record);
	if (evsel && evsel == off_cpu->events.wakings) {
		add_waking(off_cpu, record);
		return true;
	}
	if (!switches || evsel != switches)
		return false;
	struct ep_sample sample;
	if (ep_sample_parse(switches, record, &sample) && is_thread(sample.tid)) {
		struct thread *thread = thread_for(off_cpu, sample.pid, sample.tid);
		thread->blocked = false; /* It is running, whatever records were lost. */
		thread->sample.count = 0;
		ep_buffer_put(&thread->sample, record->data, record->size);
	}
	return true;
}

static void add_task(struct ep_off_cpu *off_cpu, const struct ep_record *record)
{
	struct ep_task_record task;
	if (!ep_parse_task(record, &task) || !task.time) /* Made-up ones are no news. */
		return;
	bool is_exit = record->type == PERF_RECORD_EXIT;
	if (is_exit && is_thread(task.tid))
		add_unblocked_time(off_cpu, thread_for(off_cpu, task.pid, task.tid), task.time,
				   true);
	forget_thread(off_cpu, task.tid);
	if (!is_exit) { /* It is runnable until it first runs. */
		struct thread *thread = thread_for(off_cpu, task.pid, task.tid);
		thread->since = task.time;
		thread->preempted = true;
	}
	/* A whole CPU's events also see the last switch of a thread that has ended. */
	if (is_exit && off_cpu->cpu_wide)
		thread_for(off_cpu, task.pid, task.tid)->exited = true;
}

bool ep_off_cpu_add(struct ep_off_cpu *off_cpu, const struct ep_record *record)
{
	off_cpu->newest = EP_MAX(off_cpu->newest, ep_record_time(off_cpu->evlist, record));
	if (record->type == PERF_RECORD_SAMPLE)
		return add_sample(off_cpu, record);
	if (record->type == PERF_RECORD_SWITCH || record->type == PERF_RECORD_SWITCH_CPU_WIDE)
		add_switch(off_cpu, record);
	else if (record->type == PERF_RECORD_FORK || record->type == PERF_RECORD_EXIT)
		add_task(off_cpu, record);
	return false;
}

void ep_off_cpu_cut(struct ep_off_cpu *off_cpu, uint64_t time)
{
	time = EP_MAX(time, off_cpu->newest);
	ep_map_for(struct thread, thread, &off_cpu->threads) {
		add_unblocked_time(off_cpu, thread, time, true);
		report(off_cpu, thread, time);
	}
}

void ep_off_cpu_end(struct ep_off_cpu *off_cpu, uint64_t time)
{
	ep_off_cpu_cut(off_cpu, time);
	forget_all(off_cpu);
	off_cpu->counts_from = NEVER;
}

void ep_off_cpu_relabel(const struct ep_off_cpu *off_cpu, const struct ep_blocked_time *blocked,
			struct ep_sample *sample)
{
	const struct ep_evsel *result =
		blocked->woken ? off_cpu->events.wakers : off_cpu->events.result;
	sample->evsel = result;
	sample->addr = blocked->woken;
	sample->raw = (struct ep_bytes){ 0 };
	sample->id = result->ids.items[0];
	sample->fields =
		(sample->fields | PERF_SAMPLE_PERIOD | PERF_SAMPLE_ADDR) & result->attr.sample_type;
	sample->time = blocked->until;
	sample->period = blocked->duration;
}
