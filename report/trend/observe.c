#include "report/trend/observe.h"

#include <math.h>

#define POINTS_FOR_SHARE 3
#define UNSAMPLED_STEP 1e-4  /* Of the mean cost. It only keeps the logarithm of 0 finite. */
#define OUTLIER_DEVIATIONS 6 /* Of the median one, which is two thirds of the standard one. */

void ep_observer_init(struct ep_observer *o, const struct ep_trend *trend,
		      const struct ep_history_event *event)
{
	*o = (struct ep_observer){ event, trend };
	EP_AUTO_FREE uint32_t *next = ep_alloc_zeroed(trend->points.count, sizeof(*next));
	const uint32_t *point_of_run = trend->point_of_run.items;
	ep_vec_for(value, &event->total.values)
		if (point_of_run[value->run] != EP_NO_POINT)
			next[point_of_run[value->run]]++;
	ep_vec_push(&o->starts, 0);
	for (uint32_t point = 0; point < trend->points.count; point++) {
		if (!next[point])
			continue;
		uint32_t start = *ep_vec_last(&o->starts);
		ep_vec_push(&o->points, point);
		ep_vec_push(&o->starts, start + next[point]);
		next[point] = start;
	}
	size_t runs = event->total.values.count;
	o->totals = ep_alloc_zeroed(runs + 1, sizeof(*o->totals));
	o->values = ep_alloc_zeroed(runs + 1, sizeof(*o->values));
	for (size_t run = 0; run < trend->point_of_run.count;
	     run++) /* For runs that are left out, or lack the event. */
		ep_vec_push(&o->places, (uint32_t)runs);
	ep_vec_for(value, &event->total.values)
		if (point_of_run[value->run] != EP_NO_POINT)
			o->totals[*ep_vec_at(&o->places, value->run) =
					  next[point_of_run[value->run]]++] = *value;
}

void ep_observer_free(struct ep_observer *o)
{
	ep_vec_free(&o->points);
	ep_vec_free(&o->starts);
	ep_vec_free(&o->places);
	free(o->totals);
	free(o->values);
}

static void spread_out(struct ep_observer *o, const struct ep_series *series)
{
	memset(o->values, 0, *ep_vec_last(&o->starts) * sizeof(*o->values));
	ep_vec_for(value, &series->values)
		o->values[o->places.items[value->run]] = *value;
}

static bool reaches_in(const struct ep_observer *o, size_t from, size_t to, double share)
{
	double own = 0, whole = 0;
	for (size_t run = o->starts.items[from]; run < o->starts.items[to]; run++) {
		own += o->values[run].cost;
		whole += o->totals[run].cost;
	}
	return own > 0 && own >= share * whole;
}

bool ep_observer_reaches(struct ep_observer *o, const struct ep_series *series, double share)
{
	bool reaches = false;
	ep_vec_for(value, &series->values) /* Most functions are ruled out by this alone. */
		reaches |= value->cost >= share * o->totals[o->places.items[value->run]].cost;
	if (!reaches)
		return false;
	spread_out(o, series);
	size_t count = o->points.count;
	for (size_t to = EP_MIN(POINTS_FOR_SHARE, count); to <= count; to++)
		if (reaches_in(o, to - EP_MIN(POINTS_FOR_SHARE, count), to, share))
			return true;
	return reaches_in(o, count - 1, count, share);
}

static int compare_doubles(const void *left, const void *right)
{
	return EP_COMPARE(*(const double *)left, *(const double *)right);
}

static double median_of(const double *values, size_t count)
{
	if (!count)
		return 0;
	EP_AUTO_FREE double *sorted = ep_memdup(values, count * sizeof(*values));
	qsort(sorted, count, sizeof(*sorted), compare_doubles);
	return (sorted[(count - 1) / 2] + sorted[count / 2]) / 2;
}

/* Where a point has three runs or more, one that is far from the rest takes their median. */
static void replace_wild_runs(const struct ep_observer *o, double *costs, double step)
{
	const uint32_t *starts = o->starts.items;
	EP_AUTO_FREE double *medians = ep_alloc_zeroed(o->points.count, sizeof(*medians));
	EP_VEC(double) deviations = { 0 };
	for (size_t p = 0; p < o->points.count; p++) {
		medians[p] = median_of(costs + starts[p], starts[p + 1] - starts[p]);
		for (size_t run = starts[p]; run < starts[p + 1]; run++)
			if (costs[run] != medians[p])
				ep_vec_push(&deviations,
					    fabs(log((costs[run] + step) / (medians[p] + step))));
	}
	double usual = deviations.count > 4 ? median_of(deviations.items, deviations.count) : 0.05;
	ep_vec_free(&deviations);
	for (size_t p = 0; p < o->points.count; p++) {
		double reach =
			OUTLIER_DEVIATIONS * fmax(usual, sqrt(step / (medians[p] + step)) / 2);
		for (size_t run = starts[p]; starts[p + 1] - starts[p] >= 3 && run < starts[p + 1];
		     run++)
			if (fabs(log((costs[run] + step) / (medians[p] + step))) > reach)
				costs[run] = medians[p];
	}
}

static bool is_sampled(const struct ep_observer *o)
{
	return o->event->measure.precision == EP_PRECISION_SAMPLED;
}

static struct ep_observation observe_point(const struct ep_observer *o, size_t point,
					   const double *costs, double step, bool is_share)
{
	size_t from = o->starts.items[point], to = o->starts.items[point + 1];
	struct ep_observation seen = { .runs = (uint32_t)(to - from) };
	double n = seen.runs, events = 0, samples = 0, others = 0;
	for (size_t run = from; run < to; run++) {
		seen.cost += costs[run] / n;
		others += is_share ? 0 : (o->totals[run].cost - o->values[run].cost) / n;
		events += o->values[run].cost;
		samples += o->values[run].samples;
	}
	for (size_t run = from; n > 1 && run < to; run++)
		seen.within += pow((costs[run] - seen.cost) / (seen.cost + step), 2) / (n - 1) / n;
	/* As in diff: binomial, none if every event was sampled, and one sample's worth besides. */
	double rest = is_share ? 1 - seen.cost : others / (others + seen.cost + step);
	double unsampled = events > 0 ? fmax(1 - samples / events, 0) : 0;
	if (is_sampled(o)) {
		double poisson = step / (seen.cost + step) / n;
		double binomial = (seen.cost * step * fmax(rest, 0) * unsampled + step * step) /
				  pow(seen.cost + step, 2) / n;
		/* Bytes are sampled at random, so not even their total is steady. */
		seen.sampling = o->event->measure.unit == EP_UNIT_BYTES ? poisson : binomial;
		seen.unseen = n > 1 ? seen.sampling : poisson;
	}
	seen.follows_other_setup =
		point &&
		ep_trend_points_differ(o->trend, &o->event->measure, o->points.items[point - 1],
				       o->points.items[point]) != EP_SETUP_PARTS;
	return seen;
}

struct ep_trend_row ep_observe(struct ep_observer *o, const struct ep_series *series)
{
	spread_out(o, series);
	bool is_share = o->trend->options.normalize && series->function;
	size_t runs = *ep_vec_last(&o->starts);
	EP_AUTO_FREE double *costs = ep_alloc_zeroed(runs, sizeof(*costs));
	double cost = 0, samples = 0;
	for (size_t run = 0; run < runs; run++) {
		double whole = is_share ? fmax(o->totals[run].cost, 1) : 1;
		cost += costs[run] = o->values[run].cost / whole;
		samples += o->values[run].samples;
	}
	struct ep_trend_row row = { series->object, series->function,
				    ep_alloc_zeroed(o->points.count, sizeof(*row.costs)),
				    cost > 0 && samples > 0 ? cost / samples : 1,
				    .call = series->call };
	if (!is_sampled(o))
		row.step = cost > 0 ? UNSAMPLED_STEP * cost / (double)runs : 1;
	replace_wild_runs(o, costs, row.step);
	for (size_t point = 0; point < o->points.count; point++)
		row.costs[point] = observe_point(o, point, costs, row.step, is_share);
	return row;
}
