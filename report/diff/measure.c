/* Each function's cost in each run, from the profiles' histograms. */
#include "report/diff/comparison.h"
#include "report/diff/tally.h"
#include "report/histogram.h"

/* Their places in EP_DIFF_SORT. */
enum {
	KEY_RUN,
	KEY_OBJECT,
	KEY_FUNCTION
};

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
	EP_VEC(struct ep_tally) tallies; /* By row. */
};

static double cost_of(struct ep_weight weight)
{
	return (double)(weight.period ? weight.period : weight.samples);
}

static struct run *run_of(struct table *table, const struct ep_histogram *histogram,
			  const struct ep_row *row)
{
	return ep_vec_at(&table->runs, ep_row_value(histogram, row, KEY_RUN) - 1);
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
	size_t number = find_row(table, name_of(histogram, row, KEY_OBJECT),
				 name_of(histogram, row, KEY_FUNCTION));
	double whole = cost_of(run->weight);
	ep_tally_add(ep_vec_at(&table->tallies, number), (double)weight.samples, cost_of(weight),
		     cost_of(weight) / whole, table->options->normalize ? 1 / whole : 1);
	table->event->rows.items[number].self[side] +=
		cost_of(row->self) / (double)table->event->total.cost[side].runs;
}

/* Returns the cost of one sample. */
static double measure_total(struct table *table, enum ep_side side)
{
	struct ep_tally tally = { 0 };
	size_t runs = 0;
	uint64_t samples = 0;
	ep_vec_for(run, &table->runs) {
		if (!run->used)
			continue;
		ep_tally_add(&tally, (double)run->weight.samples, cost_of(run->weight), 1, 1);
		samples += run->weight.samples;
		runs++;
	}
	double step = samples ? tally.sum / (double)samples : 0;
	table->event->samples[side] = samples;
	table->event->total.cost[side] = ep_tally_estimate(&tally, runs, step);
	return step;
}

/* Returns what is known of a function that the side never saw. */
static struct ep_estimate measure_side(struct table *table, enum ep_side side,
				       const struct ep_histogram *histogram)
{
	struct ep_diff_event *event = table->event;
	const uint32_t *start = &histogram->event_starts.items[event->in_profile[side]];
	find_runs(table, histogram->profile, event->in_profile[side]);
	for (uint32_t i = start[0]; i < start[1]; i++)
		ep_weight_add(&run_of(table, histogram, &histogram->rows.items[i])->weight,
			      histogram->rows.items[i].self);
	double step = measure_total(table, side);
	const struct ep_estimate *total = &event->total.cost[side];
	if (table->options->normalize && total->mean > 0)
		step /= total->mean;

	table->tallies.count = 0;
	for (uint32_t i = start[0]; i < start[1]; i++)
		add_row(table, side, histogram, &histogram->rows.items[i]);
	for (size_t i = 0; i < event->rows.count; i++)
		event->rows.items[i].cost[side] =
			ep_tally_estimate(ep_vec_at(&table->tallies, i), total->runs, step);
	return ep_tally_estimate(&(struct ep_tally){ 0 }, total->runs, step);
}

/* A side without samples would have been as coarse as the other. */
static void lend_step(struct ep_diff_event *event, enum ep_side empty,
		      const struct ep_estimate *unseen_by_other, bool normalized)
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
	struct ep_estimate unseen[EP_SIDES];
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
	ep_vec_free(&table.tallies);
}

void ep_diff_measure_samples(struct ep_comparison *comparison)
{
	struct ep_histogram histograms[EP_SIDES];
	for (int side = 0; side < EP_SIDES; side++)
		ep_histogram_build(&histograms[side], comparison->profiles[side]);
	ep_vec_for(event, &comparison->events)
		measure_event(&comparison->options, event, histograms);
	for (int side = 0; side < EP_SIDES; side++)
		ep_histogram_free(&histograms[side]);
}
