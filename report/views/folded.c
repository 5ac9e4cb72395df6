#include "format/export/folded.h"

#include "report/views/view.h"

static void put_context(ep_buffer *out, const struct ep_profile *profile,
			const struct ep_cell *cell)
{
	const struct ep_catalog *catalog = &profile->catalog;
	EP_AUTO_BUFFER ep_buffer value = { 0 };
	for (size_t i = 0; i < profile->sort.count; i++) {
		if (!profile->sort.keys[i]->of_sample)
			continue;
		value.count = 0;
		ep_sort_key_show(profile->sort.keys[i], &value, catalog,
				 profile->contexts.items[cell->context].values[i]);
		ep_folded_put_name(out, ep_buffer_string(&value));
	}
}

static size_t choose_event(const struct ep_profile *profile, struct ep_notes *notes)
{
	size_t chosen = 0;
	while (chosen < profile->events.count && !profile->events.items[chosen].weight.samples)
		chosen++;
	if (chosen < profile->events.count &&
	    profile->events.items[chosen].weight.samples < ep_profile_samples(profile))
		ep_folded_note_event(notes, profile->events.items[chosen].evsel);
	return chosen;
}

void ep_view_folded(const struct ep_profile *profile, const struct ep_view_options *options,
		    FILE *out)
{
	size_t event = choose_event(profile, options->notes);
	struct ep_folded folded = { &profile->catalog };
	EP_AUTO_BUFFER ep_buffer line = { 0 };
	ep_vec_for(cell, &profile->cells) {
		if (profile->contexts.items[cell->context].event != event)
			continue;
		line.count = 0;
		put_context(&line, profile, cell);
		ep_folded_add(&folded, &line, cell->node, cell->weight.samples);
	}
	ep_folded_finish(&folded, out);
}
