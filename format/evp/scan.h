/* Finds a file's blocks by their headers, past any damage. */
#pragma once
#include "format/evp/block.h"
#include "lib/profile/recording.h"

typedef EP_VEC(struct ep_block) ep_block_vec;

bool ep_evp_recognizes(struct ep_bytes start);

/* Lists the blocks whose header is sound and whose payload is all there, and notes in the recording
 * what lies between them. Fails for a newer version, an unknown required block or a claim past a
 * limit. */
int ep_evp_scan(const struct ep_input *input, ep_block_vec *blocks, struct ep_recording *recording,
		struct ep_error *err);

static inline bool ep_block_holds_samples(const struct ep_block *block)
{
	return ep_block_is_packed(block) || block->type == EP_BLOCK_VERBATIM;
}
