#include "lib/event/trace_text.h"
#include "tests/support/unit.h"

#define FIELDS                                                                   \
	"name: demo\nID: 7\nformat:\n"                                           \
	"\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n\n" \
	"\tfield:short level;\toffset:2;\tsize:2;\tsigned:1;\n"                  \
	"\tfield:char comm[4];\toffset:4;\tsize:4;\tsigned:0;\n"                 \
	"\tfield:const void * where;\toffset:8;\tsize:8;\tsigned:0;\n"           \
	"\tfield:__data_loc char[] path;\toffset:16;\tsize:4;\tsigned:0;\n"      \
	"\tfield:__rel_loc char[] other;\toffset:20;\tsize:4;\tsigned:0;\n"      \
	"\tfield:__u8 mac[2];\toffset:24;\tsize:2;\tsigned:0;\n"                 \
	"\tfield:unsigned int zero;\toffset:26;\tsize:4;\tsigned:0;\n\nprint fmt: "

#define AS_FIELDS "level=-2 comm=bash where=0x1234 path=/a\\x1b other=b mac=ARRAY[0a, ff] zero=0"

static const uint8_t data[] = "\7\0\xfe\xff"
			      "bash\x34\x12\0\0\0\0\0\0"
			      "\x1e\0\4\0\x0a\0\2\0\x0a\xff\0\0\0\0"
			      "/a\033\0b";
static const struct ep_bytes raw = { data, sizeof(data) };

static void expect_field(const struct ep_tracepoint *tracepoint, const char *name,
			 struct ep_bytes bytes, const char *value)
{
	EP_AUTO_BUFFER ep_buffer text = { 0 };
	ep_trace_field_show(&text, ep_tracepoint_find(tracepoint, name), bytes);
	ck_assert_str_eq(ep_buffer_string(&text), value);
}

static void expect_wording(const struct ep_trace_batch *batch, size_t index, const char *wording)
{
	const struct ep_trace_hit *hit = &batch->hits.items[index];
	EP_AUTO_FREE char *text = ep_strndup((const char *)batch->text.items + hit->text_start,
					     hit->text_end - hit->text_start);
	ck_assert_str_eq(text, wording);
}

EP_TEST(fields_of_every_kind_are_found_and_shown)
{
	EP_CLEANUP(ep_tracepoint_free) struct ep_tracepoint tracepoint;
	ep_tracepoint_init(&tracepoint, FIELDS, false);
	EP_AUTO_BUFFER ep_buffer text = { 0 };
	ep_tracepoint_show_fields(&text, &tracepoint, raw);
	ck_assert_str_eq(ep_buffer_string(&text), AS_FIELDS);
	expect_field(&tracepoint, "LEVEL", raw, "-2");
	ck_assert_ptr_null(ep_tracepoint_find(&tracepoint, "lev"));
}

EP_TEST(big_endian_data_is_swapped)
{
	EP_CLEANUP(ep_tracepoint_free) struct ep_tracepoint tracepoint;
	ep_tracepoint_init(&tracepoint, FIELDS, true);
	expect_field(&tracepoint, "level", raw, "-257");
	expect_field(&tracepoint, "where", raw, "0x3412000000000000");
}

EP_TEST(data_that_is_cut_short_is_not_read)
{
	EP_CLEANUP(ep_tracepoint_free) struct ep_tracepoint tracepoint;
	ep_tracepoint_init(&tracepoint, FIELDS, false);
	for (size_t size = 1; size < raw.size; size++) {
		EP_AUTO_FREE uint8_t *cut = ep_memdup(data, size);
		ck_assert(!ep_tracepoint_fits(&tracepoint, (struct ep_bytes){ cut, size }));
		expect_field(&tracepoint, "other", (struct ep_bytes){ cut, size }, "?");
	}
}

EP_TEST(a_mangled_format_yields_one_line_of_text)
{
	uint64_t seed = 1;
	for (int round = 0; round < 2000; round++) {
		char format[] = FIELDS;
		for (int i = 0; i < 8; i++)
			format[ep_test_random(&seed) % (sizeof(format) - 1)] =
				"0189[];:\n *\033"[ep_test_random(&seed) % 12];
		EP_CLEANUP(ep_tracepoint_free) struct ep_tracepoint tracepoint;
		ep_tracepoint_init(&tracepoint, format, round % 2);
		EP_AUTO_BUFFER ep_buffer text = { 0 };
		ep_tracepoint_show_fields(&text, &tracepoint, raw);
		ck_assert_ptr_null(strpbrk(ep_buffer_string(&text), "\n\033"));
	}
}

EP_TEST(a_format_that_crashes_the_library_costs_only_its_own_wording)
{
	EP_CLEANUP(ep_tracepoint_free) struct ep_tracepoint sound;
	EP_CLEANUP(ep_tracepoint_free) struct ep_tracepoint crashing;
	ep_tracepoint_init(&sound, FIELDS "\"%s at %d\", __get_str(path), REC->zero + 3\n", false);
	ep_tracepoint_init(&crashing, FIELDS "\"%d\", REC->level / REC->zero\n", false);
	EP_CLEANUP(ep_trace_batch_free) struct ep_trace_batch batch = { 0 };
	for (int i = 0; i < 20; i++)
		ep_trace_batch_add(&batch, i % 2 ? &crashing : &sound, raw);
	ep_trace_batch_format(&batch, NULL);
	for (size_t i = 0; i < 20; i += 2)
		expect_wording(&batch, i, EP_HAVE_TRACEEVENT ? "/a\\x1b at 3" : AS_FIELDS);
	if (batch.failures) /* Not every CPU traps a division by zero. */
		expect_wording(&batch, 19, AS_FIELDS);
}
