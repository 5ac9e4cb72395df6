#include "lib/profile/stack_copy.h"

static uint32_t copy_string(struct ep_stack_copier *c, uint32_t string)
{
	return ep_pool_add_string(&c->to->strings, ep_catalog_string(c->from, string));
}

static uint32_t copy_object(struct ep_stack_copier *c, uint32_t number)
{
	uint32_t *copy = ep_vec_at(&c->objects, number);
	if (number && !*copy) {
		struct ep_dso_info info = ep_catalog_object_info(c->from, number);
		*copy = ep_catalog_add_object(c->to, &info);
	}
	return *copy;
}

static uint32_t copy_function(struct ep_stack_copier *c, uint32_t number)
{
	uint32_t *copy = ep_vec_at(&c->functions, number);
	if (number && !*copy) {
		const struct ep_function *f = &c->from->functions.items[number];
		*copy = ep_catalog_add_function(c->to, copy_object(c, f->object),
						copy_string(c, f->name), f->start, f->size);
		ep_vec_last(&c->to->functions)->parameters = copy_string(c, f->parameters);
	}
	return *copy;
}

/* It recurses no deeper than EP_MAX_INLINE_DEPTH. */
static uint32_t copy_location(struct ep_stack_copier *c, uint32_t number)
{
	if (number && !*ep_vec_at(&c->locations, number)) {
		const struct ep_location *at = &c->from->locations.items[number];
		struct ep_location copy = { copy_location(c, at->caller),
					    copy_string(c, at->function), copy_string(c, at->file),
					    at->line, copy_string(c, at->parameters) };
		c->locations.items[number] = (uint32_t)c->to->locations.count;
		ep_vec_push(&c->to->locations, copy);
	}
	return number ? c->locations.items[number] : 0;
}

static uint32_t copy_frame(struct ep_stack_copier *c, uint32_t number)
{
	uint32_t *copy = ep_vec_at(&c->frames, number);
	if (number && !*copy) {
		struct ep_frame frame = c->from->frames.items[number];
		frame.function = copy_function(c, frame.function);
		frame.location = copy_location(c, frame.location);
		*copy = (uint32_t)c->to->frames.count;
		ep_vec_push(&c->to->frames, frame);
	}
	return *copy;
}

uint32_t ep_copy_stack(struct ep_stack_copier *c, uint32_t node)
{
	const struct ep_node *nodes = c->from->nodes.items;
	for (; !ep_node_is_root(node) && !*ep_vec_at(&c->nodes, node); node = nodes[node].parent)
		ep_vec_push(&c->path, node);
	uint32_t copy = ep_node_is_root(node) ? node : c->nodes.items[node];
	while (c->path.count) {
		node = c->path.items[--c->path.count];
		copy = c->nodes.items[node] =
			ep_catalog_add_node(c->to, copy, copy_frame(c, nodes[node].frame));
	}
	return copy;
}

void ep_stack_copier_free(struct ep_stack_copier *c)
{
	ep_u32_vec *all[] = { &c->objects, &c->functions, &c->locations,
			      &c->frames,  &c->nodes,	  &c->path };
	for (size_t i = 0; i < EP_ARRAY_LEN(all); i++)
		ep_vec_free(all[i]);
}
