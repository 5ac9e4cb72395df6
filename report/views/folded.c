#include <inttypes.h>

#include "lib/base/text.h"
#include "report/views/view.h"

struct line {
	const char *stack;
	uint64_t samples;
};

static void put_part(ep_buffer *out, const char *text)
{
	if (out->count)
		ep_buffer_u8(out, ';');
	ep_text_escape(out, text, ";");
}

static void put_stack(ep_buffer *out, const struct ep_profile *profile, const struct ep_cell *cell,
		      ep_stack_entries *entries)
{
	const struct ep_catalog *catalog = &profile->catalog;
	EP_AUTO_BUFFER ep_buffer value = { 0 };
	for (size_t i = 0; i < profile->sort.count; i++) {
		if (!profile->sort.keys[i]->of_sample)
			continue;
		value.count = 0;
		ep_sort_key_show(profile->sort.keys[i], &value, catalog,
				 profile->contexts.items[cell->context].values[i]);
		put_part(out, ep_buffer_string(&value));
	}
	const char *marker = ep_stack_state_marker(catalog->nodes.items[cell->node].state);
	if (marker && cell->node != EP_DAMAGED_NODE)
		put_part(out, marker);
	ep_catalog_expand_stack(catalog, cell->node, true, entries);
	for (size_t i = entries->count; i--;)
		put_part(out, ep_catalog_string(catalog, entries->items[i].label));
}

static int compare_lines(const void *a, const void *b)
{
	return strcmp(((const struct line *)a)->stack, ((const struct line *)b)->stack);
}

static size_t choose_event(const struct ep_profile *profile, struct ep_notes *notes)
{
	size_t chosen = 0;
	while (chosen < profile->events.count && !profile->events.items[chosen].weight.samples)
		chosen++;
	if (chosen < profile->events.count &&
	    profile->events.items[chosen].weight.samples < ep_profile_samples(profile))
		ep_note(notes, "folded stacks hold one event, here %s; choose another with --event",
			profile->events.items[chosen].evsel->name);
	return chosen;
}

void ep_view_folded(const struct ep_profile *profile, const struct ep_view_options *options,
		    FILE *out)
{
	size_t event = choose_event(profile, options->notes);
	struct ep_pool stacks = { 0 };
	EP_VEC(struct line) lines = { 0 };
	EP_AUTO_BUFFER ep_buffer text = { 0 };
	ep_stack_entries entries = { 0 };
	ep_vec_for(cell, &profile->cells) {
		if (profile->contexts.items[cell->context].event != event)
			continue;
		text.count = 0;
		put_stack(&text, profile, cell, &entries);
		uint32_t number = ep_pool_add(&stacks, text.items, text.count);
		struct line *line = ep_vec_at(&lines, number - 1);
		line->stack = ep_pool_string(&stacks, number);
		line->samples += cell->weight.samples;
	}
	ep_vec_sort(&lines, compare_lines);
	ep_vec_for(line, &lines)
		fprintf(out, "%s %" PRIu64 "\n", line->stack, line->samples);
	ep_vec_free(&entries);
	ep_vec_free(&lines);
	ep_pool_free(&stacks);
}
