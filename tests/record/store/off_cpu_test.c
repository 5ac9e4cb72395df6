#include "record/store/off_cpu.h"

#include "lib/event/build.h"
#include "tests/support/unit.h"

#define IN 0
#define BLOCKS PERF_RECORD_MISC_SWITCH_OUT
#define PREEMPTED (PERF_RECORD_MISC_SWITCH_OUT | PERF_RECORD_MISC_SWITCH_OUT_PREEMPT)

struct bench {
	struct ep_evlist evlist;
	struct ep_off_cpu_events events;
	struct ep_off_cpu *off_cpu;
	ep_buffer record;
	ep_buffer seen; /* "TID@IP:DURATION " for each stretch. */
};

static void see(void *bench, const struct ep_blocked_time *blocked)
{
	struct bench *b = bench;
	struct ep_sample sample;
	ck_assert(ep_sample_parse(ep_record_evsel(&b->evlist, &blocked->sample), &blocked->sample,
				  &sample));
	ep_off_cpu_relabel(b->off_cpu, blocked, &sample);
	ck_assert_ptr_eq(sample.evsel, b->events.result);
	ck_assert_uint_eq(sample.time, blocked->until);
	ep_buffer_printf(&b->seen, "%u@%u:%u ", sample.tid, (unsigned)sample.ip,
			 (unsigned)sample.period);
}

static struct ep_evsel *add_event(struct bench *b, const char *name, uint64_t id)
{
	struct ep_evsel *evsel = ep_evlist_add(&b->evlist, name);
	evsel->attr.sample_id_all = 1;
	evsel->attr.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
				  PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD;
	ep_evlist_add_id(&b->evlist, evsel, id);
	return evsel;
}

static struct bench *bench_new(uint64_t counts_from)
{
	struct bench *b = ep_new(struct bench);
	struct ep_error err;
	b->events.result = add_event(b, "off-cpu", 1);
	b->events.switches = add_event(b, "switches", 2);
	ep_assert_ok(ep_evlist_finish(&b->evlist, &err), err);
	b->off_cpu = ep_off_cpu_new(&b->evlist, b->events, see, b, NULL);
	ep_off_cpu_begin(b->off_cpu, counts_from);
	return b;
}

static void end_and_expect(struct bench *b, uint64_t time, const char *expected)
{
	ep_off_cpu_end(b->off_cpu, time);
	ck_assert_str_eq(ep_buffer_string(&b->seen), expected);
	ep_off_cpu_free(b->off_cpu);
	ep_evlist_free(&b->evlist);
	ep_buffer_free(&b->record);
	ep_buffer_free(&b->seen);
	free(b);
}

static bool feed(struct bench *b)
{
	struct ep_cursor c = ep_cursor_over(b->record.items, b->record.count);
	struct ep_record record;
	b->record.count = 0;
	return ep_record_next(&c, &record) && ep_off_cpu_add(b->off_cpu, &record);
}

static void switch_at(struct bench *b, uint32_t type, uint32_t tid, uint64_t time, uint16_t misc)
{
	struct ep_record_builder builder = { &b->record,
					     &b->events.result->attr,
					     { .time = time, .tid = tid } };
	ep_build_end(&builder, ep_build_begin(&builder, type, misc));
	ck_assert(!feed(b));
}

static void sample_at(struct bench *b, uint32_t tid, uint64_t time, uint64_t ip)
{
	ep_build_sample(&b->record, &b->events.switches->attr,
			&(struct ep_sample){ .id = 2, .tid = tid, .time = time, .ip = ip });
	ck_assert(feed(b));
}

EP_TEST(blocking_counts_with_its_own_stack_and_preemption_does_not)
{
	struct bench *b = bench_new(1);
	sample_at(b, 5, 9, 111);
	switch_at(b, PERF_RECORD_SWITCH, 5, 10, BLOCKS);
	switch_at(b, PERF_RECORD_SWITCH, 5, 40, IN);
	sample_at(b, 5, 49, 222);
	switch_at(b, PERF_RECORD_SWITCH, 5, 50, PREEMPTED);
	switch_at(b, PERF_RECORD_SWITCH, 5, 60, IN);
	switch_at(b, PERF_RECORD_SWITCH, 5, 70, BLOCKS); /* Its sample was lost. */
	switch_at(b, PERF_RECORD_SWITCH, 5, 75, IN);
	end_and_expect(b, 100, "5@111:30 5@0:5 ");
}

EP_TEST(a_wait_is_cut_at_the_start_at_each_file_and_at_the_end)
{
	struct bench *b = bench_new(20);
	sample_at(b, 5, 9, 111);
	switch_at(b, PERF_RECORD_SWITCH, 5, 10, BLOCKS);
	ep_off_cpu_cut(b->off_cpu, 50);
	end_and_expect(b, 90, "5@111:30 5@111:40 ");
}

EP_TEST(a_thread_found_blocked_counts_from_the_start_unless_it_was_seen_running)
{
	struct bench *b = bench_new(20);
	ep_off_cpu_assume_blocked(b->off_cpu, (struct ep_thread_id){ 5, 5 });
	ep_off_cpu_assume_blocked(b->off_cpu, (struct ep_thread_id){ 5, 6 });
	switch_at(b, PERF_RECORD_SWITCH, 5, 30, IN);
	switch_at(b, PERF_RECORD_SWITCH, 6, 40, BLOCKS);
	end_and_expect(b, 100, "5@0:10 6@0:60 ");
}

EP_TEST(the_idle_task_and_the_dead_do_not_wait)
{
	struct bench *b = bench_new(1);
	switch_at(b, PERF_RECORD_SWITCH_CPU_WIDE, 0, 10, BLOCKS);
	ep_build_task(&(struct ep_record_builder){ &b->record, &b->events.result->attr },
		      PERF_RECORD_EXIT, 0, &(struct ep_task_record){ .tid = 5, .time = 20 });
	feed(b);
	switch_at(b, PERF_RECORD_SWITCH_CPU_WIDE, 5, 30, BLOCKS);
	switch_at(b, PERF_RECORD_SWITCH_CPU_WIDE, UINT32_MAX, 40, BLOCKS);
	end_and_expect(b, 100, "");
}
