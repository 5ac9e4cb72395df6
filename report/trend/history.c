#include "report/trend/history.h"

#include "lib/profile/histogram.h"
#include "lib/profile/inlines.h"
#include "lib/profile/labels.h"
#include "lib/profile/stem.h"
#include "lib/stat/totals.h"
#include "report/diff/comparison.h"

#define NOT_USED UINT32_MAX

enum {
	KEY_RUN,
	KEY_OBJECT,
	KEY_FUNCTION
};

struct file {
	struct ep_history *history;
	struct ep_profile *profile;
	const struct ep_recording *recording;
	ep_u32_vec runs; /* Their numbers in the history. */
};

static const char *keep(struct ep_history *history, const char *text)
{
	return ep_pool_string(&history->names, ep_pool_add_string(&history->names, text));
}

static void add_run(struct file *f, size_t run, size_t number_in_file)
{
	const struct ep_header *header = ep_run_header(f->recording, run);
	EP_AUTO_FREE char *cpu =
		header->cpu_model ? ep_format("%zu x %s", header->cpus.count, header->cpu_model)
				  : NULL;
	struct ep_history_run *added = ep_vec_push(
		&f->history->runs, { ep_input_name(f->profile->files.items[0].path), number_in_file,
				     .host = keep(f->history, header->hostname),
				     keep(f->history, cpu), header->started_wall_ns });
	ep_labels_update(&added->labels, &header->labels);
}

static void add_runs(struct file *f)
{
	const struct ep_recording *recording = f->recording;
	for (size_t run = 0, number = 0; run < recording->runs.count; run++) {
		uint64_t started = ep_run_header(recording, run)->started_wall_ns;
		number += recording->runs.items[run].origin &&
			  (!run || !started ||
			   started != ep_run_header(recording, run - 1)->started_wall_ns);
		bool is_used = ep_diff_uses_run(recording, run);
		ep_vec_push(&f->runs, is_used ? (uint32_t)f->history->runs.count : NOT_USED);
		if (is_used)
			add_run(f, run, number);
	}
}

static struct ep_history_event *event_named(struct ep_history *history, const char *name,
					    const struct ep_evsel *evsel)
{
	EP_AUTO_FREE char *key = ep_format("=%s", name); /* Never the empty string, which is 0. */
	struct ep_history_event *event =
		ep_vec_at(&history->events, ep_pool_add_string(&history->event_names, key) - 1);
	event->name = keep(history, name);
	event->is_time = ep_evsel_counts_time(evsel) || evsel->flags & EP_EVSEL_TOOL;
	event->repeatable = ep_diff_is_repeatable(evsel);
	return event;
}

/* A file's rows come in any order, but its runs are the last ones. */
static void add_value(struct ep_series *series, struct ep_run_value value)
{
	size_t at = series->values.count;
	while (at && series->values.items[at - 1].run > value.run)
		at--;
	if (at && series->values.items[at - 1].run == value.run) {
		series->values.items[at - 1].samples += value.samples;
		series->values.items[at - 1].cost += value.cost;
		return;
	}
	ep_vec_push(&series->values, value);
	struct ep_run_value *place = &series->values.items[at];
	memmove(place + 1, place, (series->values.count - 1 - at) * sizeof(*place));
	*place = value;
}

static struct ep_run_value value_of(uint32_t run, struct ep_weight weight)
{
	return (struct ep_run_value){ run, (float)weight.samples,
				      (double)weight.period ?: (double)weight.samples };
}

static struct ep_series *series_of(struct ep_history *history, struct ep_history_event *event,
				   const char *object, const char *function)
{
	uint32_t stem = ep_object_stem(&history->names, object);
	uint64_t *place = ep_map_at(
		&event->places, ep_map_key(stem, ep_pool_add_string(&history->names, function)));
	if (!*place) {
		ep_vec_push(&event->functions, { keep(history, object), keep(history, function) });
		*place = event->functions.count;
	}
	return ep_vec_at(&event->functions, *place - 1);
}

/* By the names that last from one build to the next. */
static void relabel(struct ep_catalog *catalog)
{
	EP_AUTO_BUFFER ep_buffer label = { 0 };
	for (uint32_t i = 0; i < catalog->functions.count; i++) {
		label.count = 0;
		ep_match_label(&label, catalog, i, EP_NAME_PLAIN);
		catalog->functions.items[i].label =
			ep_pool_add(&catalog->strings, label.items, label.count);
	}
	ep_vec_for(object, &catalog->objects)
		object->name = ep_pool_add_string(&catalog->strings,
						  ep_match_object_name(catalog, object));
}

static int compare_runs(const void *left, const void *right, void *histogram)
{
	return EP_COMPARE(ep_row_value(histogram, left, KEY_RUN),
			  ep_row_value(histogram, right, KEY_RUN));
}

static void add_functions(struct file *f)
{
	const struct ep_profile *profile = f->profile;
	EP_CLEANUP(ep_histogram_free) struct ep_histogram histogram;
	ep_histogram_build(&histogram, profile);
	if (histogram.rows.count)
		qsort_r(histogram.rows.items, histogram.rows.count, sizeof(struct ep_row),
			compare_runs, &histogram);
	ep_vec_for(row, &histogram.rows) {
		uint32_t run = *ep_vec_at(&f->runs, ep_row_value(&histogram, row, KEY_RUN) - 1);
		struct ep_weight weight = f->history->children ? row->total : row->self;
		if (run == NOT_USED || !weight.samples)
			continue;
		const struct ep_evsel *evsel =
			profile->events.items[profile->contexts.items[row->context].event].evsel;
		struct ep_history_event *event = event_named(f->history, evsel->name, evsel);
		const char *object = ep_catalog_string(
			&profile->catalog, (uint32_t)ep_row_value(&histogram, row, KEY_OBJECT));
		const char *function = ep_catalog_string(
			&profile->catalog, (uint32_t)ep_row_value(&histogram, row, KEY_FUNCTION));
		add_value(series_of(f->history, event, object, function), value_of(run, weight));
	}
}

static void add_totals(struct file *f)
{
	const struct ep_profile *profile = f->profile;
	EP_CLEANUP(ep_map_free) struct ep_map contexts = { 0 }; /* By event and run; from 1. */
	EP_AUTO_FREE struct ep_weight *weights =
		ep_alloc_zeroed(profile->contexts.count + 1, sizeof(*weights));
	ep_vec_for(cell, &profile->cells) {
		const struct ep_context *context = &profile->contexts.items[cell->context];
		*ep_map_at(&contexts, ep_map_key((uint32_t)context->event,
						 (uint32_t)context->values[KEY_RUN] - 1)) =
			cell->context + 1;
		ep_weight_add(&weights[cell->context + 1], cell->weight);
	}
	for (uint32_t i = 0; i < profile->events.count; i++) {
		const struct ep_evsel *evsel = profile->events.items[i].evsel;
		if (profile->events.items[i].filtered_out || evsel->flags & EP_EVSEL_TRACKING)
			continue;
		for (uint32_t run = 0; run < f->runs.count; run++)
			if (f->runs.items[run] != NOT_USED &&
			    ep_run_has_event(&f->recording->runs.items[run], evsel->index))
				add_value(&event_named(f->history, evsel->name, evsel)->total,
					  value_of(f->runs.items[run],
						   weights[ep_map_get(&contexts,
								      ep_map_key(i, run))]));
	}
}

/* A count is exact to one event, as if each were a sample. */
static int add_counts(struct file *f, const struct ep_filter_options *filter, struct ep_error *err)
{
	const struct ep_counts_options options = { .aggregation = EP_AGGREGATE_GLOBAL };
	EP_CLEANUP(ep_counts_totals_free) struct ep_counts_totals totals;
	ep_counts_totals_init(&totals, &f->recording->header, &f->recording->evlist, &options);
	ep_vec_for(counts, &f->profile->files.items[0].final_counts) {
		EP_CLEANUP(ep_baseline_free) struct ep_baseline start = { 0 };
		EP_CLEANUP(ep_figures_free) struct ep_figures figures = { 0 };
		if (ep_counts_totals_add(&totals, counts, &start, &figures, err) < 0)
			return -1;
		uint32_t run = counts->run < f->runs.count ? f->runs.items[counts->run] : NOT_USED;
		ep_vec_for(figure, &figures.all) {
			const struct ep_evsel *evsel =
				totals.merge.events.items[figure->event].evsel;
			if (run == NOT_USED || !figure->mean.count ||
			    !ep_filter_wants_event(filter, evsel))
				continue;
			struct ep_history_event *event = event_named(
				f->history, totals.merge.events.items[figure->event].name, evsel);
			double value = (double)figure->mean.value /
				       (event->is_time && evsel->scale > 0 ? evsel->scale : 1);
			if (value >= 0 && value < 1e30)
				add_value(&event->total,
					  (struct ep_run_value){ run, (float)value, value });
		}
	}
	return 0;
}

static int add_file(struct ep_history *history, struct ep_inputs *inputs, struct ep_error *err)
{
	EP_CLEANUP(ep_profile_free) struct ep_profile profile = { 0 };
	struct ep_profile_options options = { .lines = history->inlines };
	if (ep_sort_parse(&options.sort, EP_RUN_COSTS_SORT, err) < 0 ||
	    ep_profile_load(&profile, inputs, &options, err) < 0)
		return -1;
	struct file f = { history, &profile, profile.files.items[0].recording };
	if (f.recording->state != EP_FILE_COMPLETE)
		ep_note(&inputs->notes, "%s is %s, so its costs may be too low",
			ep_input_name(inputs->paths.items[0]),
			ep_file_state_name(f.recording->state));
	history->is_partial |= f.recording->state != EP_FILE_COMPLETE;
	add_runs(&f);
	int status = 0;
	if (f.recording->header.counts_only) {
		status = add_counts(&f, &inputs->filter, err);
	} else {
		ep_profile_join_kinds_of_core(&profile, true);
		if (history->inlines)
			ep_profile_expand_inlines(&profile);
		relabel(&profile.catalog);
		add_totals(&f);
		add_functions(&f);
	}
	ep_vec_free(&f.runs);
	return status;
}

int ep_history_load(struct ep_history *history, struct ep_inputs *inputs, struct ep_error *err)
{
	ep_string_vec all = inputs->paths;
	int status = 0;
	for (size_t i = 0; status == 0 && i < all.count; i++) {
		inputs->paths = (ep_string_vec){ all.items + i, 1 };
		inputs->has_chosen_run = true; /* The caller says it if none at all is left. */
		status = add_file(history, inputs, err);
	}
	inputs->paths = all;
	return status;
}

void ep_history_free(struct ep_history *history)
{
	ep_vec_for(run, &history->runs)
		ep_string_vec_free(&run->labels);
	ep_vec_for(event, &history->events) {
		ep_vec_for(function, &event->functions)
			ep_vec_free(&function->values);
		ep_vec_free(&event->functions);
		ep_vec_free(&event->total.values);
		ep_map_free(&event->places);
	}
	ep_vec_free(&history->runs);
	ep_vec_free(&history->events);
	ep_pool_free(&history->names);
	ep_pool_free(&history->event_names);
}
