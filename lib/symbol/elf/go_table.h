/* .gopclntab, the Go runtime's own list of its functions, which survives stripping. */
#pragma once
#include <libelf.h>

#include "lib/base/cursor.h"
#include "lib/symbol/symbol.h"

enum ep_go_function_flag {
	EP_GO_TOP_FRAME = 1 << 0,
	EP_GO_WRITES_SP = 1 << 1,
};

struct ep_go_function {
	uint64_t start, end;
	const char *name;
	struct ep_cursor sp_program;
	struct ep_bytes record;
	uint8_t flags;
};

/* Borrows from the Elf. Zero is a table without functions. */
struct ep_go_table {
	uint64_t text, function_count;
	uint64_t address; /* Its own. */
	struct ep_bytes functions, names, programs, units, files;
	size_t flags_offset;
	unsigned pc_unit;
};

/* Empty unless the file was made by Go 1.18 or later. */
struct ep_go_table ep_go_table_open(Elf *elf);
bool ep_go_table_find(const struct ep_go_table *table, uint64_t address,
		      struct ep_go_function *out);
/* Runs one of a function's programs, which list the changes to a value through its code. Returns
 * the value at the address, or -1. */
int32_t ep_go_value_at(const struct ep_go_table *table, const struct ep_go_function *function,
		       struct ep_cursor program, uint64_t address);
/* As ep_dso_lines(). */
void ep_go_lines(Elf *elf, const uint64_t *addresses, size_t count, ep_lines_callback *callback,
		 void *context);
