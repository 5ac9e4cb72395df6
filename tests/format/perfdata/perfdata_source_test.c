#include <zstd.h>

#include "format/perfdata/export_header.h"
#include "format/reader.h"
#include "lib/event/build.h"
#include "tests/support/unit.h"

#define SAMPLE_COUNT 12

/* A recording in the making. Event n has the ID n + 1. */
struct made {
	struct ep_header header;
	struct ep_evlist evlist;
	ep_buffer records, file;
	size_t data_offset;
};

static struct ep_evsel *add_event(struct made *m, const char *name)
{
	struct ep_evsel *evsel = ep_evlist_add(&m->evlist, name);
	evsel->attr.size = EP_PERF_EXPORT_ATTR_SIZE;
	evsel->attr.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
	evsel->attr.sample_period = 1;
	evsel->attr.sample_id_all = 1;
	ep_evlist_add_id(&m->evlist, evsel, evsel->index + 1);
	return evsel;
}

static void add_samples(struct made *m, uint64_t count)
{
	for (uint64_t time = 1; time <= count; time++)
		ep_build_sample(&m->records, &m->evlist.evsels.items[0]->attr,
				&(struct ep_sample){ .id = 1, .time = time });
}

static void add_record(ep_buffer *out, uint32_t type, const void *body, size_t size)
{
	ep_buffer_u32(out, type);
	ep_buffer_u16(out, 0);
	ep_buffer_u16(out, (uint16_t)(EP_RECORD_HEADER_SIZE + size));
	ep_buffer_put(out, body, size);
}

#define add_words(m, type, ...)                                      \
	add_record(&(m)->records, type, (uint64_t[]){ __VA_ARGS__ }, \
		   sizeof((uint64_t[]){ __VA_ARGS__ }))

static void assemble(struct made *m, bool as_pipe)
{
	struct ep_perf_description description = { &m->header, &m->evlist };
	if (as_pipe)
		ep_perf_put_pipe_start(&m->file, &description);
	else
		ep_perf_put_file_start(&m->file, &description, m->records.count);
	m->data_offset = m->file.count;
	ep_buffer_put(&m->file, m->records.items, m->records.count);
	if (!as_pipe)
		ep_perf_put_file_end(&m->file, &description, m->file.count);
}

static void free_made(struct made *m)
{
	ep_header_free(&m->header);
	ep_evlist_free(&m->evlist);
	ep_buffer_free(&m->records);
	ep_buffer_free(&m->file);
}

struct reading {
	struct ep_catalog catalog;
	struct ep_reader *reader;
	const struct ep_recording *recording;
};

static bool open_made(struct reading *r, const struct made *m, size_t size)
{
	const char *path = ep_test_write("perf.data", m->file.items, size);
	struct ep_error err;
	ep_catalog_init(&r->catalog);
	r->reader = ep_reader_open(path, &r->catalog, &(struct ep_reader_options){ 0 }, &err);
	r->recording = r->reader ? ep_reader_recording(r->reader) : NULL;
	return r->reader;
}

static uint64_t read_all(const struct reading *r)
{
	struct ep_error err;
	struct ep_item item;
	int got;
	while ((got = ep_reader_next(r->reader, &item, &err)) > 0)
		continue;
	ep_assert_ok(got, err);
	return r->recording->totals.items[0].samples;
}

static void close_reading(struct reading *r)
{
	ep_reader_free(r->reader);
	ep_catalog_free(&r->catalog);
}

static void make_described(struct made *m, bool as_pipe)
{
	m->header.hostname = ep_strdup("host");
	m->header.memory_bytes = 64 * EP_MIB;
	add_event(m, "first")->group_name = ep_strdup("pair");
	struct ep_evsel *member = add_event(m, "sched:sched_switch");
	member->leader = 0;
	member->attr.type = PERF_TYPE_TRACEPOINT;
	member->attr.config = 316;
	member->tracepoint_format = ep_strdup("name: sched_switch\nID: 316\nformat:\n");
	add_samples(m, SAMPLE_COUNT);
	assemble(m, as_pipe);
}

EP_TEST(descriptions_come_back_from_both_layouts)
{
	for (int as_pipe = 0; as_pipe < 2; as_pipe++) {
		struct made m = { 0 };
		struct reading r;
		make_described(&m, as_pipe);
		ck_assert(open_made(&r, &m, m.file.count));
		struct ep_evsel **evsels = r.recording->evlist.evsels.items;
		ck_assert_str_eq(r.recording->header.hostname, "host");
		ck_assert_uint_eq(r.recording->header.memory_bytes, 64 * EP_MIB);
		ck_assert_str_eq(evsels[0]->group_name, "pair");
		ck_assert_uint_eq(evsels[1]->leader, 0);
		ck_assert_str_eq(evsels[1]->name, "sched:sched_switch");
		ck_assert_str_eq(evsels[1]->tracepoint_format,
				 m.evlist.evsels.items[1]->tracepoint_format);
		close_reading(&r);
		free_made(&m);
	}
}
END_TEST

EP_TEST(a_file_cut_at_any_byte_gives_its_whole_samples)
{
	struct made m = { 0 };
	make_described(&m, false);
	size_t sample_size = m.records.count / SAMPLE_COUNT;
	for (size_t size = 1; size <= m.file.count; size++) {
		struct reading r;
		ck_assert_int_eq(open_made(&r, &m, size), size >= m.data_offset);
		if (r.reader) {
			ck_assert_uint_eq(read_all(&r), EP_MIN((size - m.data_offset) / sample_size,
							       SAMPLE_COUNT));
			ck_assert_int_eq(r.recording->state, size < m.file.count
								     ? EP_FILE_TRUNCATED
								     : EP_FILE_COMPLETE);
		}
		close_reading(&r);
	}
	free_made(&m);
}
END_TEST

/* Sanitizers judge this one too. */
EP_TEST(any_corrupt_byte_is_survived)
{
	uint64_t random = 1;
	for (int as_pipe = 0; as_pipe < 2; as_pipe++) {
		struct made m = { 0 };
		make_described(&m, as_pipe);
		for (size_t at = 0; at < m.file.count; at += 1 + ep_test_random(&random) % 3) {
			struct reading r;
			uint8_t flip = (uint8_t)(ep_test_random(&random) | 1);
			m.file.items[at] ^= flip;
			if (open_made(&r, &m, m.file.count))
				ck_assert_uint_le(read_all(&r), SAMPLE_COUNT);
			close_reading(&r);
			m.file.items[at] ^= flip;
		}
		free_made(&m);
	}
}
END_TEST

/* Replaces the records with as many compressed ones as they need. */
static void compress_records(struct made *m)
{
	size_t bound = ZSTD_compressBound(m->records.count);
	EP_AUTO_FREE uint8_t *packed = ep_alloc(bound);
	size_t size = ZSTD_compress(packed, bound, m->records.items, m->records.count, 1);
	m->records.count = 0;
	for (size_t at = 0; at < size; at += 50001)
		add_record(&m->records, EP_PERF_COMPRESSED, packed + at, EP_MIN(size - at, 50001));
}

EP_TEST(records_straddle_blocks_plain_and_compressed)
{
	for (int compressed = 0; compressed < 2; compressed++) {
		struct made m = { 0 };
		struct reading r;
		add_event(&m, "event");
		add_record(&m.records, EP_PERF_FINISHED_INIT, "odd", 3);
		add_samples(&m, 100000);
		if (compressed)
			compress_records(&m);
		assemble(&m, false);
		ck_assert(open_made(&r, &m, m.file.count));
		ck_assert_uint_eq(read_all(&r), 100000);
		ck_assert_int_eq(r.recording->state, EP_FILE_COMPLETE);
		close_reading(&r);
		free_made(&m);
	}
}
END_TEST

EP_TEST(compressed_bytes_cannot_expand_without_bound)
{
	struct made m = { 0 };
	struct reading r;
	add_event(&m, "event");
	for (int i = 0; i < 1200000; i++)
		add_record(&m.records, EP_PERF_FINISHED_INIT, NULL, 0);
	add_samples(&m, 1);
	compress_records(&m);
	assemble(&m, false);
	ck_assert(open_made(&r, &m, m.file.count));
	ck_assert_uint_eq(read_all(&r), 0);
	ck_assert_int_eq(r.recording->state, EP_FILE_DAMAGED);
	close_reading(&r);
	free_made(&m);
}
END_TEST

static void add_reading(struct made *m, uint64_t elapsed)
{
	for (uint64_t cpu = 2; cpu <= 3; cpu++)
		add_words(m, EP_PERF_STAT, 1, cpu, elapsed * cpu, elapsed, elapsed / 2);
	add_words(m, EP_PERF_STAT, 3, 0, elapsed, elapsed, elapsed);
	add_words(m, EP_PERF_STAT_ROUND, 0, elapsed);
}

static void make_stat_file(struct made *m)
{
	add_event(m, "faults");
	add_event(m, "cycles");
	add_event(m, "duration_time");
	add_words(m, EP_PERF_EVENT_UPDATE, EP_UPDATE_UNIT, 1, 'M' | 'B' << 8);
	add_words(m, EP_PERF_EVENT_UPDATE, EP_UPDATE_SCALE, 1, 0x3fe0000000000000); /* 0.5 */
	add_words(m, EP_PERF_THREAD_MAP, 1, 42, 's' | 'h' << 8, 0);
	add_words(m, EP_PERF_CPU_MAP, 2 | UINT64_C(2) << 32 | UINT64_C(3) << 48);
	add_words(m, EP_PERF_STAT_CONFIG, 2, 0, 4, 1, 100); /* By core, every 100 ms. */
	add_reading(m, 100);
	add_reading(m, 150);
	assemble(m, false);
}

EP_TEST(stat_files_give_cumulative_counts)
{
	struct made m = { 0 };
	struct reading r;
	make_stat_file(&m);
	ck_assert(open_made(&r, &m, m.file.count));
	const struct ep_header *header = &r.recording->header;
	struct ep_evsel **evsels = r.recording->evlist.evsels.items;
	ck_assert(header->counts_only && header->interval_ns == 100000000);
	ck_assert_str_eq(header->aggregation, "core");
	ck_assert(header->cpus.count == 2 && header->cpus.items[1].cpu == 3);
	ck_assert(evsels[0]->scale == 0.5 && !strcmp(evsels[0]->unit, "MB") && !evsels[0]->flags);
	ck_assert_uint_eq(evsels[1]->flags, EP_EVSEL_NOT_SUPPORTED);
	ck_assert_uint_eq(evsels[2]->flags, EP_EVSEL_TOOL);

	struct ep_error err;
	struct ep_item item;
	for (uint64_t elapsed = 100; elapsed <= 150; elapsed += 50) {
		ck_assert_int_eq(ep_reader_next(r.reader, &item, &err), 1);
		ck_assert_int_eq(item.kind, EP_ITEM_COUNTS);
		ck_assert_uint_eq(item.counts->elapsed_ns, elapsed);
		ck_assert_int_eq(item.counts->final, elapsed == 150);
		ck_assert_uint_eq(item.counts->values.count, 3);
		const struct ep_count *count = &item.counts->values.items[1];
		ck_assert(count->cpu == 3 && count->tid == 42 && !strcmp(count->comm, "sh"));
		ck_assert(count->value == 3 * elapsed && count->running == elapsed / 2);
	}
	ck_assert_int_eq(ep_reader_next(r.reader, &item, &err), 0);
	close_reading(&r);
	free_made(&m);
}
END_TEST
