/* Which function of one version of a source file is which of another, where only their positions
 * tell namesakes apart. Edits move positions, and each side has only the functions that it sampled.
 */
#pragma once
#include "lib/base/vec.h"

struct ep_placed {
	uint32_t name;
	uint32_t identity;
	uint64_t position;
	uint32_t frames;   /* How many of its addresses were sampled. */
	bool is_anonymous; /* Then even a lone one is not known by its name. */
	bool is_in_doubt;  /* Set for one that was seen: a namesake would have matched as well. */
};

typedef EP_VEC(struct ep_placed) ep_placed_vec;

/* Gives each of `seen` the identity of its match among `known`, and leaves the others' 0. Each of
 * `known` that has no match moves as the function before it did. Reorders both. In
 * one build, nothing has moved. */
void ep_align(ep_placed_vec *known, ep_placed_vec *seen, bool is_same_build);
