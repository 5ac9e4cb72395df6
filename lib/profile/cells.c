#include "lib/profile/cells.h"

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

static struct ep_cell *other_cell(struct ep_cell_index *index, uint32_t context, uint32_t node)
{
	uint64_t *place = ep_map_at(&index->other_places, ep_map_key(context, node));
	if (!*place) {
		ep_vec_push(&index->other_cells, { context, node });
		*place = index->other_cells.count;
	}
	return &index->other_cells.items[*place - 1];
}

static inline void add_to_cell(struct ep_cell_index *index, struct ep_cell more)
{
	struct ep_cell *cell = &index->profile->cells.items[more.node];
	cell->context = ep_has_weight(cell->weight) ? cell->context : more.context;
	if (cell->context != more.context)
		cell = other_cell(index, more.context, more.node);
	ep_weight_add(&cell->weight, more.weight);
}

void ep_cell_index_add(struct ep_cell_index *index, uint32_t context, uint32_t node,
		       struct ep_weight weight)
{
	struct ep_profile *profile = index->profile;
	if (node >= profile->cells.count)
		ep_vec_resize(&profile->cells, profile->catalog.nodes.count);
	ep_prefetch(&profile->cells.items[node]);
	ep_prefetch(&profile->cells.items[node].weight.period);
	struct ep_cell *oldest = &index->waiting[index->arrivals++ % EP_WAITING_CELLS];
	if (ep_has_weight(oldest->weight))
		add_to_cell(index, *oldest);
	*oldest = (struct ep_cell){ context, node, weight };
}

void ep_cell_index_add_bundle(struct ep_cell_index *index, const struct ep_bundle *bundle,
			      const uint32_t *contexts)
{
	struct ep_profile *profile = index->profile;
	ep_vec_resize(&profile->cells, profile->catalog.nodes.count);
	const struct ep_cell *cells = profile->cells.items;
	const struct ep_bundled *samples = bundle->samples.items;
	for (size_t i = 0, count = bundle->samples.count; i < count; i++) {
		uint32_t coming = samples[EP_MIN(i + EP_WAITING_CELLS, count - 1)].stack;
		ep_prefetch(&cells[coming]);
		ep_prefetch(&cells[coming].weight.period);
		add_to_cell(index, (struct ep_cell){ contexts[samples[i].pattern],
						     samples[i].stack,
						     { 1, samples[i].period } });
	}
}

void ep_cell_index_reopen(struct ep_cell_index *index, struct ep_profile *profile)
{
	struct ep_profile old = *profile;
	*index = (struct ep_cell_index){ profile };
	profile->contexts = (typeof(old.contexts)){ 0 };
	profile->cells = (typeof(old.cells)){ 0 };
	ep_vec_for(context, &old.contexts)
		ep_cell_index_context(index, context);
	ep_vec_for(cell, &old.cells)
		ep_cell_index_add(index,
				  ep_cell_index_context(index, &old.contexts.items[cell->context]),
				  cell->node, cell->weight);
	ep_vec_free(&old.contexts);
	ep_vec_free(&old.cells);
}

static void gather_cells(struct ep_cell_index *index)
{
	struct ep_profile *profile = index->profile;
	for (size_t i = 0; i < EP_MIN(index->arrivals, EP_WAITING_CELLS); i++)
		add_to_cell(index, index->waiting[i]);
	size_t kept = 0;
	for (size_t node = 0; node < profile->cells.count; node++) {
		struct ep_cell cell = profile->cells.items[node];
		cell.node = (uint32_t)node;
		profile->cells.items[kept] = cell;
		kept += ep_has_weight(cell.weight);
	}
	profile->cells.count = kept;
	ep_vec_for(cell, &index->other_cells)
		ep_vec_push(&profile->cells, *cell);
}

void ep_cell_index_finish(struct ep_cell_index *index)
{
	struct ep_profile *profile = index->profile;
	const struct ep_catalog *catalog = &profile->catalog;
	gather_cells(index);
	ep_vec_for(event, &profile->events) {
		struct ep_quality whole = event->quality;
		*event = (struct ep_profile_event){ event->evsel,
						    .filtered_out = event->filtered_out,
						    .has_changes = event->has_changes,
						    .is_preferred = event->is_preferred };
		ep_quality_add_losses(&event->quality, &whole);
	}
	ep_vec_for(cell, &profile->cells) {
		struct ep_profile_event *event =
			&profile->events.items[profile->contexts.items[cell->context].event];
		/* So that no sum of an event's cells can wrap. */
		struct ep_weight size = {
			EP_MIN(cell->weight.samples, INT64_MAX - event->whole.samples),
			(int64_t)EP_MIN(ep_magnitude(cell->weight.period),
					(uint64_t)(INT64_MAX - event->whole.period))
		};
		cell->weight.samples = size.samples;
		cell->weight.period = cell->weight.period < 0 ? -size.period : size.period;
		ep_weight_add(&event->weight, cell->weight);
		ep_weight_add(&event->whole, size);
		event->quality.stacks[catalog->nodes.items[cell->node].state] +=
			cell->weight.samples;
		const struct ep_frame *frame = ep_node_frame(catalog, cell->node);
		if (ep_frame_function(catalog, frame)->name)
			continue;
		event->quality.unnamed += cell->weight.samples;
		if (ep_frame_object(catalog, frame)->kind == EP_OBJECT_FILE)
			event->quality.unnamed_in_files += cell->weight.samples;
	}
	ep_pool_free(&index->context_numbers);
	ep_vec_free(&index->other_cells);
	ep_map_free(&index->other_places);
}

void ep_profile_part(struct ep_profile *part, const struct ep_profile *whole, size_t key_count,
		     bool (*keep)(const void *context, const struct ep_cell *cell),
		     const void *context)
{
	*part = (struct ep_profile){ .catalog = whole->catalog,
				     .sort = whole->sort,
				     .time_quantum_ns = whole->time_quantum_ns,
				     .by_branch = whole->by_branch,
				     .files = whole->files };
	part->sort.count = key_count;
	ep_vec_for(event, &whole->events)
		ep_vec_push(&part->events, *event);
	struct ep_cell_index index = { part };
	ep_vec_for(cell, &whole->cells)
		if (keep(context, cell))
			ep_cell_index_add(&index,
					  ep_cell_index_context(
						  &index, &whole->contexts.items[cell->context]),
					  cell->node, cell->weight);
	ep_cell_index_finish(&index);
}
