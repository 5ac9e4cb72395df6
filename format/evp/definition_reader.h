/* Reads definition blocks into a catalog, and translates a file's numbers into the catalog's. What
 * was never defined, because its block was lost, translates to the damaged entry. */
#pragma once
#include "format/evp/definitions.h"

/* Numbers that follow one another in the file and in the catalog. */
struct ep_number_range {
	uint64_t first; /* The generation in the high half. */
	uint32_t count;
	uint32_t target;
};

/* A frame as the file has it, whatever is done to the catalog afterwards. */
struct ep_loaded_frame {
	uint64_t address;
	uint32_t object;
};

/* Set `catalog`, and zero the rest. */
struct ep_definition_reader {
	struct ep_catalog *catalog;
	EP_VEC(struct ep_number_range) ranges[EP_TABLES];
	ep_u32_vec strings; /* The catalog's numbers; a range of strings points in here. */
	EP_VEC(struct ep_loaded_frame) frames;	       /* By the catalog's number. */
	EP_VEC(uint16_t) node_depths, location_depths; /* Likewise. */
	uint64_t undefined;			       /* How many references led nowhere. */
};

/* False if the payload is malformed; the entries before the fault are kept. */
bool ep_definition_reader_load(struct ep_definition_reader *reader, struct ep_cursor payload);
void ep_definition_reader_free(struct ep_definition_reader *reader);

uint32_t ep_definition_reader_search(struct ep_definition_reader *reader, enum ep_section table,
				     uint32_t generation, uint64_t number);

/* The catalog's number for one of the file's entries. A sound file has one range of nodes and one
 * of frames for each generation, and most files have one generation. */
static inline uint32_t ep_definition_reader_find(struct ep_definition_reader *reader,
						 enum ep_section table, uint32_t generation,
						 uint64_t number)
{
	if (table != EP_SECTION_STRINGS && reader->ranges[table].count && number <= UINT32_MAX) {
		const struct ep_number_range *last = ep_vec_last(&reader->ranges[table]);
		uint64_t offset = ep_map_key(generation, (uint32_t)number) - last->first;
		if (offset < last->count)
			return last->target + (uint32_t)offset;
	}
	return ep_definition_reader_search(reader, table, generation, number);
}

/* The last range of that generation, with `first` as a plain number. Empty if there is none. */
struct ep_number_range ep_definition_reader_last_range(const struct ep_definition_reader *reader,
						       enum ep_section table, uint32_t generation);
