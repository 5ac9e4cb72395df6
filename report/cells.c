#include "report/cells.h"

uint32_t ep_cell_index_context(struct ep_cell_index *index, const struct ep_context *context)
{
	struct ep_profile *profile = index->profile;
	size_t count = profile->sort.count;
	uint64_t hash = context->event;
	for (size_t i = 0; i < count; i++)
		hash = hash * 31 + context->values[i];
	uint32_t *recent = &index->recent_contexts[hash % EP_RECENT_CONTEXTS];
	if (*recent) {
		const struct ep_context *guess = &profile->contexts.items[*recent - 1];
		uint64_t differences = guess->event ^ context->event;
		for (size_t i = 0; i < count; i++)
			differences |= guess->values[i] ^ context->values[i];
		if (!differences)
			return *recent - 1;
	}
	size_t size = offsetof(struct ep_context, values) + count * sizeof(uint64_t);
	*recent = ep_pool_add(&index->context_numbers, context, size);
	memcpy(ep_vec_at(&profile->contexts, *recent - 1), context, size);
	return *recent - 1;
}

static uint32_t new_cell(struct ep_profile *profile, uint32_t context, uint32_t node)
{
	ep_vec_push(&profile->cells, { context, node });
	return (uint32_t)profile->cells.count;
}

void ep_cell_index_add(struct ep_cell_index *index, uint32_t context, uint32_t node,
		       struct ep_weight weight)
{
	struct ep_profile *profile = index->profile;
	if (node >= index->first_cells.count)
		ep_vec_resize(&index->first_cells, profile->catalog.nodes.count);
	uint32_t *first = &index->first_cells.items[node];
	if (!*first)
		*first = new_cell(profile, context, node);
	uint64_t cell = *first;
	if (profile->cells.items[cell - 1].context != context) {
		uint64_t *other = ep_map_at(&index->other_cells, ep_map_key(context, node));
		cell = *other = *other ? *other : new_cell(profile, context, node);
	}
	ep_weight_add(&profile->cells.items[cell - 1].weight, weight);
}

void ep_cell_index_finish(struct ep_cell_index *index)
{
	struct ep_profile *profile = index->profile;
	const struct ep_catalog *catalog = &profile->catalog;
	ep_vec_for(cell, &profile->cells) {
		struct ep_profile_event *event =
			&profile->events.items[profile->contexts.items[cell->context].event];
		/* So that no sum of an event's cells can wrap. */
		cell->weight.period =
			EP_MIN(cell->weight.period, UINT64_MAX - event->weight.period);
		ep_weight_add(&event->weight, cell->weight);
		event->quality.stacks[catalog->nodes.items[cell->node].state] +=
			cell->weight.samples;
		if (!ep_frame_function(catalog, ep_node_frame(catalog, cell->node))->name)
			event->quality.unnamed += cell->weight.samples;
	}
	ep_pool_free(&index->context_numbers);
	ep_vec_free(&index->first_cells);
	ep_map_free(&index->other_cells);
}
