/* A treap by start address, whose nodes are counted and copied on write. */
#include "lib/resolve/space.h"

#include "lib/base/alloc.h"

struct ep_space_node {
	struct ep_mapping mapping;
	struct ep_space_node *lower, *higher;
	uint32_t priority;
	uint32_t users;
};

struct ep_origin *ep_origin_new(const struct ep_record *record)
{
	struct ep_origin *origin = ep_alloc(sizeof(*origin) + record->size);
	*origin = (struct ep_origin){ *record };
	origin->record.data = memcpy(origin->bytes, record->data, record->size);
	return origin;
}

static void share_mapping(const struct ep_mapping *mapping)
{
	ep_dso_ref(mapping->dso);
	if (mapping->origin)
		mapping->origin->users++;
}

static void release_mapping(const struct ep_mapping *mapping)
{
	ep_dso_unref(mapping->dso);
	if (mapping->origin && !--mapping->origin->users)
		free(mapping->origin);
}

static struct ep_space_node *share(struct ep_space_node *node)
{
	if (node)
		node->users++;
	return node;
}

static void release(struct ep_space_node *node)
{
	if (!node || --node->users)
		return;
	release(node->lower);
	release(node->higher);
	release_mapping(&node->mapping);
	free(node);
}

/* Gives up one reference to the node, and returns a copy that may be changed, or the node if
 * nothing else uses it. */
static struct ep_space_node *own(struct ep_space_node *node)
{
	if (node->users == 1)
		return node;
	node->users--;
	struct ep_space_node *copy = ep_memdup(node, sizeof(*node));
	copy->users = 1;
	share(copy->lower);
	share(copy->higher);
	share_mapping(&copy->mapping);
	return copy;
}

static void split(struct ep_space_node *node, uint64_t at, struct ep_space_node **below,
		  struct ep_space_node **rest)
{
	while (node) {
		node = own(node);
		if (node->mapping.start < at) {
			*below = node;
			below = &node->higher;
			node = node->higher;
		} else {
			*rest = node;
			rest = &node->lower;
			node = node->lower;
		}
	}
	*below = *rest = NULL;
}

static struct ep_space_node *join(struct ep_space_node *low, struct ep_space_node *high)
{
	if (!low || !high)
		return low ? low : high;
	if (low->priority > high->priority) {
		low = own(low);
		low->higher = join(low->higher, high);
		return low;
	}
	high = own(high);
	high->lower = join(low, high->lower);
	return high;
}

static struct ep_space_node *append(struct ep_space_node *tree, struct ep_mapping mapping)
{
	if (mapping.start >= mapping.end)
		return tree;
	struct ep_space_node *node = ep_new(struct ep_space_node);
	/* The node's randomised address keeps any input from unbalancing the tree. */
	uint64_t noise = (mapping.start ^ (uintptr_t)node) * 0x9e3779b97f4a7c15u;
	node->priority = (uint32_t)((noise ^ noise >> 32) * 0x9e3779b97f4a7c15u >> 32);
	node->mapping = mapping;
	node->users = 1;
	share_mapping(&mapping);
	return join(tree, node);
}

void ep_space_map(struct ep_space *space, struct ep_mapping mapping)
{
	if (mapping.start >= mapping.end) {
		free(mapping.origin);
		return;
	}
	/* What is left of the mappings that it cuts into, at either end. */
	const struct ep_mapping *first = ep_space_find(space, mapping.start);
	const struct ep_mapping *last = ep_space_find(space, mapping.end - 1);
	struct ep_mapping head = first ? *first : mapping, tail = last ? *last : mapping;
	head.end = mapping.start;
	tail.offset += mapping.end - tail.start;
	tail.start = mapping.end;

	struct ep_space_node *below, *covered, *above;
	split(space->root, head.start, &below, &covered);
	split(covered, mapping.end, &covered, &above);
	space->root = join(append(append(append(below, head), mapping), tail), above);
	release(covered);
}

const struct ep_mapping *ep_space_find(const struct ep_space *space, uint64_t address)
{
	const struct ep_space_node *node = space->root;
	while (node && (address < node->mapping.start || address >= node->mapping.end))
		node = address < node->mapping.start ? node->lower : node->higher;
	return node ? &node->mapping : NULL;
}

const struct ep_mapping *ep_space_next(const struct ep_space *space, uint64_t address)
{
	const struct ep_mapping *next = NULL;
	for (const struct ep_space_node *node = space->root; node;) {
		if (node->mapping.end > address)
			next = &node->mapping;
		node = node->mapping.end > address ? node->lower : node->higher;
	}
	return next;
}

struct ep_space ep_space_copy(const struct ep_space *space)
{
	return (struct ep_space){ share(space->root), space->version };
}

void ep_space_free(struct ep_space *space)
{
	release(space->root);
	*space = (struct ep_space){ 0 };
}
