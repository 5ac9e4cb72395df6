/* Leaves an interpreter's own native frames out of the stacks that have frames of its language, so
 * that their cost falls to those. */
#pragma once
#include "lib/profile/catalog.h"

/* Set `catalog`, and zero the rest. */
struct ep_folder {
	struct ep_catalog *catalog;
	ep_u32_vec folded;	    /* By node, as far as it has come. */
	EP_VEC(uint8_t) has_script; /* The same. */
	EP_VEC(uint8_t) is_own;	    /* By function. */
};

/* Folds every stack that the catalog has now, which adds nodes. */
void ep_folder_fold_all(struct ep_folder *folder);
void ep_folder_free(struct ep_folder *folder);

static inline uint32_t ep_folded(const struct ep_folder *folder, uint32_t node)
{
	return node < folder->folded.count && folder->has_script.items[node]
		       ? folder->folded.items[node]
		       : node;
}
