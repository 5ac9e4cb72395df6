#include "format/perfdata/swap.h"
#include "lib/event/counts.h"
#include "lib/event/sample.h"
#include "tests/support/unit.h"

static void put_big(ep_buffer *out, uint64_t value, size_t size)
{
	while (size--)
		ep_buffer_u8(out, (uint8_t)(value >> 8 * size));
}

static void put_words(ep_buffer *out, uint64_t first, uint64_t last)
{
	for (; first <= last; first++)
		put_big(out, first, 8);
}

static struct ep_record swapped(const struct ep_evlist *evlist, ep_buffer *bytes, uint32_t type,
				uint16_t misc)
{
	struct ep_record record = { type, misc, (uint16_t)bytes->count, bytes->items };
	ep_perf_swap_body(evlist, &record, bytes->items);
	return record;
}

static struct ep_evsel *add_event(struct ep_evlist *evlist, uint64_t sample_type)
{
	struct ep_evsel *evsel = ep_evlist_add(evlist, "event");
	struct ep_error err;
	evsel->attr.sample_type = sample_type;
	evsel->attr.sample_id_all = 1;
	ep_assert_ok(ep_evlist_finish(evlist, &err), err);
	return evsel;
}

EP_TEST(attr_bit_fields_are_mirrored_whole)
{
	struct ep_evsel evsel = { 0 };
	evsel.attr_bytes[3] = PERF_TYPE_TRACEPOINT;
	evsel.attr_bytes[40] = 0x84; /* disabled, exclude_kernel */
	evsel.attr_bytes[41] = 0x01; /* The upper bit of precise_ip. */
	evsel.attr_bytes[42] = 0x20; /* sample_id_all */
	evsel.attr_bytes[109] = 127;
	ep_perf_swap_attr(evsel.attr_bytes);
	struct perf_event_attr expected = { .type = PERF_TYPE_TRACEPOINT,
					    .disabled = 1,
					    .exclude_kernel = 1,
					    .precise_ip = 2,
					    .sample_id_all = 1,
					    .sample_max_stack = 127 };
	ck_assert_mem_eq(&evsel.attr, &expected, sizeof(expected));
}
END_TEST

static void put_sample_with_every_field(ep_buffer *b)
{
	put_words(b, 0, 2); /* The header, the identifier and the IP. */
	put_big(b, 3, 4);
	put_big(b, 4, 4);
	put_words(b, 5, 8); /* Time, address, ID, stream. */
	put_big(b, 9, 4);
	put_big(b, 0, 4);
	put_words(b, 10, 10);
	put_big(b, 2, 8); /* A group of two: the time enabled, then values and IDs. */
	put_words(b, 11, 15);
	put_big(b, 2, 8); /* The callchain. */
	put_words(b, 16, 17);
	put_big(b, 4, 4);
	ep_buffer_text(b, "raw!");
	put_big(b, 1, 8); /* One branch, after the hardware's index. */
	put_words(b, 18, 20);
	put_big(b, UINT64_C(1) << 62 | UINT64_C(0x1234) << 44 | UINT64_C(6) << 40, 8);
	put_big(b, PERF_SAMPLE_REGS_ABI_64, 8);
	put_words(b, 21, 22);
	put_big(b, 8, 8);
	ep_buffer_text(b, "stack...");
	put_big(b, 5, 8);
	put_words(b, 23, 25); /* Weight, data source, transaction. */
	put_big(b, PERF_SAMPLE_REGS_ABI_NONE, 8);
	put_words(b, 26, 29);
	put_big(b, 8, 8);
	ep_buffer_text(b, "aux data");
}

EP_TEST(every_sample_field_is_swapped_at_its_width)
{
	struct ep_evlist evlist = { 0 };
	struct ep_evsel *evsel =
		add_event(&evlist, EP_KNOWN_SAMPLE_TYPES & ~(uint64_t)PERF_SAMPLE_WEIGHT_STRUCT);
	evsel->attr.read_format =
		PERF_FORMAT_GROUP | PERF_FORMAT_ID | PERF_FORMAT_TOTAL_TIME_ENABLED;
	evsel->attr.branch_sample_type = PERF_SAMPLE_BRANCH_HW_INDEX;
	evsel->attr.sample_regs_user = evsel->attr.sample_regs_intr = 0x11;
	EP_AUTO_BUFFER ep_buffer bytes = { 0 };
	put_sample_with_every_field(&bytes);
	struct ep_record record = swapped(&evlist, &bytes, PERF_RECORD_SAMPLE, 0);

	struct ep_sample s;
	struct ep_read_value member;
	ck_assert(ep_sample_parse(evsel, &record, &s));
	ck_assert(ep_read_get(s.read, evsel->attr.read_format, 1, &member));
	const uint64_t pairs[][2] = {
		{ s.ip, 2 },
		{ s.pid, 3 },
		{ s.tid, 4 },
		{ s.time, 5 },
		{ s.stream_id, 8 },
		{ s.cpu, 9 },
		{ s.period, 10 },
		{ member.enabled, 11 },
		{ member.id, 15 },
		{ ep_word(s.callchain, 1), 17 },
		{ s.branch_hw_index, 18 },
		{ ep_word(s.branches, 1), 20 },
		{ ep_word(s.branches, 2),
		  1 << 1 | 0x1234 << 4 | 6 << 20 }, /* predicted, cycles, type */
		{ ep_word(s.user_regs.values, 1), 22 },
		{ s.stack_dump.size, 5 },
		{ s.weight, 23 },
		{ s.transaction, 25 },
		{ s.code_page_size, 29 },
	};
	for (size_t i = 0; i < EP_ARRAY_LEN(pairs); i++)
		ck_assert_uint_eq(pairs[i][0], pairs[i][1]);
	ck_assert_mem_eq(s.raw.data, "raw!", 4);
	ck_assert_mem_eq(s.stack_dump.data, "stack", 5);
	ck_assert_mem_eq(s.aux.data, "aux data", 8);
	ep_evlist_free(&evlist);
}
END_TEST

EP_TEST(a_mapping_keeps_its_build_id_and_path)
{
	struct ep_evlist evlist = { 0 };
	add_event(&evlist, PERF_SAMPLE_TIME | PERF_SAMPLE_CPU);
	EP_AUTO_BUFFER ep_buffer b = { 0 };
	put_big(&b, 0, 8);
	put_big(&b, 1, 4);
	put_big(&b, 2, 4);
	put_words(&b, 3, 5);
	put_big(&b, 20 << 24, 4);
	ep_buffer_text(&b, "0123456789abcdefghij");
	put_big(&b, 5, 4);
	put_big(&b, 2, 4);
	ep_buffer_put(&b, "/bin/sh", 8);
	put_big(&b, 77, 8);
	put_big(&b, UINT64_C(6) << 32, 8);
	struct ep_record record =
		swapped(&evlist, &b, PERF_RECORD_MMAP2, PERF_RECORD_MISC_MMAP_BUILD_ID);

	struct ep_mmap_record mapping;
	ck_assert(ep_parse_mmap(&record, &mapping));
	ck_assert(mapping.tid == 2 && mapping.offset == 5 && mapping.protection == 5);
	ck_assert_mem_eq(mapping.build_id, "0123456789abcdefghij", 20);
	ck_assert_str_eq(mapping.path, "/bin/sh");
	struct ep_trailer trailer = ep_record_trailer(&evlist, &record);
	ck_assert(trailer.time == 77 && trailer.cpu == 6);
	ep_evlist_free(&evlist);
}
END_TEST
