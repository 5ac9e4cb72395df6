/* Turns samples on their side: a column per field, each coded so that zstd finds little left. */
#pragma once
#include "format/evp/columns.h"
#include "format/evp/definition_writer.h"

/* Set `definitions`, and zero the rest. */
struct ep_packer {
	struct ep_definition_writer *definitions;
	size_t samples, samples_before_record;
	size_t variable_bytes; /* Of the columns whose entries have no bound. */
	uint64_t first_time, last_time, first_start;
	ep_buffer columns[EP_COLUMNS];
	struct ep_pool contexts;
	uint64_t last_context[EP_CONTEXT_PARTS];
	struct ep_map lane_numbers; /* By ID; from 1. */
	ep_lanes lanes;
	struct ep_map biases; /* By pid and object. */
	uint64_t highest_node, highest_frame;
};

void ep_packer_add_sample(struct ep_packer *packer, const struct ep_sample *sample);
void ep_packer_add_record(struct ep_packer *packer, const struct ep_record *record);

static inline bool ep_packer_is_full(const struct ep_packer *packer)
{
	return packer->samples == EP_MAX_BLOCK_SAMPLES ||
	       packer->variable_bytes >= EP_FULL_BLOCK_SIZE;
}

/* Writes the definitions that are owed and then the block, if it holds anything. */
int ep_packer_flush(struct ep_packer *packer, struct ep_error *err);
void ep_packer_free(struct ep_packer *packer); /* Leaves it empty and usable. */
