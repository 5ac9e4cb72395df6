/* A profile's rows: one per event and combination of sort values. */
#pragma once
#include "lib/profile/tree.h"

struct ep_row {
	uint32_t context;
	uint32_t entry_values; /* In histogram->entry_values. */
	struct ep_weight self;
	struct ep_weight total; /* Of the stacks that hold it; recursion counts once. */
};

struct ep_span {
	uint32_t start, count;
};

struct ep_histogram {
	const struct ep_profile *profile;
	/* By event, then heaviest self first. The order does not depend on how the input was
	 * stored. */
	EP_VEC(struct ep_row) rows;
	ep_u32_vec event_starts; /* Event e has the rows from [e] up to [e + 1]. */
	struct ep_pool entry_values;
	/* For each frame in the tree: the entry values of its entries, innermost first. Inlined
	 * calls are entries only if a sort key needs lines. */
	struct ep_span *frame_spans;
	ep_u32_vec frame_values;
};

/* Borrows the profile. */
void ep_histogram_build(struct ep_histogram *histogram, const struct ep_profile *profile);
/* Of the keys of a stack entry, only those among the first key_count tell rows apart. */
void ep_histogram_of_tree(struct ep_histogram *histogram, const struct ep_tree *tree,
			  size_t key_count);
/* The row's value for the profile's sort key number `key`. */
uint64_t ep_row_value(const struct ep_histogram *histogram, const struct ep_row *row, size_t key);
void ep_histogram_free(struct ep_histogram *histogram);
