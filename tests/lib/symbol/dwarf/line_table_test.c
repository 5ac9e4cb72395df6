#include "lib/symbol/dwarf/line_table.h"

#include "lib/base/buffer.h"
#include "tests/support/unit.h"

/* Version 3, big-endian, with instructions of 4 bytes: what no compiler here writes. */
static const uint8_t unit[] =
	"\0\0\0\x53\0\3\0\0\0\x1d"	     /* Its size, the version, the header's size. */
	"\4\1\xfb\x0e\x0a\0\1\1\1\1\0\0\0\1" /* 9 standard opcodes. */
	"src\0\0"
	"a.c\0\1\0\0\0\0\0"		     /* With 2 bytes to spare. */
	"\0\5\2\0\0\0\0\1\2\x7f\1\2\1\0\1\1" /* A sequence that the linker discarded. */
	"\0\5\2\0\0\x10\0"		     /* At 0x1000, */
	"\3\xe3\0\1"			     /* line 100, */
	"\3\x76\1"			     /* and at once line 90. */
	"\x2c"				     /* 2 instructions on, the next line. */
	"\5\7\x08\4\2\3\1\1"		     /* 17 instructions on, line 92 of file 2. */
	"\x09\1\0\0\1\1"		     /* It ends 256 bytes on. */
	"\6\6\6";

static void show(void *text, const struct ep_line_span *span)
{
	ep_buffer_printf(text, "%x-%x %u:%u; ", (unsigned)span->start, (unsigned)span->end,
			 (unsigned)span->file, span->line);
}

static bool open_first(struct ep_line_table *table, size_t size)
{
	return ep_line_table_open(table,
				  &(struct ep_line_sections){ { unit, size }, .big_endian = true },
				  0, "/here");
}

EP_TEST(rows_cover_the_code_up_to_the_next)
{
	EP_CLEANUP(ep_line_table_free) struct ep_line_table table = { 0 };
	EP_AUTO_BUFFER ep_buffer text = { 0 };
	ck_assert(open_first(&table, sizeof(unit) - 1));
	ck_assert(ep_line_table_run(&table, show, &text));
	ck_assert_str_eq(ep_buffer_string(&text),
			 "1000-1008 1:90; 1008-104c 1:91; 104c-114c 2:92; ");
	ck_assert_uint_eq(table.files.count, 2);
	ck_assert_str_eq(table.files.items[1].name, "a.c");
	ck_assert_str_eq(table.files.items[1].directory, "src");
}

EP_TEST(a_table_that_is_cut_is_refused)
{
	EP_CLEANUP(ep_line_table_free) struct ep_line_table table = { 0 };
	for (size_t size = 0; size < sizeof(unit) - 1; size++) {
		ck_assert(!open_first(&table, size));
		ck_assert_uint_eq(table.files.count, 0);
	}
}
