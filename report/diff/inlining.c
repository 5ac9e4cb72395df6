#include "report/diff/inlining.h"

#include <math.h>

/* With less, a function is too small to matter, or its part that is inlined is mostly chance. */
#define LEAST_SHARE 0.01
#define FEWEST_SAMPLES 10
#define NOTABLE_CHANGE 0.5

struct samples {
	double called, inlined;
};

static double *samples_by_frame(const struct ep_profile *file, bool children)
{
	const struct ep_catalog *catalog = &file->catalog;
	EP_AUTO_FREE double *by_node = ep_alloc_zeroed(catalog->nodes.count, sizeof(*by_node));
	double *by_frame = ep_alloc_zeroed(catalog->frames.count, sizeof(*by_frame));
	ep_vec_for(cell, &file->cells)
		by_node[cell->node] += (double)cell->weight.samples;
	for (size_t i = catalog->nodes.count; i-- > EP_FIRST_NODE;) {
		by_frame[catalog->nodes.items[i].frame] += by_node[i];
		by_node[catalog->nodes.items[i].parent] += children ? by_node[i] : 0;
	}
	return by_frame;
}

static void add_part(struct ep_inlining *inlining, const char *name, double inlined)
{
	struct ep_inlined_part *part =
		ep_vec_at(&inlining->parts, ep_pool_add_string(&inlining->names, name));
	*part = (struct ep_inlined_part){ true,
					  part->is_seen ? fmin(part->least, inlined) : inlined,
					  fmax(part->most, inlined) };
}

void ep_inlining_add(struct ep_inlining *inlining, const struct ep_profile *file, bool children)
{
	const struct ep_catalog *catalog = &file->catalog;
	size_t strings = ep_pool_count(&catalog->strings);
	EP_AUTO_FREE double *by_frame = samples_by_frame(file, children);
	EP_AUTO_FREE struct samples *by_name = ep_alloc_zeroed(strings, sizeof(*by_name));
	ep_stack_entries entries = { 0 };
	for (uint32_t frame = 0; frame < catalog->frames.count; frame++) {
		entries.count = 0;
		if (by_frame[frame] > 0)
			ep_catalog_expand_frame(catalog, frame, true, &entries);
		ep_vec_for(entry, &entries)
			if (entry->inlined)
				by_name[entry->name].inlined += by_frame[frame];
			else if (entry->name)
				by_name[entry->label].called += by_frame[frame];
	}
	ep_vec_free(&entries);
	double least = fmax(FEWEST_SAMPLES, LEAST_SHARE * (double)ep_profile_samples(file));
	for (uint32_t name = 1; name < strings; name++) {
		double samples = by_name[name].called + by_name[name].inlined;
		if (samples >= least)
			add_part(inlining, ep_catalog_string(catalog, name),
				 by_name[name].inlined / samples);
	}
}

void ep_inlining_find_changes(const struct ep_inlining *inlining, struct ep_pool *names)
{
	for (uint32_t i = 1; i < inlining->parts.count; i++)
		if (inlining->parts.items[i].most - inlining->parts.items[i].least > NOTABLE_CHANGE)
			ep_pool_add_string(names, ep_pool_string(&inlining->names, i));
}

void ep_inlining_free(struct ep_inlining *inlining)
{
	ep_pool_free(&inlining->names);
	ep_vec_free(&inlining->parts);
}
