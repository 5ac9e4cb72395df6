#include "lib/event/sample.h"

#include "lib/event/attr.h"
#include "lib/event/build.h"
#include "lib/event/counts.h"
#include "tests/support/samples.h"
#include "tests/support/unit.h"

#define ID 0x1d1d1d
#define TIME 0x717171

static struct ep_record first_record(const ep_buffer *bytes)
{
	struct ep_cursor c = ep_cursor_over(bytes->items, bytes->count);
	struct ep_record record;
	ck_assert(ep_record_next(&c, &record));
	return record;
}

/* The words of a record, laid out by hand from the kernel's order and not by the builder. */
static void put_fields(ep_buffer *out, uint32_t type, uint64_t present, const uint64_t *order)
{
	ep_buffer_u64(out, type);
	if (type != PERF_RECORD_SAMPLE)
		ep_buffer_u64(out, 0xb0d1);
	for (; *order; order++)
		if (present & *order)
			ep_buffer_u64(out, *order & (PERF_SAMPLE_ID | PERF_SAMPLE_IDENTIFIER) ? ID
					   : *order == PERF_SAMPLE_TIME			      ? TIME
											      : 7);
	out->items[6] = (uint8_t)out->count;
}

EP_TEST(ids_are_found_at_id_pos_and_is_pos_in_every_layout)
{
	static const uint64_t in_samples[] = { PERF_SAMPLE_IDENTIFIER, PERF_SAMPLE_IP,
					       PERF_SAMPLE_TID,	       PERF_SAMPLE_TIME,
					       PERF_SAMPLE_ADDR,       PERF_SAMPLE_ID,
					       PERF_SAMPLE_STREAM_ID,  PERF_SAMPLE_CPU,
					       PERF_SAMPLE_PERIOD,     0 };
	static const uint64_t in_trailers[] = { PERF_SAMPLE_TID,
						PERF_SAMPLE_TIME,
						PERF_SAMPLE_ID,
						PERF_SAMPLE_STREAM_ID,
						PERF_SAMPLE_CPU,
						PERF_SAMPLE_IDENTIFIER,
						0 };
	for (unsigned choice = 0; choice < 1u << (EP_ARRAY_LEN(in_samples) - 1); choice++) {
		uint64_t present = 0;
		for (size_t i = 0; in_samples[i]; i++)
			present |= choice >> i & 1 ? in_samples[i] : 0;
		EP_CLEANUP(ep_evlist_free) struct ep_evlist evlist = { 0 };
		for (uint64_t id = ID - 1; id <= ID; id++) {
			struct ep_evsel *evsel = ep_evlist_add(&evlist, "event");
			evsel->attr.sample_type = present;
			evsel->attr.sample_id_all = 1;
			ep_evlist_add_id(&evlist, evsel, id);
		}
		struct ep_error err;
		ep_assert_ok(ep_evlist_finish(&evlist, &err), err);
		bool has_id = present & (PERF_SAMPLE_ID | PERF_SAMPLE_IDENTIFIER);
		ck_assert_int_eq(evlist.id_pos != EP_NO_POSITION, has_id);
		ck_assert_int_eq(evlist.is_pos != EP_NO_POSITION, has_id);

		EP_AUTO_BUFFER ep_buffer sample = { 0 }, other = { 0 };
		put_fields(&sample, PERF_RECORD_SAMPLE, present, in_samples);
		put_fields(&other, PERF_RECORD_SWITCH, present, in_trailers);
		const struct ep_record records[] = { first_record(&sample), first_record(&other) };
		for (size_t i = 0; i < EP_ARRAY_LEN(records); i++) {
			ck_assert_ptr_eq(ep_record_evsel(&evlist, &records[i]),
					 evlist.evsels.items[has_id]);
			ck_assert_uint_eq(ep_record_time(&evlist, &records[i]),
					  present & PERF_SAMPLE_TIME ? TIME : 0);
		}
	}
}

EP_TEST(events_whose_ids_stand_in_different_places_are_refused)
{
	EP_CLEANUP(ep_evlist_free) struct ep_evlist evlist = { 0 };
	struct ep_error err;
	struct ep_evsel *a = ep_evlist_add(&evlist, "a"), *b = ep_evlist_add(&evlist, "b");
	a->attr.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_ID;
	b->attr.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_ADDR | PERF_SAMPLE_ID;
	ck_assert_int_eq(ep_evlist_finish(&evlist, &err), -1);
	ep_assert_contains(err.cause, "cannot be told apart");

	a->attr.sample_type |= PERF_SAMPLE_IDENTIFIER;
	b->attr.sample_type |= PERF_SAMPLE_IDENTIFIER;
	ep_assert_ok(ep_evlist_finish(&evlist, &err), err);

	b->attr.sample_type |= UINT64_C(1) << 40;
	ck_assert_int_eq(ep_evlist_finish(&evlist, &err), -1);
	ck_assert_int_eq(err.kind, EP_ERR_UNSUPPORTED);
}

EP_TEST(the_last_fields_are_read_in_the_kernels_order)
{
	struct ep_evsel evsel = { .attr.sample_type = PERF_SAMPLE_AUX | PERF_SAMPLE_CODE_PAGE_SIZE |
						      PERF_SAMPLE_DATA_PAGE_SIZE |
						      PERF_SAMPLE_CGROUP | PERF_SAMPLE_PHYS_ADDR |
						      PERF_SAMPLE_TRANSACTION |
						      PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_WEIGHT |
						      PERF_SAMPLE_STACK_USER };
	const uint64_t words[] = {
		0, 0 /* an empty dump has no second size */, 1, 2, 3, 4, 5, 6, 7, 8, 0xaa
	};
	struct ep_record record = { PERF_RECORD_SAMPLE, 0, sizeof(words), (const uint8_t *)words };
	struct ep_sample s;
	ck_assert(ep_sample_parse(&evsel, &record, &s));
	const uint64_t read[] = { s.weight, s.data_src,	      s.transaction,	s.phys_addr,
				  s.cgroup, s.data_page_size, s.code_page_size, s.aux.size };
	for (size_t i = 0; i < EP_ARRAY_LEN(read); i++)
		ck_assert_uint_eq(read[i], words[i + 2]);
	ck_assert_uint_eq(s.aux.data[0], 0xaa);
}

EP_TEST(any_sample_parses_back_and_none_that_is_cut_short)
{
	uint64_t seed = 2;
	for (int round = 0; round < 3000; round++) {
		EP_CLEANUP(ep_arena_free) struct ep_arena arena = { 0 };
		EP_AUTO_BUFFER ep_buffer bytes = { 0 };
		struct ep_evsel evsel = { 0 };
		ep_test_random_layout(&evsel.attr, &seed);
		struct ep_sample made = ep_test_random_sample(&evsel, &arena, &seed), parsed;
		ck_assert(ep_build_sample(&bytes, &evsel.attr, &made));
		struct ep_record record = first_record(&bytes);
		ck_assert(ep_sample_parse(&evsel, &record, &parsed));
		ep_test_assert_same_fields(&made, &parsed);
		while (--record.size >= EP_RECORD_HEADER_SIZE)
			if (ep_sample_parse(&evsel, &record, &parsed))
				ck_abort_msg("%u of %zu bytes passed for a sample", record.size,
					     bytes.count);
	}
}

EP_TEST(readings_are_laid_out_by_read_format)
{
	const uint64_t all = EP_KNOWN_READ_FORMATS, single[] = { 10, 20, 30, 40, 50 },
		       group[] = { 2, 20, 30, 10, 40, 50, 11, 41, 51 };
	struct ep_read_value value;
	ck_assert(ep_read_get((struct ep_words){ (const uint8_t *)single, 5 },
			      all & ~PERF_FORMAT_GROUP, 0, &value));
	ck_assert_mem_eq(&value, (&(struct ep_read_value){ 10, 20, 30, 40, 50 }), sizeof(value));
	ck_assert(ep_read_get((struct ep_words){ (const uint8_t *)group, 9 }, all, 1, &value));
	ck_assert_mem_eq(&value, (&(struct ep_read_value){ 11, 20, 30, 41, 51 }), sizeof(value));
	ck_assert(!ep_read_get((struct ep_words){ (const uint8_t *)group, 9 }, all, 2, &value));
}

EP_TEST(the_attr_table_agrees_with_the_kernels_header)
{
	struct ep_evsel evsel = { .attr = { .type = 1,
					    .size = 128,
					    .sample_freq = 99,
					    .freq = 1,
					    .precise_ip = 3,
					    .build_id = 1,
					    .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_CGROUP,
					    .exclude_hv = 1,
					    .config2 = 16,
					    .clockid = 4,
					    .sample_max_stack = 9 } };
	EP_AUTO_BUFFER ep_buffer text = { 0 };
	ep_attr_show(&text, evsel.attr_bytes);
	ck_assert_str_eq(
		ep_buffer_string(&text),
		"type=1 size=128 config=0 sample_freq=99 sample_type=IP|CGROUP exclude_hv=1 freq=1 "
		"precise_ip=3 build_id=1 config2=0x10 clockid=4 sample_max_stack=9");
}
