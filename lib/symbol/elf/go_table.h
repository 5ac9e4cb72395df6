/* .gopclntab, the Go runtime's own list of its functions, which survives stripping. */
#pragma once
#include <libelf.h>

#include "lib/base/cursor.h"

enum ep_go_function_flag {
	EP_GO_TOP_FRAME = 1 << 0,
	EP_GO_WRITES_SP = 1 << 1,
};

struct ep_go_function {
	uint64_t start, end;
	const char *name;
	struct ep_cursor sp_program;
	uint8_t flags;
};

/* Borrows from the Elf. Zero is a table without functions. */
struct ep_go_table {
	uint64_t text, function_count;
	struct ep_bytes functions, names, programs;
	size_t flags_offset;
	unsigned pc_unit;
};

/* Empty unless the file was made by Go 1.18 or later. */
struct ep_go_table ep_go_table_open(Elf *elf);
bool ep_go_table_find(const struct ep_go_table *table, uint64_t address,
		      struct ep_go_function *out);
