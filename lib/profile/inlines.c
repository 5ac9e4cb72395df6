#include "lib/profile/inlines.h"

#include "lib/profile/cells.h"

struct expansion {
	struct ep_catalog *catalog;
	struct ep_pool keys;
	ep_u32_vec frames; /* By key: one for each inlined function. */
	ep_stack_entries entries;
};

static uint32_t frame_for(struct expansion *x, const struct ep_stack_entry *entry)
{
	struct ep_catalog *catalog = x->catalog;
	struct ep_frame frame = catalog->frames.items[entry->frame];
	uint32_t object = ep_frame_function(catalog, &frame)->object;
	uint32_t key[] = { object, entry->name, entry->parameters,
			   entry->inlined ? entry->label : 0, entry->inlined ? 0 : frame.function };
	uint32_t *known = ep_vec_at(&x->frames, ep_pool_add(&x->keys, key, sizeof(key)));
	if (*known)
		return *known;
	if (entry->inlined) {
		frame.function = ep_catalog_add_function(catalog, object, entry->name, 0, 0);
		ep_vec_last(&catalog->functions)->parameters = entry->parameters;
		ep_vec_last(&catalog->functions)->file =
			entry->label != entry->name ? entry->file : 0;
	}
	frame.location = 0;
	ep_vec_push(&catalog->frames, frame);
	return *known = (uint32_t)catalog->frames.count - 1;
}

/* Leaves the entries that become frames. Returns false if the frame stays as it is. */
static bool choose_entries(struct expansion *x, const struct ep_map *names)
{
	size_t kept = 0;
	ep_vec_for(entry, &x->entries)
		if (!entry->inlined || ep_map_get(names, entry->name))
			x->entries.items[kept++] = *entry;
	x->entries.count = kept;
	return kept > 1;
}

void ep_profile_expand_inlines(struct ep_profile *profile, const struct ep_pool *only)
{
	struct ep_catalog *catalog = &profile->catalog;
	struct expansion x = { catalog };
	EP_CLEANUP(ep_map_free) struct ep_map names = { 0 };
	for (uint32_t i = 1; only && i < ep_pool_count(only); i++)
		*ep_map_at(&names, ep_pool_add_string(&catalog->strings, ep_pool_string(only, i))) =
			true;
	typeof(catalog->nodes) old = catalog->nodes;
	catalog->nodes = (typeof(old)){ 0 };
	EP_AUTO_FREE uint32_t *numbers = ep_alloc_zeroed(old.count, sizeof(*numbers));
	EP_CLEANUP(ep_map_free) struct ep_map nodes = { 0 }; /* By parent and frame. */
	for (uint32_t i = 0; i <= EP_DAMAGED_NODE; i++)
		ep_vec_push(&catalog->nodes, old.items[numbers[i] = i]);
	for (uint32_t i = EP_DAMAGED_NODE + 1; i < old.count; i++) {
		x.entries.count = 0;
		ep_catalog_expand_frame(catalog, old.items[i].frame, true, &x.entries);
		bool is_split = !only || choose_entries(&x, &names);
		numbers[i] = numbers[old.items[i].parent];
		for (size_t depth = x.entries.count; depth--;) {
			uint32_t frame = is_split ? frame_for(&x, &x.entries.items[depth])
						  : old.items[i].frame;
			uint64_t *node = ep_map_at(&nodes, ep_map_key(numbers[i], frame));
			*node = *node ? *node : ep_catalog_add_node(catalog, numbers[i], frame);
			numbers[i] = (uint32_t)*node;
		}
	}
	ep_vec_for(cell, &profile->cells)
		cell->node = numbers[cell->node];
	struct ep_cell_index index;
	ep_cell_index_reopen(&index, profile);
	ep_cell_index_finish(&index);
	ep_vec_free(&old);
	ep_pool_free(&x.keys);
	ep_vec_free(&x.frames);
	ep_vec_free(&x.entries);
}
