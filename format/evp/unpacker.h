/* Reads a block of packed samples, one sample or record at a time, or in bundles. */
#pragma once
#include "format/evp/block.h"
#include "format/evp/columns.h"
#include "format/evp/definition_reader.h"
#include "format/reader.h"

struct ep_unpacked_context {
	uint64_t parts[EP_CONTEXT_PARTS];
	const struct ep_evsel *evsel; /* NULL if the ID is no event's. */
	uint32_t comm;
};

/* Set the first four, and zero the rest. */
struct ep_unpacker {
	struct ep_definition_reader *definitions;
	const struct ep_evlist *evlist;
	uint64_t unused_fields;
	bool may_bundle;

	bool has_sums, malformed, has_unknown_events;
	uint64_t of_unknown_events; /* Samples of no event, over all blocks. */
	uint32_t generation;
	uint64_t samples_left, samples_until_record;
	struct ep_cursor columns[EP_COLUMNS];
	EP_VEC(struct ep_unpacked_context) contexts;
	ep_lanes lanes;
	struct ep_map biases;
	uint64_t highest_node, highest_frame;
	ep_u64_vec branches;
	ep_u32_vec branch_frames;
	struct ep_sample sample;
	uint32_t context; /* That sample's, from 0. */
	struct ep_bundle bundle;
};

/* Borrows the payload until its last item has been used. */
void ep_unpacker_start(struct ep_unpacker *unpacker, struct ep_cursor payload,
		       const struct ep_block *block);
/* Sets the item's kind and what it holds. False at the block's end, or once `malformed`. */
bool ep_unpacker_next(struct ep_unpacker *unpacker, struct ep_item *item);
void ep_unpacker_free(struct ep_unpacker *unpacker);
