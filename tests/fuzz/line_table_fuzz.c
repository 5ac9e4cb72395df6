#include "lib/symbol/dwarf/line_table.h"
#include "tests/fuzz/fuzz.h"

static void check_span(void *context, const struct ep_line_span *span)
{
	ep_fuzz_require(span->start < span->end);
}

/* A byte for the byte order, and then what stands for all three sections. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct ep_cursor c = ep_cursor_over(data, size);
	bool big_endian = ep_cursor_u8(&c) & 1;
	struct ep_bytes bytes = ep_cursor_bytes(&c, c.left);
	EP_CLEANUP(ep_line_table_free) struct ep_line_table table = { 0 };
	ep_line_table_open(&table, &(struct ep_line_sections){ bytes, bytes, bytes, big_endian }, 0,
			   "");
	ep_line_table_run(&table, check_span, NULL);
	ep_fuzz_require(table.files.count <= size);
	ep_vec_for(file, &table.files)
		ep_fuzz_require((!file->name || strlen(file->name) < size) &&
				(!file->directory || strlen(file->directory) < size));
	return 0;
}
