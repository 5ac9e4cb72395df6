#include "report/diff/run_costs.h"

#include "lib/profile/cells.h"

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

/* A context is one event in one run. */
struct run_total {
	struct ep_weight weight; /* 0 in a run that is not compared. */
	double magnitude;
};

struct file_costs {
	struct ep_run_costs *costs;
	struct ep_profile *profile;
	ep_u32_vec events;
	struct run_total *totals; /* By context. */
};

static bool is_of_used_run(const void *context, const struct ep_cell *cell)
{
	const struct ep_profile *profile = context;
	return ep_diff_uses_run(profile->files.items[0].recording,
				ep_context_run(profile, cell->context));
}

static struct ep_event_sums *sums_of(struct file_costs *f, size_t context)
{
	uint32_t event = *ep_vec_at(&f->events, f->profile->contexts.items[context].event);
	return &f->costs->events.items[event];
}

/* A run without samples counts as one that cost nothing. */
static void add_events(struct file_costs *f)
{
	const struct ep_recording *recording = f->profile->files.items[0].recording;
	for (size_t i = 0; i < f->events.count; i++) {
		const struct ep_evsel *evsel = f->profile->events.items[i].evsel;
		struct ep_event_sums *event = &f->costs->events.items[f->events.items[i]];
		if (!event->runs)
			event->measure = ep_cost_measure_of(evsel);
		event->units_differ |=
			!ep_cost_measure_join(&event->measure, ep_cost_measure_of(evsel));
		for (size_t run = 0; run < recording->runs.count; run++)
			event->runs += ep_diff_uses_run(recording, run) &&
				       ep_run_has_event(&recording->runs.items[run], evsel->index);
	}
}

/* The samples whose number gives a cost's error. */
static double samples_of(const struct ep_evsel *evsel, struct ep_weight weight)
{
	return ep_measure(evsel).precision == EP_PRECISION_SAMPLED
		       ? ep_effective_samples(evsel, weight)
		       : 0;
}

static void add_totals(struct file_costs *f)
{
	const struct ep_profile *profile = f->profile;
	ep_vec_for(cell, &profile->cells) {
		if (!is_of_used_run(profile, cell))
			continue;
		ep_weight_add(&f->totals[cell->context].weight, cell->weight);
		f->totals[cell->context].magnitude +=
			fabs(ep_cost_of(ep_context_evsel(profile, cell->context), cell->weight));
	}
	for (uint32_t i = 0; i < profile->contexts.count; i++) {
		const struct ep_evsel *evsel = ep_context_evsel(profile, i);
		struct ep_event_sums *event = sums_of(f, i);
		struct ep_weight weight = f->totals[i].weight;
		ep_cost_sums_add(&event->total, samples_of(evsel, weight),
				 ep_cost_of(evsel, weight), 1, 1);
		event->samples = ep_add_saturating(event->samples, weight.samples);
		event->magnitude += f->totals[i].magnitude;
	}
}

static void add_functions(struct file_costs *f, enum ep_key_detail detail)
{
	ep_function_cost_rows rows = { 0 };
	ep_function_costs_find(f->costs->keys, f->profile, detail, &rows);
	ep_vec_for(row, &rows) {
		const struct ep_evsel *evsel = ep_context_evsel(f->profile, row->context);
		double whole = f->totals[row->context].magnitude;
		double cost = ep_cost_of(evsel, row->weight);
		if (cost == 0 || whole == 0)
			continue;
		struct ep_function_sums *function =
			ep_vec_at(&sums_of(f, row->context)->functions[detail], row->key);
		ep_cost_sums_add(&function->sums, samples_of(evsel, row->weight), cost,
				 fabs(cost) / whole, f->costs->normalize ? 1 / whole : 1);
		function->self += ep_cost_of(evsel, row->self);
	}
	ep_vec_free(&rows);
}

/* A run that failed has not done the same work. A file that has no others is still shown. */
static void leave_out_failed_runs(struct ep_recording *recording)
{
	bool has_others = false;
	for (size_t i = 0; i < recording->runs.count; i++)
		has_others |= ep_diff_sees_run(recording, i) &&
			      !ep_run_has_failed(&recording->runs.items[i]);
	ep_vec_for(run, &recording->runs)
		run->is_left_out = has_others && ep_run_has_failed(run);
}

void ep_run_costs_add(void *context, struct ep_profile *file)
{
	struct ep_run_costs *costs = context;
	if (!costs->ignore_failure)
		leave_out_failed_runs(file->files.items[0].recording);
	ep_function_keys_add(costs->keys, file);
	EP_AUTO_FREE struct run_total *totals =
		ep_alloc_zeroed(file->contexts.count, sizeof(*totals));
	struct file_costs f = { costs, file, ep_run_costs_events(costs, file), totals };
	add_events(&f);
	add_totals(&f);
	for (enum ep_key_detail detail = 0; detail < EP_KEY_DETAILS; detail++)
		add_functions(&f, detail);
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
		for (enum ep_key_detail detail = 0; detail < EP_KEY_DETAILS; detail++)
			ep_vec_free(&event->functions[detail]);
	ep_vec_free(&costs->events);
	ep_pool_free(&costs->event_keys);
}
