/* Adds one profile to another. What they have in common is stored once, so any number of profiles
 * costs the memory of their distinct stacks. The sum does not depend on the order. */
#pragma once
#include "lib/profile/cells.h"

/* Numbers for the entries of one table, by their contents. */
struct ep_table_index {
	struct ep_pool keys;
	ep_u32_vec entries; /* By key. */
};

/* Set `sum`, whose catalog is zero, or to merge only catalogs `catalog`. Zero the rest. */
struct ep_merger {
	struct ep_profile *sum;
	struct ep_catalog *catalog;
	bool is_indexed; /* Not before the second profile: a lone one needs no index. */
	struct ep_table_index objects, functions, locations, frames, attachments, events;
	ep_u32_vec node_slots; /* A hash table of the sum's nodes; 0 is free. */
	struct ep_cell_index cells;
};

/* Takes the profile over. It must have the sort keys of the others. */
void ep_merger_add(struct ep_merger *merger, struct ep_profile *more);

/* The sum's number for each frame and node of another catalog. Zero is empty. */
struct ep_catalog_numbers {
	ep_u32_vec frames, nodes;
};

/* Adds only a catalog, to one that has been started. Replaces *numbers. */
void ep_merger_add_catalog(struct ep_merger *merger, const struct ep_catalog *catalog,
			   struct ep_catalog_numbers *numbers);
void ep_catalog_numbers_free(struct ep_catalog_numbers *numbers);

/* Completes the sum, and frees the merger. */
void ep_merger_finish(struct ep_merger *merger);
