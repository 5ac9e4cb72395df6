#include "report/diff/run_costs.h"

#include "lib/base/number.h"
#include "lib/profile/histogram.h"
#include "lib/profile/inlines.h"

enum {
	KEY_RUN,
	KEY_OBJECT,
	KEY_FUNCTION
};

static double cost_of(struct ep_weight weight)
{
	return weight.period ? (double)weight.period : (double)weight.samples;
}

ep_u32_vec ep_run_costs_events(struct ep_run_costs *costs, const struct ep_profile *profile)
{
	ep_u32_vec numbers = { 0 };
	EP_CLEANUP(ep_map_free) struct ep_map seen = { 0 };
	ep_vec_for(event, &profile->events) {
		uint32_t name = ep_pool_add_string(&costs->event_keys, event->evsel->name);
		uint32_t key[] = { 0, name, (uint32_t)(*ep_map_at(&seen, name))++ };
		ep_vec_at(&costs->events, *ep_vec_push(&numbers, ep_pool_add(&costs->event_keys,
									     key, sizeof(key))));
	}
	return numbers;
}

uint32_t ep_run_costs_key(struct ep_run_costs *costs, const struct ep_catalog *catalog,
			  uint32_t function, enum ep_name_detail detail)
{
	uint32_t object = catalog->functions.items[function].object;
	EP_AUTO_BUFFER ep_buffer key = { 0 };
	ep_buffer_text(&key, ep_match_object_name(catalog, &catalog->objects.items[object]));
	ep_buffer_u8(&key, '\0');
	ep_match_label(&key, catalog, function, detail);
	return ep_pool_add(&costs->function_keys, key.items, key.count);
}

struct file_costs {
	struct ep_run_costs *costs;
	struct ep_profile *profile;
	ep_u32_vec events;
	struct ep_weight *weights; /* By context; 0 in a run that is not compared. */
};

static size_t run_of(const struct ep_profile *profile, uint32_t context)
{
	return profile->contexts.items[context].values[KEY_RUN] - 1 -
	       profile->files.items[0].first_run;
}

static bool is_of_used_run(const void *context, const struct ep_cell *cell)
{
	const struct ep_profile *profile = context;
	return ep_diff_uses_run(profile->files.items[0].recording, run_of(profile, cell->context));
}

static struct ep_event_sums *sums_of(struct file_costs *f, size_t context)
{
	uint32_t event = *ep_vec_at(&f->events, f->profile->contexts.items[context].event);
	return &f->costs->events.items[event];
}

/* A context is one event in one run. One without samples counts as a run that cost nothing. */
static void add_totals(struct file_costs *f)
{
	const struct ep_profile *profile = f->profile;
	const struct ep_recording *recording = profile->files.items[0].recording;
	for (size_t i = 0; i < f->events.count; i++)
		for (size_t run = 0; run < recording->runs.count; run++)
			f->costs->events.items[f->events.items[i]].runs +=
				ep_diff_uses_run(recording, run) &&
				ep_run_has_event(&recording->runs.items[run],
						 profile->events.items[i].evsel->index);
	ep_vec_for(cell, &profile->cells)
		if (is_of_used_run(profile, cell))
			ep_weight_add(&f->weights[cell->context], cell->weight);
	for (size_t i = 0; i < profile->contexts.count; i++) {
		struct ep_event_sums *event = sums_of(f, i);
		ep_cost_sums_add(&event->total, (double)f->weights[i].samples,
				 cost_of(f->weights[i]), 1, 1);
		event->samples += f->weights[i].samples;
	}
}

static void add_row(struct file_costs *f, const struct ep_row *row, uint32_t key)
{
	const struct ep_run_costs *costs = f->costs;
	struct ep_weight weight = costs->children ? row->total : row->self;
	double whole = cost_of(f->weights[row->context]);
	if (!weight.samples || !f->weights[row->context].samples)
		return;
	struct ep_function_sums *function = ep_vec_at(&sums_of(f, row->context)->functions, key);
	ep_cost_sums_add(&function->sums, (double)weight.samples, cost_of(weight),
			 cost_of(weight) / whole, costs->normalize ? 1 / whole : 1);
	function->self += cost_of(row->self);
}

/* Each function's label becomes its key for a while, so that the histogram has a row for each. */
static void add_functions(struct file_costs *f, const struct ep_tree *tree,
			  enum ep_name_detail detail)
{
	struct ep_catalog *catalog = &f->profile->catalog;
	ep_u32_vec labels = { 0 };
	EP_CLEANUP(ep_map_free) struct ep_map keys = { 0 }; /* By label. */
	for (uint32_t i = 0; i < catalog->functions.count; i++) {
		uint32_t key = ep_run_costs_key(f->costs, catalog, i, detail);
		uint32_t label = ep_pool_add_string(&catalog->strings, ep_show_count(key).text);
		if (detail == EP_NAME_PLAIN ||
		    key != ep_run_costs_key(f->costs, catalog, i, EP_NAME_PLAIN))
			*ep_map_at(&keys, label) = key;
		ep_vec_push(&labels, catalog->functions.items[i].label);
		catalog->functions.items[i].label = label;
	}
	EP_CLEANUP(ep_histogram_free) struct ep_histogram histogram;
	ep_histogram_of_tree(&histogram, tree, f->profile->sort.count);
	ep_vec_for(row, &histogram.rows) {
		uint32_t key =
			(uint32_t)ep_map_get(&keys, ep_row_value(&histogram, row, KEY_FUNCTION));
		if (key)
			add_row(f, row, key);
	}
	for (size_t i = 0; i < labels.count; i++)
		catalog->functions.items[i].label = labels.items[i];
	ep_vec_free(&labels);
}

void ep_run_costs_add(void *costs, struct ep_profile *file)
{
	ep_profile_join_kinds_of_core(file, true);
	if (((struct ep_run_costs *)costs)->inlines)
		ep_profile_expand_inlines(file);
	ep_vec_for(object, &file->catalog.objects)
		object->name = ep_pool_add_string(&file->catalog.strings,
						  ep_match_object_name(&file->catalog, object));
	EP_AUTO_FREE struct ep_weight *weights =
		ep_alloc_zeroed(file->contexts.count, sizeof(*weights));
	struct file_costs f = { costs, file, ep_run_costs_events(costs, file), .weights = weights };
	add_totals(&f);
	struct ep_tree tree;
	ep_tree_build(&tree, file);
	add_functions(&f, &tree, EP_NAME_PLAIN);
	add_functions(&f, &tree, EP_NAME_EXACT);
	ep_tree_free(&tree);
	ep_vec_free(&f.events);

	struct ep_profile summed;
	ep_profile_part(&summed, file, 0, is_of_used_run, file);
	summed.made_events = file->made_events;
	ep_profile_part_free(file);
	*file = summed;
}

void ep_run_costs_free(struct ep_run_costs *costs)
{
	ep_vec_for(event, &costs->events)
		ep_vec_free(&event->functions);
	ep_vec_free(&costs->events);
	ep_pool_free(&costs->event_keys);
	ep_pool_free(&costs->function_keys);
}
