#include "lib/base/clock.h"
#include "lib/event/build.h"
#include "lib/event/tracepoint.h"
#include "record/store/stages/stages.h"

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

struct off_cpu {
	struct ep_stage stage;
	const struct ep_evlist *evlist;
	struct ep_off_cpu_events events;
	struct ep_map threads; /* By tid. */
	uint64_t counts_from, newest;
	bool cpu_wide;
	struct ep_tracepoint waking;
};

static void free_thread(struct thread *thread)
{
	if (thread)
		ep_buffer_free(&thread->sample);
	free(thread);
}

static void forget_thread(struct off_cpu *off_cpu, uint32_t tid)
{
	free_thread(ep_map_get_pointer(&off_cpu->threads, tid));
	ep_map_remove(&off_cpu->threads, tid);
}

static void forget_all(struct off_cpu *off_cpu)
{
	size_t position = 0;
	for (struct ep_map_slot entry; ep_map_next(&off_cpu->threads, &position, &entry);)
		free_thread((struct thread *)(uintptr_t)entry.value);
	ep_map_free(&off_cpu->threads);
}

static struct thread *thread_for(struct off_cpu *off_cpu, uint32_t pid, uint32_t tid)
{
	uint64_t *slot = ep_map_at(&off_cpu->threads, tid);
	if (!*slot)
		*slot = (uintptr_t)ep_new(struct thread);
	struct thread *thread = (struct thread *)(uintptr_t)*slot;
	thread->pid = pid;
	thread->tid = tid;
	return thread;
}

static void add_unblocked_time(struct off_cpu *off_cpu, struct thread *thread, uint64_t until,
			       bool is_last)
{
	uint64_t since = EP_MAX(thread->since, off_cpu->counts_from);
	if (!thread->blocked && !thread->exited && until > since) {
		*(thread->preempted ? &thread->runnable_ns : &thread->running_ns) += until - since;
		thread->since = until;
	}
	uint64_t unrecorded = thread->running_ns + thread->runnable_ns;
	if (off_cpu->stage.context->abilities & EP_SOURCE_TIMES_THREADS ||
	    unrecorded < (is_last ? 1 : THREAD_TIME_STEP_NS))
		return;
	EP_AUTO_BUFFER ep_buffer record = { 0 };
	struct ep_record_builder builder = { &record,
					     &off_cpu->evlist->evsels.items[0]->attr,
					     { until, .pid = thread->pid, .tid = thread->tid,
					       .cpu = thread->cpu } };
	ep_build_thread_time(&builder, &(struct ep_thread_time_record){ thread->pid, thread->tid,
									thread->running_ns,
									thread->runnable_ns });
	thread->running_ns = thread->runnable_ns = 0;
	ep_stage_pass_records(&off_cpu->stage, &record);
}

static void pass_interval(struct off_cpu *off_cpu, struct ep_record sample,
			  struct ep_paired_interval interval)
{
	ep_stage_pass(&off_cpu->stage,
		      &(struct ep_stage_message){ EP_STAGE_INTERVAL, .record = sample,
						  .interval = &interval });
}

static void report(struct off_cpu *off_cpu, struct thread *thread, uint64_t until)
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
	struct ep_record sample;
	struct ep_cursor c = ep_cursor_over(thread->sample.items, thread->sample.count);
	if (ep_record_next(&c, &sample))
		pass_interval(off_cpu, sample,
			      (struct ep_paired_interval){ result, until, until - since });
	thread->since = until;
}

/* The idle task is no thread that waits. */
static bool is_thread(uint32_t tid)
{
	return tid != 0 && tid != NO_THREAD;
}

static void add_switch(struct off_cpu *off_cpu, const struct ep_record *record)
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
static void add_waking(struct off_cpu *off_cpu, const struct ep_record *record)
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
		pass_interval(off_cpu, *record,
			      (struct ep_paired_interval){ off_cpu->events.wakers, sample.time,
							   sample.time - since, thread->tid });
}

static bool add_sample(struct off_cpu *off_cpu, const struct ep_record *record)
{
	const struct ep_evsel *switches = off_cpu->events.switches;
	const struct ep_evsel *evsel = ep_record_evsel(off_cpu->evlist, record);
	if (evsel && evsel == off_cpu->events.wakings) {
		add_waking(off_cpu, record);
		return true;
	}
	struct ep_sample sample;
	/* A source found this stack later, for a wait that the kernel gave none. */
	if (evsel == off_cpu->events.result && ep_sample_parse(evsel, record, &sample)) {
		struct thread *thread = ep_map_get_pointer(&off_cpu->threads, sample.tid);
		if (thread && thread->blocked && !thread->sample.count)
			ep_buffer_put(&thread->sample, record->data, record->size);
		return true;
	}
	if (!switches || evsel != switches)
		return false;
	if (ep_sample_parse(switches, record, &sample) && is_thread(sample.tid)) {
		struct thread *thread = thread_for(off_cpu, sample.pid, sample.tid);
		thread->blocked = false; /* It is running, whatever records were lost. */
		thread->sample.count = 0;
		ep_buffer_put(&thread->sample, record->data, record->size);
	}
	return true;
}

static void add_task(struct off_cpu *off_cpu, const struct ep_record *record)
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

/* Returns true if the record was made only for this stage. */
static bool add_record(struct off_cpu *off_cpu, const struct ep_record *record)
{
	off_cpu->newest = EP_MAX(off_cpu->newest, ep_record_time(off_cpu->evlist, record));
	if (record->type == PERF_RECORD_SAMPLE)
		return add_sample(off_cpu, record);
	if (record->type == PERF_RECORD_FORK || record->type == PERF_RECORD_EXIT)
		add_task(off_cpu, record);
	if (record->type != PERF_RECORD_SWITCH && record->type != PERF_RECORD_SWITCH_CPU_WIDE)
		return false;
	add_switch(off_cpu, record);
	return !off_cpu->stage.context->sampling->switch_events;
}

/* Reports the threads that are still blocked, and goes on counting them from this time. */
static void cut(struct off_cpu *off_cpu, uint64_t time)
{
	time = EP_MAX(time, off_cpu->newest);
	ep_map_for(struct thread, thread, &off_cpu->threads) {
		add_unblocked_time(off_cpu, thread, time, true);
		report(off_cpu, thread, time);
	}
}

static void take(struct ep_stage *stage, struct ep_stage_message *message)
{
	struct off_cpu *off_cpu = (struct off_cpu *)stage;
	if (message->kind == EP_STAGE_RECORD && add_record(off_cpu, &message->record))
		return;
	if (message->kind == EP_STAGE_BEGIN_SAMPLING)
		off_cpu->counts_from = message->time;
	if (message->kind == EP_STAGE_CUT_RUN || message->kind == EP_STAGE_END_RUN)
		cut(off_cpu, message->time);
	if (message->kind == EP_STAGE_END_RUN) {
		forget_all(off_cpu);
		off_cpu->counts_from = NEVER;
	}
	ep_stage_pass(stage, message);
}

static void destroy(struct ep_stage *stage)
{
	forget_all((struct off_cpu *)stage);
	ep_tracepoint_free(&((struct off_cpu *)stage)->waking);
}

struct ep_stage *ep_off_cpu_stage_new(const struct ep_store_context *context)
{
	struct ep_off_cpu_events events = context->off_cpu;
	if (!events.result)
		return NULL;
	struct off_cpu *off_cpu = ep_new(struct off_cpu);
	*off_cpu = (struct off_cpu){
		{ take, destroy, context }, context->evlist, events, .counts_from = NEVER
	};
	if (events.wakings)
		ep_tracepoint_init(&off_cpu->waking, events.wakings->tracepoint_format, false);
	return &off_cpu->stage;
}
