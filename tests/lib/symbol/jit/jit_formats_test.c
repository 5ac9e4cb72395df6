#include "lib/symbol/jit/jit_formats.h"

#include "lib/base/buffer.h"
#include "tests/support/unit.h"

#define AUTO_LOG EP_CLEANUP(ep_jit_log_free)

static struct ep_bytes text(const char *string)
{
	return (struct ep_bytes){ (const uint8_t *)string, strlen(string) };
}

static const char *name_at(const struct ep_jit_log *log, uint64_t address, uint64_t time)
{
	const struct ep_jit_code *code = ep_jit_table_find(&log->table, address, time);
	return code ? code->name : "";
}

EP_TEST(a_perf_map_is_read_as_runtimes_write_it)
{
	AUTO_LOG struct ep_jit_log log = { 0 };
	struct ep_bytes map = text("1000 10 JS:*hot /a b/@scope/c.js:1:2\n"
				   "\n"
				   "0x0000000000002000 0x00000000000000A0 int A.b(int, long)\r\n"
				   "3000 0 empty\n"
				   "4000 10 unfinis");
	ck_assert_uint_eq(ep_perf_map_parse(&log, map), map.size - strlen("4000 10 unfinis"));
	ck_assert_str_eq(name_at(&log, 0x100f, 0), "JS:*hot /a b/@scope/c.js:1:2");
	ck_assert_str_eq(name_at(&log, 0x1010, 0), "");
	ck_assert_str_eq(name_at(&log, 0x209f, 0), "int A.b(int, long)");
	ck_assert_uint_eq(log.table.codes.count, 2);
	ck_assert_ptr_null(log.fault);
}

EP_TEST(a_bad_line_costs_only_itself)
{
	AUTO_LOG struct ep_jit_log log = { 0 };
	ep_perf_map_parse(&log, text("what is this\nffffffffffffffff 2 wraps\n10 10 good\n"));
	ck_assert_uint_eq(log.table.codes.count, 1);
	ck_assert_str_eq(name_at(&log, 0x10, 0), "good");
	ck_assert_ptr_nonnull(log.fault);
}

EP_TEST(an_address_with_two_names_has_the_right_one_or_none)
{
	AUTO_LOG struct ep_jit_log log = { 0 };
	ep_perf_map_parse(&log, text("10 10 first\n30 10 same\n10 8 second\n30 10 same\n"));
	ck_assert_str_eq(name_at(&log, 0x10, 50), "");
	ck_assert_str_eq(name_at(&log, 0x18, 50), "first");
	ck_assert_str_eq(name_at(&log, 0x30, 50), "same");

	ep_jit_table_date(&log.table, 0, 10, 20);
	ep_jit_table_date(&log.table, 2, 60, 70);
	static const char *const by_ten[] = { "",      "",	"first", "first",
					      "first", "first", "",	 "second" };
	for (size_t i = 0; i < EP_ARRAY_LEN(by_ten); i++)
		ck_assert_str_eq(name_at(&log, 0x10, 10 * i + 5), by_ten[i]);
}

EP_TEST(the_table_agrees_with_a_plain_search)
{
	AUTO_LOG struct ep_jit_log log = { 0 };
	uint64_t seed = 1;
	ep_jit_table_add(&log.table, 0, UINT64_MAX, 0, text("all"));
	ep_jit_table_date(&log.table, 0, 0, 0);
	for (uint64_t time = 1; time <= 500; time++) {
		uint64_t start = ep_test_random(&seed) % 100000;
		uint64_t scale = UINT64_C(1) << ep_test_random(&seed) % 14;
		ep_jit_table_add(&log.table, start, ep_test_random(&seed) % scale + 1, time,
				 text("f"));
	}
	for (int i = 0; i < 5000; i++) {
		uint64_t address = ep_test_random(&seed) % 110000;
		uint64_t time = ep_test_random(&seed) % 510;
		const struct ep_jit_code *expected = NULL;
		ep_vec_for(code, &log.table.codes)
			if (code->time <= time && address - code->start < code->size)
				expected = code;
		ck_assert_ptr_eq(ep_jit_table_find(&log.table, address, time), expected);
	}
}

static void put(ep_buffer *dump, uint64_t value, size_t size, bool big_endian)
{
	for (size_t i = 0; i < size; i++)
		ep_buffer_u8(dump, (uint8_t)(value >> 8 * (big_endian ? size - 1 - i : i)));
}

static void put_record(ep_buffer *dump, bool big_endian, uint32_t type, const uint64_t *words,
		       size_t count, const char *name)
{
	size_t name_size = name ? strlen(name) + 1 : 0;
	put(dump, type, 4, big_endian);
	put(dump, 8 + 8 * count + name_size, 4, big_endian);
	for (size_t i = 0; i < count; i++)
		put(dump, words[i], 8, big_endian);
	ep_buffer_put(dump, name, name_size);
}

/* "first" is loaded at time 10, moves away at 20, and "second" takes its place at 30. */
static ep_buffer example_dump(bool big)
{
	ep_buffer dump = { 0 };
	static const uint32_t header[10] = { 0x4a695444, 1, 40 };
	for (size_t i = 0; i < EP_ARRAY_LEN(header); i++)
		put(&dump, header[i], 4, big);
	put_record(&dump, big, 0, (uint64_t[]){ 10, 0, 0x100, 0x100, 8, 7 }, 6, "first");
	put_record(&dump, big, 99, (uint64_t[]){ 15, 1, 2 }, 3, NULL);
	put_record(&dump, big, 1, (uint64_t[]){ 20, 0, 0x900, 0x100, 0x900, 8, 7 }, 7, NULL);
	put_record(&dump, big, 0, (uint64_t[]){ 30, 0, 0x100, 0x100, 8, 8 }, 6, "second");
	return dump;
}

EP_TEST(a_jitdump_is_read_in_either_byte_order_and_split_anywhere)
{
	for (int big_endian = 0; big_endian < 2; big_endian++) {
		EP_AUTO_BUFFER ep_buffer dump = example_dump(big_endian);
		for (size_t cut = 0; cut <= dump.count; cut++) {
			AUTO_LOG struct ep_jit_log log = { 0 };
			size_t used = ep_jitdump_parse(&log, (struct ep_bytes){ dump.items, cut });
			used += ep_jitdump_parse(
				&log, (struct ep_bytes){ dump.items + used, dump.count - used });
			ck_assert_uint_eq(used, dump.count);
			ck_assert_ptr_null(log.fault);
			ck_assert_str_eq(name_at(&log, 0x107, 29), "first");
			ck_assert_str_eq(name_at(&log, 0x107, 30), "second");
			ck_assert_str_eq(name_at(&log, 0x900, 20), "first");
			/* Before it was announced: only where nothing else ever was. */
			ck_assert_str_eq(name_at(&log, 0x900, 5), "first");
			ck_assert_str_eq(name_at(&log, 0x100, 5), "");
		}
	}
}

EP_TEST(a_damaged_jitdump_keeps_the_names_before_the_damage)
{
	EP_AUTO_BUFFER ep_buffer dump = example_dump(false);
	ep_vec_resize(&dump, dump.count + 100);
	AUTO_LOG struct ep_jit_log log = { 0 }, other = { 0 };
	ep_jitdump_parse(&log, (struct ep_bytes){ dump.items, dump.count });
	ck_assert(log.stopped);
	ck_assert_str_eq(name_at(&log, 0x100, 30), "second");

	ep_jitdump_parse(&other, (struct ep_bytes){ dump.items + 1, dump.count - 1 });
	ck_assert_str_eq(other.fault, "is not a jitdump file");
}

/* One function of V8's, with lines 3 and 4 in a file whose name is stored as given. */
static const struct ep_jit_line *v8_line(struct ep_jit_log *log, const char *file, size_t size)
{
	EP_AUTO_BUFFER ep_buffer dump = { 0 };
	static const uint32_t header[10] = { 0x4a695444, 1, 40, 0, 0xdeadbeef };
	for (size_t i = 0; i < EP_ARRAY_LEN(header); i++)
		put(&dump, header[i], 4, false);
	put(&dump, 2, 4, false);
	put(&dump, 32 + 2 * (16 + size), 4, false);
	static const uint64_t time_start_count[] = { 5, 0x100, 2 };
	for (size_t i = 0; i < EP_ARRAY_LEN(time_start_count); i++)
		put(&dump, time_start_count[i], 8, false);
	for (uint64_t i = 0; i < 2; i++) {
		put(&dump, 0x140 + 4 * i, 8, false);
		put(&dump, 3 + i, 8, false);
		ep_buffer_put(&dump, file, size);
	}
	put_record(&dump, false, 0, (uint64_t[]){ 10, 0, 0x100, 0x100, 8, 7 }, 6,
		   "JS:*heavy /a/long/path/to/shapes.js:2:15");
	ep_jitdump_parse(log, (struct ep_bytes){ dump.items, dump.count });
	return ep_jit_code_line(ep_jit_table_find(&log->table, 0x105, 20), 0x105);
}

EP_TEST(lines_outlive_a_file_name_that_v8_had_freed)
{
	static const char own[] = "\x10\xcd\1\0\0\0\0\0abcdefghshapes.js";
	static const char other[] = "\x10\xcd\1\0\0\0\0\0abcdefghothers.js";
	AUTO_LOG struct ep_jit_log repaired = { 0 }, unknown = { 0 };
	const struct ep_jit_line *line = v8_line(&repaired, own, sizeof(own));
	ck_assert_ptr_nonnull(line);
	ck_assert_uint_eq(line->line, 4);
	ck_assert_str_eq(line->file, "/a/long/path/to/shapes.js");
	ck_assert_ptr_null(v8_line(&unknown, other, sizeof(other)));
}
