/* Reads a unit's line table (DWARF 2 to 5) in one pass. libdw would store and sort every row, which
 * takes many times as long, and only a few rows are wanted. */
#pragma once
#include "lib/base/cursor.h"
#include "lib/base/vec.h"

struct ep_line_sections {
	struct ep_bytes line, line_str, str;
	bool big_endian;
};

/* Both point into the sections. */
struct ep_line_file {
	const char *name;      /* NULL if it is unknown. */
	const char *directory; /* NULL if it is unknown. */
};

/* Zero is empty. */
struct ep_line_table {
	EP_VEC(struct ep_line_file) directories, files; /* By their numbers in the DWARF. */
	struct ep_bytes program;
	struct ep_bytes operand_counts; /* Of the standard opcodes, from 1. */
	uint8_t instruction_size, line_range, opcode_base;
	int8_t line_base;
	bool big_endian;
};

/* The code of one row. */
struct ep_line_span {
	uint64_t start, end;
	uint64_t file;
	uint32_t line;
};

/* Reads the header at that offset of .debug_line. False if it is damaged; the table is then empty.
 */
bool ep_line_table_open(struct ep_line_table *table, const struct ep_line_sections *sections,
			uint64_t offset, const char *unit_directory);
/* Calls back for each row that has code. False if the table is damaged. */
bool ep_line_table_run(const struct ep_line_table *table,
		       void (*callback)(void *context, const struct ep_line_span *span),
		       void *context);
void ep_line_table_free(struct ep_line_table *table);
