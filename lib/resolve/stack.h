/* Assembles a sample's stack from whatever it carries: its address, the kernel's callchain, a dump
 * to unwind, or last-branch records. */
#pragma once
#include "lib/resolve/frames.h"

/* The fields that a stack may come from, besides the address and the callchain. */
#define EP_BEYOND_CALLCHAIN \
	(PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER | PERF_SAMPLE_BRANCH_STACK)

struct ep_stack_builder {
	/* Set by the owner: */
	const struct ep_catalog *catalog;
	struct ep_frames *frames;     /* Already entered, for the sample's process. */
	struct ep_unwinder *unwinder; /* NULL for an architecture that cannot be unwound. */
	uint32_t max_callchain;
	/* Scratch: */
	ep_u32_vec list, merged, branch_frames;
	struct ep_unwound_frame *unwound;
	size_t unwound_count;
	struct ep_known_chain *known_chains;
	struct ep_recent_stack *recent_stacks;
	EP_VEC(uint8_t) starts_threads; /* By function; 0 until known. */
	EP_VEC(uint8_t) skips_callers;	/* By frame; likewise. */
};

/* Sets sample->stack and sample->branch_frames. deferred is the user part of the callchain, if that
 * came in a record of its own. */
void ep_stack_build(struct ep_stack_builder *builder, struct ep_sample *sample,
		    struct ep_words deferred);

/* Stands for a sample's address, callchain and mappings: 96 bits of their hash. */
struct ep_chain_key {
	uint64_t key;
	uint32_t check;
	struct ep_known_chain *place;
};

/* Most samples with none of EP_BEYOND_CALLCHAIN repeat an earlier one, and so need no lookups. The
 * others are queued, and then learnt in the same order. Each step begins to fetch what the next
 * needs, so it is best taken for many samples at once. */
struct ep_chain_key ep_stack_key(struct ep_stack_builder *builder, const struct ep_sample *sample);
uint32_t ep_stack_recall(const struct ep_chain_key *key); /* Or 0. */
void ep_stack_queue(struct ep_stack_builder *builder, const struct ep_sample *sample,
		    struct ep_chain_key *key);
uint32_t ep_stack_learn(struct ep_stack_builder *builder, const struct ep_chain_key *key);

/* Whether the callchain ends in a promise of such a record, and its cookie. */
bool ep_stack_is_deferred(const struct ep_sample *sample, uint64_t *cookie);
/* Frees the scratch, and leaves it usable. */
void ep_stack_builder_free(struct ep_stack_builder *builder);
