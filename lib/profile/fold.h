/* Leaves an interpreter's own native frames out of the stacks that have frames of its language, so
 * that their cost falls to those. */
#pragma once
#include "lib/profile/catalog.h"

/* Set `catalog`, and zero the rest. */
struct ep_frame_folding {
	struct ep_catalog *catalog;
	ep_u32_vec folded;		  /* By node, as far as it has come. */
	EP_VEC(uint8_t) has_interp_frame; /* The same. */
	EP_VEC(uint8_t) is_own;		  /* By function. */
};

/* Folds every stack that the catalog has now, which adds nodes. */
void ep_frame_folding_fold_all(struct ep_frame_folding *folding);
void ep_frame_folding_free(struct ep_frame_folding *folding);

static inline uint32_t ep_folded(const struct ep_frame_folding *folding, uint32_t node)
{
	return node < folding->folded.count && folding->has_interp_frame.items[node]
		       ? folding->folded.items[node]
		       : node;
}
