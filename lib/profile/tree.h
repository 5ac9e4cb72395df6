/* A profile's stacks as trees, one per context and state of stack, laid out in preorder. A subtree
 * is then a range of nodes, and its weight a difference of two running sums. */
#pragma once
#include "lib/profile/profile.h"

#define EP_NO_PARENT UINT32_MAX

struct ep_tree_node {
	uint32_t frame;	 /* In a root, its enum ep_stack_state. */
	uint32_t parent; /* EP_NO_PARENT in a root. */
	uint32_t end;	 /* The first node past its descendants. */
	uint32_t cells_before;
};

struct ep_tree {
	const struct ep_profile *profile;
	struct ep_tree_node *nodes; /* With one more, past the last. */
	uint32_t *context_starts;   /* Context c has the nodes from [c] up to [c + 1]. */
	struct ep_weight *sums;	    /* Of the first n cells. Over several events they may wrap. */
};

/* Borrows the profile. */
void ep_tree_build(struct ep_tree *tree, const struct ep_profile *profile);
void ep_tree_free(struct ep_tree *tree);

static inline struct ep_weight ep_tree_weigh(const struct ep_tree *tree, uint32_t from, uint32_t to)
{
	struct ep_weight before = tree->sums[tree->nodes[from].cells_before],
			 after = tree->sums[tree->nodes[to].cells_before];
	return (struct ep_weight){ after.samples - before.samples,
				   (int64_t)((uint64_t)after.period - (uint64_t)before.period),
				   after.blocks - before.blocks, after.variance - before.variance };
}

static inline bool ep_tree_has_self(const struct ep_tree *tree, uint32_t node)
{
	return tree->nodes[node + 1].cells_before != tree->nodes[node].cells_before;
}

static inline struct ep_weight ep_tree_self(const struct ep_tree *tree, uint32_t node)
{
	return ep_tree_weigh(tree, node, node + 1);
}

static inline struct ep_weight ep_tree_total(const struct ep_tree *tree, uint32_t node)
{
	return ep_tree_weigh(tree, node, tree->nodes[node].end);
}
