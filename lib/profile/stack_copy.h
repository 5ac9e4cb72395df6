/* Copies some stacks from one catalog to another, with only what they refer to. */
#pragma once
#include "lib/profile/catalog.h"

/* Set the first two, and zero the rest. */
struct ep_stack_copier {
	const struct ep_catalog *from;
	struct ep_catalog *to;
	/* The copies, by the originals' numbers; 0 until they are made. */
	ep_u32_vec objects, functions, locations, frames, nodes;
	ep_u32_vec path;
};

uint32_t ep_copy_stack(struct ep_stack_copier *copier, uint32_t node);
void ep_stack_copier_free(struct ep_stack_copier *copier);
