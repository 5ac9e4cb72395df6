/* What the writer and the reader of definition blocks agree on. */
#pragma once
#include "lib/base/buffer.h"
#include "lib/base/cursor.h"
#include "lib/profile/catalog.h"

#define EP_MAX_STRING_SIZE (64 * EP_KIB) /* Longer ones are cut. */
#define EP_MAX_NODE_DEPTH 32768
#define EP_MAX_SECTION_COLUMNS 8

/* Of functions and locations. Those at the end that would hold only zeros are left out. */
enum ep_optional_column {
	EP_PARAMETERS_COLUMN = 4,
	EP_LINKAGE_NAME_COLUMN,
	EP_UNIT_COLUMN,
	EP_FOLDED_COLUMN,
	EP_FUNCTION_LINE_COLUMN = 5,
};

/* Stored in files: never renumber. The first six define the entries of a table. */
enum ep_section {
	EP_SECTION_STRINGS = 1,
	EP_SECTION_OBJECTS,
	EP_SECTION_FUNCTIONS,
	EP_SECTION_FRAMES,
	EP_SECTION_NODES,
	EP_SECTION_LOCATIONS,
	EP_SECTION_LINES,
	EP_SECTION_RENAMES,
	EP_SECTION_OBJECT_UPDATES,
	EP_SECTION_ATTACHMENTS,
};

#define EP_TABLES (EP_SECTION_LOCATIONS + 1)

/* Numbers below this mean the same in every file and in the catalog. */
static inline uint32_t ep_first_number(enum ep_section table)
{
	return table == EP_SECTION_NODES ? EP_DAMAGED_NODE + 1 : 1;
}

/* Entries are numbered by first use, so a reference is often just past the highest so far. Those
 * are coded by their distance, and all others as they are, which lets zstd see them repeat. */
static inline void ep_put_reference(ep_buffer *out, uint64_t *highest, uint32_t number)
{
	if (number <= *highest) {
		ep_buffer_varint(out, (uint64_t)number << 1);
		return;
	}
	ep_buffer_varint(out, (number - *highest - 1) << 1 | 1);
	*highest = number;
}

static inline uint64_t ep_follow_reference(uint64_t code, uint64_t *highest)
{
	uint64_t if_new = 0 - (code & 1);
	uint64_t number = (code >> 1) + ((*highest + 1) & if_new);
	*highest += (number - *highest) & if_new;
	return number;
}

static inline uint64_t ep_take_reference(struct ep_cursor *c, uint64_t *highest)
{
	return ep_follow_reference(ep_cursor_branchless_varint(c), highest);
}

/* The kind of attachment for a later piece of a source file. An older reader skips it. */
#define EP_ATTACHED_MORE_SOURCE 2
