/* Built in passes over arrays, never by following links: a large tree fits no cache. */
#include "lib/profile/tree.h"

#define AHEAD 32 /* How many steps early a pass asks for what it will need. */

struct unplaced_node {
	uint32_t frame, parent;
	uint32_t size; /* Of its subtree; then, once placed, where its next child goes. */
	uint32_t cell; /* From 1; 0 if no stack ends here. */
};

struct builder {
	const struct ep_node *stacks;
	EP_VEC(struct unplaced_node) unplaced; /* Parents before children. */
	uint32_t *places;		       /* By the catalog's node; from 1. */
	uint32_t context_start;		       /* Places up to this are of earlier contexts. */
	ep_u32_vec path;
};

static uint32_t add_stack(struct builder *n, uint32_t node)
{
	uint32_t parent = EP_NO_PARENT;
	for (;; node = n->stacks[node].parent) {
		if (n->places[node] > n->context_start) {
			parent = n->places[node] - 1;
			break;
		}
		ep_vec_push(&n->path, node);
		if (ep_node_is_root(node))
			break;
	}
	if (n->unplaced.count + n->path.count >= EP_NO_PARENT)
		ep_out_of_memory();
	while (n->path.count) {
		node = n->path.items[--n->path.count];
		ep_vec_push(&n->unplaced,
			    { ep_node_is_root(node) ? node : n->stacks[node].frame, parent, 1 });
		n->places[node] = (uint32_t)n->unplaced.count;
		parent = n->places[node] - 1;
	}
	return parent;
}

static void add_stacks(struct ep_tree *tree, struct builder *n)
{
	const struct ep_profile *profile = tree->profile;
	const struct ep_cell *cells = profile->cells.items;
	/* Chains the cells of each context, in their order; from 1. */
	EP_AUTO_FREE uint32_t *first = ep_alloc_zeroed(profile->contexts.count, sizeof(*first));
	EP_AUTO_FREE uint32_t *next = ep_alloc_zeroed(profile->cells.count, sizeof(*next));
	for (uint32_t i = (uint32_t)profile->cells.count; i--;) {
		next[i] = first[cells[i].context];
		first[cells[i].context] = i + 1;
	}
	for (size_t context = 0; context < profile->contexts.count; context++) {
		for (uint32_t cell = first[context]; cell; cell = next[cell - 1]) {
			if (cell + AHEAD <= profile->cells.count)
				ep_prefetch(
					&n->places[n->stacks[cells[cell + AHEAD - 1].node].parent]);
			uint32_t leaf = add_stack(n, cells[cell - 1].node);
			n->unplaced.items[leaf].cell = cell;
		}
		n->context_start = tree->context_starts[context + 1] = (uint32_t)n->unplaced.count;
	}
}

/* Where to prefetch: anywhere harmless if there is no such child, or no parent. */
static const void *parent_of(const struct unplaced_node *unplaced, uint32_t count, size_t child)
{
	uint32_t parent = child < count ? unplaced[child].parent : EP_NO_PARENT;
	return &unplaced[parent == EP_NO_PARENT ? 0 : parent];
}

static void lay_out(struct ep_tree *tree, struct unplaced_node *unplaced, uint32_t count)
{
	for (uint32_t i = count; i--;) {
		ep_prefetch(parent_of(unplaced, count, (size_t)i - AHEAD));
		if (unplaced[i].parent != EP_NO_PARENT)
			unplaced[unplaced[i].parent].size += unplaced[i].size;
	}
	uint32_t next_root = 0;
	for (struct unplaced_node *s = unplaced; s < unplaced + count; s++) {
		ep_prefetch(parent_of(unplaced, count, (size_t)(s - unplaced) + AHEAD));
		struct unplaced_node *parent =
			s->parent == EP_NO_PARENT ? NULL : &unplaced[s->parent];
		uint32_t *next = parent ? &parent->size : &next_root, place = *next;
		*next += s->size;
		tree->nodes[place] =
			(struct ep_tree_node){ s->frame, parent ? parent->parent : EP_NO_PARENT,
					       *next, s->cell };
		s->size = place + 1;
		s->parent = place; /* For its children to find. */
	}
}

static void sum_cells(struct ep_tree *tree, uint32_t count)
{
	const struct ep_cell *cells = tree->profile->cells.items;
	struct ep_weight *sum = tree->sums;
	for (struct ep_tree_node *node = tree->nodes; node <= tree->nodes + count; node++) {
		if (tree->nodes + count - node >= AHEAD && node[AHEAD].cells_before)
			ep_prefetch(&cells[node[AHEAD].cells_before - 1].weight);
		uint32_t cell = node->cells_before;
		node->cells_before = (uint32_t)(sum - tree->sums);
		if (!cell)
			continue;
		struct ep_weight weight = cells[cell - 1].weight;
		sum[1] = (struct ep_weight){
			sum->samples + weight.samples,
			(int64_t)((uint64_t)sum->period + (uint64_t)weight.period),
			sum->blocks + weight.blocks, sum->variance + weight.variance
		};
		sum++;
	}
}

void ep_tree_build(struct ep_tree *tree, const struct ep_profile *profile)
{
	*tree = (struct ep_tree){ profile };
	tree->context_starts = ep_alloc_zeroed(profile->contexts.count + 1, sizeof(uint32_t));
	struct builder builder = { profile->catalog.nodes.items };
	builder.places = ep_alloc_zeroed(profile->catalog.nodes.count, sizeof(uint32_t));
	ep_vec_reserve(&builder.unplaced, profile->catalog.nodes.count);
	add_stacks(tree, &builder);
	free(builder.places);
	ep_vec_free(&builder.path);

	uint32_t count = (uint32_t)builder.unplaced.count;
	tree->nodes = ep_alloc_zeroed(count + 1, sizeof(*tree->nodes));
	lay_out(tree, builder.unplaced.items, count);
	ep_vec_free(&builder.unplaced);
	tree->sums = ep_alloc_zeroed(profile->cells.count + 1, sizeof(*tree->sums));
	sum_cells(tree, count);
}

void ep_tree_free(struct ep_tree *tree)
{
	free(tree->nodes);
	free(tree->context_starts);
	free(tree->sums);
	*tree = (struct ep_tree){ 0 };
}
