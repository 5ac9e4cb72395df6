#include "report/diff/counts.h"

#include "lib/stat/totals.h"
#include "report/diff/warn.h"

struct counted_side {
	const struct ep_evsel *evsel; /* NULL if no file of the side has the event. */
	uint32_t in_profile;
	struct ep_mean mean;
};

struct counted_event {
	const char *name;
	struct counted_side sides[EP_SIDES];
};

struct gathering {
	struct ep_comparison *comparison;
	const struct ep_filter_options *filter;
	struct ep_pool numbers; /* By name, and which of that name in its file. */
	EP_VEC(struct counted_event) events;
};

static void number_events(struct gathering *g, enum ep_side side,
			  const struct ep_profile_file *file, const struct ep_merge *merge,
			  ep_u32_vec *numbers)
{
	struct ep_pool *names = &g->comparison->names;
	struct ep_map seen = { 0 };
	ep_vec_for(merged, &merge->events) {
		const char *cgroup = merged->evsel->cgroup;
		EP_AUTO_FREE char *text = cgroup ? ep_format("%s in %s", merged->name, cgroup)
						 : ep_strdup(merged->name);
		uint32_t name = ep_pool_add_string(names, text);
		uint64_t key[] = { name, (*ep_map_at(&seen, name))++ };
		uint32_t number =
			*ep_vec_push(numbers, ep_pool_add(&g->numbers, key, sizeof(key)) - 1);
		struct counted_event *event = ep_vec_at(&g->events, number);
		event->name = ep_pool_string(names, name);
		if (ep_filter_wants_event(g->filter, merged->evsel)) {
			event->sides[side].evsel = merged->evsel;
			event->sides[side].in_profile = file->events.items[merged->evsel->index];
		}
	}
	ep_map_free(&seen);
}

/* Times are kept in nanoseconds, whichever unit a file states. */
static bool is_time(const struct ep_evsel *evsel)
{
	return ep_cost_measure_of(evsel).unit == EP_UNIT_NANOSECONDS;
}

static int add_run(struct gathering *g, enum ep_side side, struct ep_counts_totals *totals,
		   const ep_u32_vec *numbers, const struct ep_counts *counts, struct ep_error *err)
{
	EP_CLEANUP(ep_baseline_free) struct ep_baseline start = { 0 };
	EP_CLEANUP(ep_figures_free) struct ep_figures figures = { 0 };
	if (ep_counts_totals_add(totals, counts, &start, &figures, err) < 0)
		return -1;
	ep_vec_for(figure, &figures.all) {
		const struct ep_evsel *evsel = totals->merge.events.items[figure->event].evsel;
		struct counted_event *event = &g->events.items[numbers->items[figure->event]];
		long double value = figure->mean.value;
		if (is_time(evsel) && evsel->scale > 0)
			value /= evsel->scale;
		/* A file can state any scale. */
		if (figure->mean.count && value >= 0 && value < 1e100)
			ep_mean_add(&event->sides[side].mean, value);
		if (figure->mean.count && ep_figure_share(figure) < 99)
			ep_note(&g->comparison->warnings,
				"%s was multiplexed on the %s side, so its counts are estimates",
				event->name, ep_side_name(side));
	}
	return 0;
}

static int add_file(struct gathering *g, enum ep_side side, const struct ep_profile_file *file,
		    struct ep_error *err)
{
	const struct ep_counts_options options = { .aggregation = EP_AGGREGATE_GLOBAL };
	EP_CLEANUP(ep_counts_totals_free) struct ep_counts_totals totals;
	ep_counts_totals_init(&totals, &file->recording->header, &file->recording->evlist,
			      &options);
	ep_u32_vec numbers = { 0 };
	ep_vec_reserve(&numbers, totals.merge.events.count);
	number_events(g, side, file, &totals.merge, &numbers);
	int status = 0;
	const struct ep_recording *recording = file->recording;
	ep_vec_for(counts, &file->final_counts)
		if (status == 0 && (counts->run >= recording->runs.count ||
				    !recording->runs.items[counts->run].is_left_out))
			status = add_run(g, side, &totals, &numbers, counts, err);
	ep_vec_free(&numbers);
	return status;
}

/* A count is exact to one event. Nothing shows how a lone one varies, so it is taken as Poisson's.
 */
static struct ep_run_cost cost_of(const struct counted_side *side)
{
	const struct ep_mean *mean = &side->mean;
	double step = is_time(side->evsel) ? 1 : fmin(fabs(side->evsel->scale), 1e100);
	struct ep_run_cost cost = { mean->count, (double)mean->value, 0, step * step };
	if (mean->count > 1)
		cost.variance = (double)(mean->squares / (long double)(mean->count - 1));
	else
		cost.sampling_variance += cost.mean * step;
	return cost;
}

static void add_event(struct ep_comparison *comparison, const struct counted_event *counted)
{
	const struct ep_evsel *evsel = counted->sides[EP_NEW].evsel;
	struct ep_diff_event event = { counted->name, ep_cost_measure_of(evsel) };
	event.measure.precision = EP_PRECISION_SAMPLED; /* cost_of() gives its error. */
	bool in_base = counted->sides[EP_BASE].mean.count,
	     in_new = counted->sides[EP_NEW].mean.count;
	if (in_base != in_new)
		ep_diff_leave_out(comparison, "%s was not counted on the %s side", event.name,
				  ep_side_name(in_base ? EP_NEW : EP_BASE));
	if (!in_base || !in_new)
		return;
	for (int side = 0; side < EP_SIDES; side++) {
		event.in_profile[side] = counted->sides[side].in_profile;
		event.total.cost[side] = cost_of(&counted->sides[side]);
	}
	ep_vec_push(&comparison->events, event);
}

int ep_diff_measure_counts(struct ep_comparison *comparison, const struct ep_filter_options *filter,
			   struct ep_error *err)
{
	struct gathering g = { comparison, filter };
	int status = 0, common = 0;
	for (int side = 0; side < EP_SIDES; side++)
		ep_vec_for(file, &comparison->profiles[side]->files)
			status = status < 0 ? status : add_file(&g, side, file, err);
	ep_vec_for(event, &g.events) {
		bool in_base = event->sides[EP_BASE].evsel, in_new = event->sides[EP_NEW].evsel;
		if (in_base != in_new)
			ep_diff_warn_of_lone_event(comparison, event->name,
						   in_base ? EP_BASE : EP_NEW);
		else if (in_base)
			add_event(comparison, event);
		common += in_base && in_new;
	}
	ep_pool_free(&g.numbers);
	ep_vec_free(&g.events);
	return status < 0 ? -1 : common;
}
