#include "report/trend/history.h"

#include "lib/profile/labels.h"
#include "lib/stat/totals.h"
#include "lib/symbol/stem.h"

#define NOT_USED UINT32_MAX

struct file {
	struct ep_history *history;
	struct ep_profile *profile;
	const struct ep_recording *recording;
	const struct ep_filter_options *filter;
	ep_u32_vec runs; /* Their numbers in the history. */
};

static const char *keep(struct ep_history *history, const char *text)
{
	return ep_pool_string(&history->names, ep_pool_add_string(&history->names, text));
}

static void add_run(struct file *f, size_t run, size_t number_in_file)
{
	const struct ep_header *header = ep_run_header(f->recording, run);
	struct ep_history_run *added = ep_vec_push(
		&f->history->runs,
		{ ep_input_name(f->profile->files.items[0].path), number_in_file,
		  .started_ns = header->started_wall_ns,
		  ep_run_conditions_of(f->recording, run, f->filter, &f->history->names) });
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
	/* Under one name, an event may have covered the kernel in one file and not in another. */
	EP_AUTO_FREE char *key =
		ep_format("%d%d%s", evsel->attr.exclude_user, evsel->attr.exclude_kernel, name);
	struct ep_history_event *event =
		ep_vec_at(&history->events, ep_pool_add_string(&history->event_names, key) - 1);
	if (!event->name)
		*event =
			(struct ep_history_event){ keep(history, name), ep_cost_measure_of(evsel) };
	if (!ep_cost_measure_join(&event->measure, ep_cost_measure_of(evsel)))
		event->fault = "its unit differs from file to file";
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

static struct ep_run_value value_of(uint32_t run, const struct ep_evsel *evsel,
				    struct ep_weight weight)
{
	return (struct ep_run_value){ run, (float)ep_effective_samples(evsel, weight),
				      ep_cost_of(evsel, weight) };
}

static int compare_runs(const void *left, const void *right, void *profile)
{
	const struct ep_function_cost_row *a = left, *b = right;
	return EP_COMPARE(ep_context_run(profile, a->context), ep_context_run(profile, b->context));
}

/* An address does not last from one build to the next, so unnamed code has its plain key. */
static void add_functions(struct file *f, enum ep_key_detail detail)
{
	struct ep_function_keys *keys = &f->history->keys;
	ep_function_cost_rows rows = { 0 };
	ep_function_costs_find(keys, f->profile, detail, &rows);
	if (rows.count)
		qsort_r(rows.items, rows.count, sizeof(*rows.items), compare_runs, f->profile);
	ep_vec_for(row, &rows) {
		const struct ep_evsel *evsel = ep_context_evsel(f->profile, row->context);
		uint32_t run = *ep_vec_at(&f->runs, ep_context_run(f->profile, row->context));
		bool is_named = ep_function_key_get(keys, row->key).identity;
		if (run == NOT_USED || !ep_has_weight(row->weight) ||
		    is_named != (detail == EP_KEY_EXACT) || !ep_diff_counts_event(f->filter, evsel))
			continue;
		struct ep_history_event *event = event_named(f->history, evsel->name, evsel);
		if (row->weight.period < 0 && !event->fault) {
			EP_AUTO_FREE char *fault =
				ep_format("it has negative values in %s",
					  ep_input_name(f->profile->files.items[0].path));
			event->fault = keep(f->history, fault);
		}
		add_value(ep_vec_at(&event->functions, row->key),
			  value_of(run, evsel, row->weight));
	}
	ep_vec_free(&rows);
}

static int compare_values(const void *left, const void *right)
{
	return EP_COMPARE(((const struct ep_run_value *)left)->run,
			  ((const struct ep_run_value *)right)->run);
}

static struct ep_series named_series(struct ep_history *history, uint32_t number)
{
	struct ep_function_keys *keys = &history->keys;
	struct ep_function_key key = ep_function_key_get(keys, number);
	const char *object = ep_pool_string(&keys->strings, key.object);
	const char *damaged = ep_stack_state_marker(EP_STACK_DAMAGED);
	EP_AUTO_BUFFER ep_buffer label = { 0 };
	if (ep_identity_is_vague(keys->identities, key.identity))
		key.identity = ep_identity_plain(keys->identities, key.identity);
	if (key.identity)
		ep_identity_put_label(&label, keys->identities, key.identity);
	else
		ep_buffer_text(&label, strcmp(object, damaged) ? "[unknown]" : damaged);
	return (struct ep_series){
		keep(history,
		     key.object ? object : ep_identity_file(keys->identities, key.identity)),
		keep(history, ep_buffer_string(&label)),
		.call = key.call ? keep(history, ep_pool_string(&keys->strings, key.call)) : NULL,
	};
}

/* Keys with one label become one series. So do the versions of a binary, as libz.so.1.3. */
static void name_functions(struct ep_history *history, struct ep_history_event *event)
{
	typeof(event->functions) by_key = event->functions;
	EP_CLEANUP(ep_pool_free) struct ep_pool places = { 0 };
	event->functions = (typeof(by_key)){ 0 };
	for (uint32_t key = 1; key < by_key.count; key++) {
		if (!by_key.items[key].values.count)
			continue;
		struct ep_series named = named_series(history, key);
		uint32_t names[] = { ep_function_key_get(&history->keys, key).object
					     ? ep_object_stem(&history->names, named.object)
					     : ep_pool_add_string(&history->names, named.object),
				     ep_pool_add_string(&history->names, named.function),
				     ep_pool_add_string(&history->names, named.call) };
		size_t place = ep_pool_add(&places, names, sizeof(names)) - 1;
		if (place == event->functions.count)
			ep_vec_push(&event->functions, named);
		struct ep_series *series = ep_vec_at(&event->functions, place);
		ep_vec_for(value, &by_key.items[key].values)
			ep_vec_push(&series->values, *value);
		ep_vec_free(&by_key.items[key].values);
	}
	ep_vec_free(&by_key);
	ep_vec_for(series, &event->functions) {
		struct ep_series summed = { series->object, series->function,
					    .call = series->call };
		ep_vec_sort(&series->values, compare_values);
		ep_vec_for(value, &series->values)
			add_value(&summed, *value);
		ep_vec_free(&series->values);
		*series = summed;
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
		*ep_map_at(&contexts,
			   ep_map_key((uint32_t)context->event,
				      (uint32_t)ep_context_run(profile, cell->context))) =
			cell->context + 1;
		ep_weight_add(&weights[cell->context + 1], cell->weight);
	}
	for (uint32_t i = 0; i < profile->events.count; i++) {
		const struct ep_evsel *evsel = profile->events.items[i].evsel;
		if (!ep_diff_counts_event(f->filter, evsel) || evsel->flags & EP_EVSEL_TRACKING)
			continue;
		for (uint32_t run = 0; run < f->runs.count; run++)
			if (f->runs.items[run] != NOT_USED &&
			    ep_run_has_event(&f->recording->runs.items[run], evsel->index))
				add_value(&event_named(f->history, evsel->name, evsel)->total,
					  value_of(f->runs.items[run], evsel,
						   weights[ep_map_get(&contexts,
								      ep_map_key(i, run))]));
	}
}

/* A count is exact to one event, as if each were a sample. */
static int add_counts(struct file *f, struct ep_error *err)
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
			    !ep_filter_wants_event(f->filter, evsel))
				continue;
			struct ep_history_event *event = event_named(
				f->history, totals.merge.events.items[figure->event].name, evsel);
			event->measure.precision = EP_PRECISION_SAMPLED;
			double value =
				(double)figure->mean.value /
				(ep_cost_is_time(&event->measure) && evsel->scale > 0 ? evsel->scale
										      : 1);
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
	struct ep_profile_options options = { .lines = true };
	if (ep_sort_parse(&options.sort, EP_FUNCTION_COSTS_SORT, err) < 0 ||
	    ep_profile_load(&profile, inputs, &options, err) < 0)
		return -1;
	struct file f = { history, &profile, profile.files.items[0].recording, &inputs->filter };
	if (f.recording->state != EP_FILE_COMPLETE)
		ep_note(&inputs->notes, "%s is %s, so its costs may be too low", inputs->name,
			ep_file_state_name(f.recording->state));
	history->is_partial |= f.recording->state != EP_FILE_COMPLETE;
	add_runs(&f);
	int status = 0;
	if (f.recording->header.counts_only) {
		status = add_counts(&f, err);
	} else {
		ep_function_keys_add(&history->keys, &profile);
		add_totals(&f);
		for (enum ep_key_detail detail = EP_KEY_PLAIN; detail < EP_KEY_DETAILS; detail++)
			add_functions(&f, detail);
	}
	ep_vec_free(&f.runs);
	return status;
}

static int add_files(struct ep_history *history, struct ep_inputs *inputs, struct ep_error *err)
{
	ep_string_vec all = inputs->paths;
	int status = 0;
	EP_CLEANUP(ep_file_series_vec_free) ep_file_series_vec recordings = { 0 };
	ep_file_series_find(&recordings, &all);
	for (size_t i = 0; status == 0 && i < recordings.count; i++) {
		inputs->paths = recordings.items[i].paths;
		inputs->has_chosen_run = true; /* The caller says it if none at all is left. */
		status = add_file(history, inputs, err);
	}
	inputs->paths = all;
	return status;
}

int ep_history_load(struct ep_history *history, struct ep_inputs *inputs, struct ep_error *err)
{
	history->keys.children = history->children;
	history->keys.inlines = history->inlines;
	int status = add_files(history, inputs, err);
	if (status == 0 && ep_inputs_can_be_read_again(&inputs->paths) &&
	    ep_function_keys_restart(&history->keys)) {
		struct ep_history fresh = { history->children, history->inlines,
					    .keys = history->keys };
		history->keys = (struct ep_function_keys){ 0 };
		ep_history_free(history);
		*history = fresh;
		status = add_files(history, inputs, err);
	}
	ep_vec_for(event, &history->events) {
		name_functions(history, event);
		if (event->fault)
			ep_note(&inputs->notes, "%s is left out, as %s", event->name, event->fault);
	}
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
	}
	ep_vec_free(&history->runs);
	ep_vec_free(&history->events);
	ep_function_keys_free(&history->keys);
	ep_pool_free(&history->names);
	ep_pool_free(&history->event_names);
}
