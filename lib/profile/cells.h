/* Finds a profile's contexts and cells, adding them if need be. */
#pragma once
#include "lib/profile/bundle.h"
#include "lib/profile/profile.h"

#define EP_RECENT_CONTEXTS 256
#define EP_WAITING_CELLS 32

/* Set `profile`, and zero the rest. */
struct ep_cell_index {
	struct ep_profile *profile;
	struct ep_pool context_numbers;
	uint32_t recent_contexts[EP_RECENT_CONTEXTS]; /* By hash; from 1. */
	/* Until the end, profile->cells is by node and has each node's first context, which is most
	 * often its only one. */
	EP_VEC(struct ep_cell) other_cells;
	struct ep_map other_places; /* By context and node; from 1. */
	/* Weights wait here while their cells are fetched from memory. */
	struct ep_cell waiting[EP_WAITING_CELLS];
	size_t arrivals;
};

/* Starts an index on a profile that has cells already. Contexts that have become equal are joined.
 */
void ep_cell_index_reopen(struct ep_cell_index *index, struct ep_profile *profile);
uint32_t ep_cell_index_context(struct ep_cell_index *index, const struct ep_context *context);
void ep_cell_index_add(struct ep_cell_index *index, uint32_t context, uint32_t node,
		       struct ep_weight weight);
/* contexts is by the bundle's pattern. */
void ep_cell_index_add_bundle(struct ep_cell_index *index, const struct ep_bundle *bundle,
			      const uint32_t *contexts);
/* Sums the cells into the profile's events, and frees the index. */
void ep_cell_index_finish(struct ep_cell_index *index);

/* Makes a profile of the cells that keep() accepts, told apart by only the first key_count keys. It
 * borrows the whole one's catalog and files, and is freed with ep_profile_part_free(). */
void ep_profile_part(struct ep_profile *part, const struct ep_profile *whole, size_t key_count,
		     bool (*keep)(const void *context, const struct ep_cell *cell),
		     const void *context);
