/* The entries of .eh_frame or .debug_frame. Each function has one, its FDE, with a program that
 * says how to find its caller. Stripping leaves .eh_frame, so it also tells where nameless
 * functions are.
 */
#pragma once
#include "lib/base/cursor.h"
#include "lib/symbol/elf/elf_file.h"

struct ep_frame_section {
	struct ep_bytes bytes; /* Borrowed; little-endian. */
	uint64_t address;      /* Where they are loaded. */
	uint8_t address_size;
	bool is_debug_frame;
};

/* An FDE, with what its CIE adds. */
struct ep_fde {
	struct ep_frame_section section;
	uint64_t start, size;
	struct ep_bytes initial_program, program;
	uint64_t code_alignment, data_alignment, return_column;
	uint8_t address_encoding;
	bool is_signal;
};

/* For a cursor inside one of its programs. */
uint64_t ep_fde_take_address(const struct ep_fde *fde, struct ep_cursor *c);

struct ep_fde_place {
	uint64_t start, offset;
};

/* Set the section, or open it from a file. Zero has no entries. */
struct ep_frame_table {
	struct ep_frame_section section;
	/* The linker's index in .eh_frame_hdr, and what its numbers count from. Without one, the
	 * first search makes its own. */
	struct ep_bytes sorted;
	uint64_t sorted_base;
	EP_VEC(struct ep_fde_place) places;
	bool has_places;
};

/* Both borrow the file's memory. The second is for a section in the format of .eh_frame. */
struct ep_frame_table ep_frame_table_of_file(const struct ep_elf *file);
struct ep_frame_table ep_frame_table_of_section(const struct ep_elf *file, const char *name);
/* False if no sound entry holds the address. */
bool ep_frame_table_find(struct ep_frame_table *table, uint64_t address, struct ep_fde *fde);
void ep_frame_table_free(struct ep_frame_table *table); /* Leaves it zero. */
