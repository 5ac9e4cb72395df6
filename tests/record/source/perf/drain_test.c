/* The rings here are plain memory, written as the kernel would write them. */
#include "record/source/perf/drain.h"

#include <unistd.h>

#include "lib/event/build.h"
#include "record/source/sources.h"
#include "tests/support/unit.h"

#define RING_SIZE 4096
#define DUMP_SIZE 256
#define ID 7
#define OTHER_ID 8

struct bench {
	struct ep_source source; /* First. */
	struct ep_sources sources;
	struct ep_evlist evlist;
	struct ep_evsel *evsel;
	struct perf_event_mmap_page control;
	uint8_t data[RING_SIZE];
	struct ep_rings rings;
	struct ep_drain drain;
	ep_buffer drained; /* By the last pass. */
};

static void drain(struct ep_source *source, size_t backlog, bool snapshot, struct ep_batch *batch)
{
	ep_drain_pass(&((struct bench *)source)->drain, backlog, snapshot, batch);
}

static struct bench *bench_new(bool backward, size_t backlog_limit)
{
	static const struct ep_source_ops ops = { .drain = drain };
	struct bench *b = ep_new(struct bench);
	struct ep_error err;
	b->evsel = ep_evlist_add(&b->evlist, "event");
	b->evsel->attr.sample_id_all = 1;
	b->evsel->attr.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
				     PERF_SAMPLE_STACK_USER | PERF_SAMPLE_WEIGHT;
	ep_evlist_add_id(&b->evlist, b->evsel, ID);
	ep_evlist_add_id(&b->evlist, b->evsel, OTHER_ID);
	ep_assert_ok(ep_evlist_finish(&b->evlist, &err), err);
	ep_vec_push(&b->rings.all, { .ring = { &b->control, b->data, RING_SIZE, -1, backward } });
	b->rings.overwrites = backward;
	ep_drain_init(&b->drain, &b->rings, &b->evlist, backlog_limit);
	b->source.ops = &ops;
	ep_sources_add(&b->sources, &b->source);
	return b;
}

static void bench_free(struct bench *b)
{
	ep_drain_free(&b->drain);
	ep_vec_free(&b->sources.all);
	ep_vec_free(&b->rings.all.items[0].ring.spans);
	ep_buffer_free(&b->rings.all.items[0].ring.joined);
	ep_vec_free(&b->rings.all);
	ep_evlist_free(&b->evlist);
	ep_buffer_free(&b->drained);
	free(b);
}

static void emit(struct bench *b, ep_buffer *record)
{
	uint64_t start = b->control.data_head - (b->rings.overwrites ? record->count : 0);
	for (size_t i = 0; i < record->count; i++)
		b->data[(start + i) % RING_SIZE] = record->items[i];
	b->control.data_head = b->rings.overwrites ? start : start + record->count;
	ep_buffer_free(record);
}

/* Its dump's bytes and its weight follow from its time. */
static void emit_sample(struct bench *b, uint64_t id, uint32_t tid, uint64_t time, uint64_t valid)
{
	uint8_t dump[DUMP_SIZE];
	for (size_t i = 0; i < sizeof(dump); i++)
		dump[i] = (uint8_t)(time + i);
	ep_buffer record = { 0 };
	ep_build_sample(&record, &b->evsel->attr,
			&(struct ep_sample){ .id = id,
					     .tid = tid,
					     .time = time,
					     .stack_dump = { dump, sizeof(dump) },
					     .weight = ~time });
	memcpy(record.items + record.count - 16, &valid, sizeof(valid));
	emit(b, &record);
}

static void emit_exit(struct bench *b, uint32_t tid)
{
	ep_buffer record = { 0 };
	ep_build_task(&(struct ep_record_builder){ &record, &b->evsel->attr, { .id = ID } },
		      PERF_RECORD_EXIT, 0, &(struct ep_task_record){ .tid = tid });
	emit(b, &record);
}

static struct ep_cursor pass(struct bench *b, size_t backlog, bool snapshot)
{
	struct ep_batch batch = { 0 };
	ep_sources_drain(&b->sources, backlog, snapshot, &batch);
	b->drained.count = 0;
	ep_vec_for(part, &batch.parts) {
		ck_assert_uint_eq(part->capacity, part->count);
		ep_buffer_put(&b->drained, part->items, part->count);
	}
	ep_batch_free(&batch);
	return ep_cursor_over(b->drained.items, b->drained.count);
}

static struct ep_record expect(struct ep_cursor *c, uint32_t type)
{
	struct ep_record record = { 0 };
	ck_assert(ep_record_next(c, &record));
	ck_assert_uint_eq(record.type, type);
	return record;
}

static void expect_sample(struct bench *b, struct ep_cursor *c, uint64_t time, uint64_t valid)
{
	struct ep_record record = expect(c, PERF_RECORD_SAMPLE);
	struct ep_sample sample;
	ck_assert(ep_sample_parse(b->evsel, &record, &sample));
	ck_assert_uint_eq(sample.time, time);
	ck_assert_uint_eq(sample.weight, ~time);
	ck_assert_uint_eq(sample.stack_dump.size, valid);
	ck_assert_uint_eq(record.size, 48 + (valid ? EP_ALIGN8(valid) + 8 : 0));
	size_t same = 0;
	while (same < valid && sample.stack_dump.data[same] == (uint8_t)(time + same))
		same++;
	ck_assert_uint_eq(same, valid);
}

static void expect_round_and_end(struct ep_cursor *c)
{
	expect(c, EP_RECORD_FINISHED_ROUND);
	ck_assert_uint_eq(c->left, 0);
}

EP_TEST(every_length_of_dump_is_trimmed_wherever_the_ring_wraps)
{
	struct bench *b = bench_new(false, EP_MIB);
	for (uint64_t time = 1; time < 600; time += 2) {
		uint64_t valid = time % (DUMP_SIZE + 1);
		emit_sample(b, ID, 1, time, valid);
		emit_sample(b, ID, 1, time + 1, DUMP_SIZE - valid);
		struct ep_cursor c = pass(b, 0, false);
		expect_sample(b, &c, time, valid);
		expect_sample(b, &c, time + 1, DUMP_SIZE - valid);
		expect_round_and_end(&c);
		ck_assert_uint_eq(b->control.data_tail, b->control.data_head);
	}
	bench_free(b);
}

EP_TEST(one_idle_pass_ends_a_round_and_later_ones_are_empty)
{
	struct bench *b = bench_new(false, EP_MIB);
	emit_exit(b, 1);
	pass(b, 0, false);
	struct ep_cursor c = pass(b, 0, false);
	expect_round_and_end(&c);
	ck_assert_uint_eq(pass(b, 0, false).left, 0);
	bench_free(b);
}

static uint64_t expect_lost(struct bench *b, struct ep_cursor *c)
{
	struct ep_record record = expect(c, PERF_RECORD_LOST);
	struct ep_lost_record lost;
	ck_assert(ep_parse_lost(&b->evlist, &record, &lost));
	ck_assert_uint_eq(lost.id, ID);
	return lost.count;
}

static uint64_t take_losses(struct bench *b)
{
	ep_u64_vec lost = ep_losses_take(&b->drain.losses, &(ep_descriptor_vec){ 0 });
	uint64_t count = lost.items[0];
	ep_vec_free(&lost);
	return count;
}

EP_TEST(samples_are_dropped_before_other_records_and_all_drops_are_told)
{
	struct bench *b = bench_new(false, 1000);
	emit_sample(b, ID, 1, 1, 8);
	emit_exit(b, 1);
	emit_sample(b, ID, 1, 2, 8);
	struct ep_cursor c = pass(b, 1000, false);
	expect(&c, PERF_RECORD_EXIT);
	ck_assert_uint_eq(expect_lost(b, &c), 2);
	expect_round_and_end(&c);
	ck_assert_uint_eq(take_losses(b), 2);

	emit_exit(b, 2);
	c = pass(b, 1500, false);
	expect_round_and_end(&c);
	c = pass(b, 0, false);
	ck_assert_uint_eq(expect_lost(b, &c), 1);
	ck_assert_uint_eq(take_losses(b), 1);
	bench_free(b);
}

EP_TEST(lost_records_count_where_the_kernel_keeps_no_totals)
{
	struct bench *b = bench_new(false, EP_MIB);
	ep_buffer record = { 0 };
	ep_build_lost(&(struct ep_record_builder){ &record, &b->evsel->attr },
		      &(struct ep_lost_record){ ID, 40 });
	emit(b, &record);
	struct ep_cursor c = pass(b, 0, false);
	ck_assert_uint_eq(expect_lost(b, &c), 40);
	ck_assert_uint_eq(take_losses(b), 40);
	ck_assert_uint_eq(take_losses(b), 0);
	bench_free(b);
}

/* The clock's descriptor is a pipe, which holds the one reading that is taken. */
static uint64_t clock_losses(uint64_t kernels_total, size_t other_ticks)
{
	struct bench *b = bench_new(false, EP_MIB);
	struct perf_event_attr *attr = &b->evsel->attr;
	attr->type = PERF_TYPE_SOFTWARE;
	attr->config = PERF_COUNT_SW_CPU_CLOCK;
	attr->freq = 1;
	attr->sample_freq = 1000;
	attr->sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_PERIOD;
	attr->read_format = EP_FORMAT_LOST;
	for (size_t i = 0; i <= other_ticks; i++) {
		ep_buffer record = { 0 };
		ep_build_sample(&record, attr,
				&(struct ep_sample){ .id = ID, .period = i ? 1000000 : 4000000 });
		emit(b, &record);
	}
	pass(b, 0, false);

	int ends[2];
	const uint64_t reading[] = { 0, kernels_total };
	ck_assert_int_eq(pipe(ends), 0);
	ck_assert_int_eq(write(ends[1], reading, sizeof(reading)), sizeof(reading));
	const ep_descriptor_vec descriptors = { &(struct ep_descriptor){ ends[0], b->evsel }, 1 };
	ep_u64_vec lost = ep_losses_take(&b->drain.losses, &descriptors);
	uint64_t count = lost.items[0];
	ck_assert_int_eq(b->drain.losses.kernel_has_lost, count > 0);
	ep_vec_free(&lost);
	bench_free(b);
	return count;
}

EP_TEST(a_clocks_missed_ticks_are_not_lost_samples)
{
	const size_t ringful = RING_SIZE / 24 - 1;
	ck_assert_uint_eq(clock_losses(3, 0), 0);
	ck_assert_uint_eq(clock_losses(5, 0), 0);
	ck_assert_uint_eq(clock_losses(3, ringful), 0);
	ck_assert_uint_eq(clock_losses(5, ringful), 2);
}

EP_TEST(a_snapshot_has_the_newest_whole_records_oldest_first_and_only_once)
{
	const uint64_t fitting = RING_SIZE / (56 + DUMP_SIZE);
	struct bench *b = bench_new(true, 1);
	for (uint64_t time = 1; time <= 100; time++)
		emit_sample(b, ID, 1, time, 16);
	ck_assert_uint_eq(pass(b, 0, false).left, 0);
	struct ep_cursor c = pass(b, 0, true);
	for (uint64_t time = 101 - fitting; time <= 100; time++)
		expect_sample(b, &c, time, 16);
	expect_round_and_end(&c);

	emit_sample(b, ID, 1, 101, 16);
	c = pass(b, 0, true);
	expect_sample(b, &c, 101, 16);
	expect_round_and_end(&c);
	bench_free(b);
}

EP_TEST(a_thread_with_two_descriptors_is_heard_through_one)
{
	struct bench *b = bench_new(false, EP_MIB);
	b->drain.may_get_duplicates = true;
	emit_sample(b, ID, 1, 1, 0);
	emit_sample(b, OTHER_ID, 1, 2, 0);
	emit_sample(b, OTHER_ID, 2, 3, 0);
	emit_exit(b, 1);
	emit_sample(b, OTHER_ID, 1, 4, 0);
	struct ep_cursor c = pass(b, 0, false);
	expect_sample(b, &c, 1, 0);
	expect_sample(b, &c, 3, 0);
	expect(&c, PERF_RECORD_EXIT);
	expect_sample(b, &c, 4, 0);
	ck_assert_uint_eq(take_losses(b), 0);
	bench_free(b);
}
