#include "record/store/off_cpu.h"

#include "lib/event/build.h"

#define NEVER UINT64_MAX
#define NO_THREAD UINT32_MAX /* What the kernel gives for one that has been reaped. */

struct thread {
	uint32_t pid, tid, cpu;
	bool blocked, exited;
	uint64_t since;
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
};

struct ep_off_cpu *ep_off_cpu_new(const struct ep_evlist *evlist, struct ep_off_cpu_events events,
				  ep_blocked_callback *callback, void *context)
{
	struct ep_off_cpu *off_cpu = ep_new(struct ep_off_cpu);
	*off_cpu = (struct ep_off_cpu){ evlist, events, callback, context, .counts_from = NEVER };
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
	if (off_cpu)
		forget_all(off_cpu);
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
	if (!out)
		report(off_cpu, thread, trailer.time);
	thread->blocked =
		out && !(record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT) && !thread->exited;
	thread->since = trailer.time;
	thread->cpu = trailer.cpu;
	if (!thread->blocked)
		thread->sample.count = 0;
	if (thread->exited)
		ep_buffer_free(&thread->sample);
}

static bool add_sample(struct ep_off_cpu *off_cpu, const struct ep_record *record)
{
	const struct ep_evsel *switches = off_cpu->events.switches;
	if (!switches || ep_record_evsel(off_cpu->evlist, record) != switches)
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
	forget_thread(off_cpu, task.tid);
	/* A whole CPU's events also see the last switch of a thread that has ended. */
	if (record->type == PERF_RECORD_EXIT && off_cpu->cpu_wide)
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
	size_t position = 0;
	for (struct ep_map_slot entry; ep_map_next(&off_cpu->threads, &position, &entry);)
		report(off_cpu, (struct thread *)(uintptr_t)entry.value,
		       EP_MAX(time, off_cpu->newest));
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
	const struct ep_evsel *result = off_cpu->events.result;
	sample->evsel = result;
	sample->id = result->ids.items[0];
	sample->fields = (sample->fields | PERF_SAMPLE_PERIOD) & result->attr.sample_type;
	sample->time = blocked->until;
	sample->period = blocked->duration;
}
