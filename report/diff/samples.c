/* Each function's cost in each run, from the profiles' histograms. */
#include "lib/profile/histogram.h"
#include "report/diff/comparison.h"
#include "report/diff/sums.h"

struct run {
	bool used;
	struct ep_weight weight;
};

/* One event, as it is being measured. */
struct table {
	const struct ep_diff_options *options;
	struct ep_diff_event *event;
	struct ep_pool row_numbers; /* By both names. */
	ep_buffer key;
	/* For the side at hand: */
	EP_VEC(struct run) runs;
	EP_VEC(struct ep_cost_sums) row_sums; /* By row. */
};

static double cost_of(struct ep_weight weight)
{
	return (double)(weight.period ? weight.period : weight.samples);
}

static struct run *run_of(struct table *table, const struct ep_histogram *histogram,
			  const struct ep_row *row)
{
	return ep_vec_at(&table->runs, ep_row_value(histogram, row, EP_DIFF_KEY_RUN) - 1);
}

static void find_runs(struct table *table, const struct ep_profile *profile, uint32_t event)
{
	table->runs.count = 0;
	ep_vec_for(file, &profile->files) {
		bool has_event = false;
		ep_vec_for(number, &file->events)
			has_event |= *number == event;
		for (size_t run = 0; has_event && run < file->recording->runs.count; run++)
			ep_vec_at(&table->runs, file->first_run + run)->used =
				ep_diff_uses_run(file->recording, run);
	}
}

static const char *name_of(const struct ep_histogram *histogram, const struct ep_row *row,
			   size_t key)
{
	uint32_t string = (uint32_t)ep_row_value(histogram, row, key);
	return string ? ep_catalog_string(&histogram->profile->catalog, string) : "[unknown]";
}

static size_t find_row(struct table *table, const char *object, const char *function)
{
	table->key.count = 0;
	ep_buffer_put(&table->key, object, strlen(object) + 1);
	ep_buffer_text(&table->key, function);
	size_t number = ep_pool_add(&table->row_numbers, table->key.items, table->key.count) - 1;
	if (number == table->event->rows.count)
		ep_vec_push(&table->event->rows, { object, function });
	return number;
}

static void add_row(struct table *table, enum ep_side side, const struct ep_histogram *histogram,
		    const struct ep_row *row)
{
	const struct run *run = run_of(table, histogram, row);
	struct ep_weight weight = table->options->children ? row->total : row->self;
	if (!run->used || !weight.samples)
		return;
	size_t number = find_row(table, name_of(histogram, row, EP_DIFF_KEY_OBJECT),
				 name_of(histogram, row, EP_DIFF_KEY_FUNCTION));
	double whole = cost_of(run->weight);
	ep_cost_sums_add(ep_vec_at(&table->row_sums, number), (double)weight.samples,
			 cost_of(weight), cost_of(weight) / whole,
			 table->options->normalize ? 1 / whole : 1);
	table->event->rows.items[number].self[side] +=
		cost_of(row->self) / (double)table->event->total.cost[side].runs;
}

/* Returns the cost of one sample. */
static double measure_total(struct table *table, enum ep_side side)
{
	struct ep_cost_sums sums = { 0 };
	size_t runs = 0;
	uint64_t samples = 0;
	ep_vec_for(run, &table->runs) {
		if (!run->used)
			continue;
		ep_cost_sums_add(&sums, (double)run->weight.samples, cost_of(run->weight), 1, 1);
		samples += run->weight.samples;
		runs++;
	}
	double step = samples ? sums.sum / (double)samples : 0;
	table->event->samples[side] = samples;
	table->event->total.cost[side] = ep_cost_from_sums(&sums, runs, step);
	return step;
}

/* Returns what is known of a function that the side never saw. */
static struct ep_run_cost measure_side(struct table *table, enum ep_side side,
				       const struct ep_histogram *histogram)
{
	struct ep_diff_event *event = table->event;
	const uint32_t *start = &histogram->event_starts.items[event->in_profile[side]];
	find_runs(table, histogram->profile, event->in_profile[side]);
	for (uint32_t i = start[0]; i < start[1]; i++)
		ep_weight_add(&run_of(table, histogram, &histogram->rows.items[i])->weight,
			      histogram->rows.items[i].self);
	double step = measure_total(table, side);
	const struct ep_run_cost *total = &event->total.cost[side];
	if (table->options->normalize && total->mean > 0)
		step /= total->mean;

	table->row_sums.count = 0;
	for (uint32_t i = start[0]; i < start[1]; i++)
		add_row(table, side, histogram, &histogram->rows.items[i]);
	for (size_t i = 0; i < event->rows.count; i++)
		event->rows.items[i].cost[side] =
			ep_cost_from_sums(ep_vec_at(&table->row_sums, i), total->runs, step);
	return ep_cost_from_sums(&(struct ep_cost_sums){ 0 }, total->runs, step);
}

/* A side without samples would have been as coarse as the other. */
static void lend_step(struct ep_diff_event *event, enum ep_side empty,
		      const struct ep_run_cost *unseen_by_other, bool normalized)
{
	double total = event->total.cost[!empty].mean;
	event->total.cost[empty].sampling_variance =
		unseen_by_other->sampling_variance * (normalized ? total * total : 1);
	ep_vec_for(row, &event->rows)
		row->cost[empty].sampling_variance = unseen_by_other->sampling_variance;
}

static void measure_event(const struct ep_diff_options *options, struct ep_diff_event *event,
			  const struct ep_histogram histograms[EP_SIDES])
{
	struct table table = { options, event };
	struct ep_run_cost unseen[EP_SIDES];
	unseen[EP_BASE] = measure_side(&table, EP_BASE, &histograms[EP_BASE]);
	size_t in_base = event->rows.count;
	unseen[EP_NEW] = measure_side(&table, EP_NEW, &histograms[EP_NEW]);
	for (size_t i = in_base; i < event->rows.count; i++)
		event->rows.items[i].cost[EP_BASE] = unseen[EP_BASE];
	for (int side = 0; side < EP_SIDES; side++)
		if (!event->samples[side])
			lend_step(event, side, &unseen[!side], options->normalize);
	ep_pool_free(&table.row_numbers);
	ep_buffer_free(&table.key);
	ep_vec_free(&table.runs);
	ep_vec_free(&table.row_sums);
}

/* Numbers the side's events so that the nth of a name has the same number on both sides. An event
 * that is not to be compared gets 0. */
static void number_events(const struct ep_profile *profile, const struct ep_filter_options *filter,
			  struct ep_pool *keys, ep_u32_vec *numbers)
{
	struct ep_map seen = { 0 };
	ep_vec_for(event, &profile->events) {
		bool wanted = ep_filter_wants_event(filter, event->evsel) &&
			      (event->weight.samples || !(event->evsel->flags & EP_EVSEL_TRACKING));
		uint32_t name = ep_pool_add_string(keys, event->evsel->name);
		uint32_t key[] = { 0, name, (uint32_t)(*ep_map_at(&seen, name))++ };
		ep_vec_push(numbers, wanted ? ep_pool_add(keys, key, sizeof(key)) : 0);
	}
	ep_map_free(&seen);
}

static void add_event(struct ep_comparison *comparison, uint32_t in_base, uint32_t in_new)
{
	const struct ep_profile_event *base = &comparison->profiles[EP_BASE]->events.items[in_base];
	const struct ep_profile_event *new = &comparison->profiles[EP_NEW]->events.items[in_new];
	if (!base->weight.samples && !new->weight.samples) {
		ep_note(&comparison->warnings, "%s has no samples on either side",
			new->evsel->name);
		return;
	}
	ep_vec_push(&comparison->events, { .name = new->evsel->name,
					   .is_time = ep_evsel_counts_time(new->evsel),
					   .repeatable = ep_diff_is_repeatable(new->evsel),
					   .in_profile = { in_base, in_new } });
}

/* Returns how many events the sides have in common. */
static int pair_events(struct ep_comparison *comparison, const struct ep_filter_options *filter)
{
	struct ep_pool keys = { 0 };
	ep_u32_vec numbers[EP_SIDES] = { 0 };
	struct ep_map places[EP_SIDES] = { 0 }; /* By number; from 1. */
	for (int side = 0; side < EP_SIDES; side++) {
		number_events(comparison->profiles[side], filter, &keys, &numbers[side]);
		for (size_t i = 0; i < numbers[side].count; i++)
			*ep_map_at(&places[side], numbers[side].items[i]) = i + 1;
	}
	int common = 0;
	for (int side = 0; side < EP_SIDES; side++) {
		for (uint32_t i = 0; i < numbers[side].count; i++) {
			uint32_t number = numbers[side].items[i];
			uint32_t other = (uint32_t)ep_map_get(&places[!side], number);
			if (number && !other) {
				ep_diff_warn_of_lone_event(
					comparison,
					comparison->profiles[side]->events.items[i].evsel->name,
					side);
			} else if (number && side == EP_BASE) {
				add_event(comparison, i, other - 1);
				common++;
			}
		}
	}
	for (int side = 0; side < EP_SIDES; side++) {
		ep_vec_free(&numbers[side]);
		ep_map_free(&places[side]);
	}
	ep_pool_free(&keys);
	return common;
}

int ep_diff_measure_samples(struct ep_comparison *comparison,
			    const struct ep_filter_options *filter)
{
	int common = pair_events(comparison, filter);
	struct ep_histogram histograms[EP_SIDES];
	for (int side = 0; side < EP_SIDES; side++)
		ep_histogram_build(&histograms[side], comparison->profiles[side]);
	ep_vec_for(event, &comparison->events)
		measure_event(&comparison->options, event, histograms);
	for (int side = 0; side < EP_SIDES; side++)
		ep_histogram_free(&histograms[side]);
	return common;
}
