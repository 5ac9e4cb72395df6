/* Rules from the table that the Go runtime walks its own stacks with. Unlike Go's .debug_frame it
 * survives stripping, needs no unpacking, and says which functions switch stacks. */
#pragma once
#include <libelf.h>

#include "lib/unwind/arch.h"

/* Borrows from the Elf. Zero is a table without functions. */
struct ep_go_table {
	uint64_t text, function_count;
	struct ep_bytes functions, names, programs;
	size_t flags_offset;
	unsigned pc_unit;
};

/* Empty unless the file was made by Go 1.18 or later. */
struct ep_go_table ep_go_table_open(Elf *elf);
bool ep_go_rule(const struct ep_arch *arch, const struct ep_go_table *table, uint64_t address,
		bool is_return, struct ep_rule *rule);
