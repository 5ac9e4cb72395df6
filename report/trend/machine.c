#include "report/trend/machine.h"

#include <math.h>

/* Recordings that are hours apart may differ by this much, if too few of them show otherwise. */
#define UNSEEN_DRIFT 0.1
#define FEWEST_STEPS 4
/* They differ by this much even on a quiet machine, and not all functions feel a change alike. */
#define LEAST_DRIFT 0.03
#define MEDIAN_STEPS_IN_LIMIT 4.5 /* Three standard deviations. */
/* A change of the bulk shows in every function, so it takes more evidence than one of the total. */
#define BULK_CAUTION 1.5

struct machine_noise {
	size_t count;
	struct ep_observation *speeds; /* By point: the bulk's cost, in the total's unit. */
	ep_changes changes; /* Those of the bulk that are too large to be the machine's. */
	double drift; /* How far its speed may have changed without the points' noise showing it. */
	bool is_estimated;
	double lone, stray; /* See struct ep_change_search. */
};

/* By row, and for the rest of the total in its place. */
static double part_at(const struct ep_trend_event *event, size_t row, size_t point)
{
	double cost = event->rows.items[row].costs[point].cost;
	for (size_t other = 1; !row && other < event->rows.count; other++)
		cost -= event->rows.items[other].costs[point].cost;
	return cost;
}

static double usual_cost(const struct ep_trend_event *event, size_t row, ep_movements *scratch)
{
	scratch->count = 0;
	for (size_t point = 0; point < event->points.count; point++)
		ep_vec_push(scratch, { part_at(event, row, point), 1 });
	return ep_median_ratio(scratch);
}

/* The median, by cost, of each function's ratio to its usual cost. */
static void measure_speeds(struct machine_noise *noise, const struct ep_trend_event *event)
{
	ep_movements movements = { 0 };
	EP_AUTO_FREE double *usual = ep_alloc_zeroed(event->rows.count, sizeof(*usual));
	double whole = event->rows.items[0].step;
	for (size_t row = 0; row < event->rows.count; row++)
		whole += usual[row] = fmax(usual_cost(event, row, &movements), 0);
	for (size_t point = 0; point < noise->count; point++) {
		movements.count = 0;
		for (size_t row = 0; row < event->rows.count; row++)
			if (usual[row] > 0 && part_at(event, row, point) > 0)
				ep_vec_push(&movements, { part_at(event, row, point) / usual[row],
							  usual[row] });
		noise->speeds[point] = event->rows.items[0].costs[point];
		noise->speeds[point].cost = whole * ep_median_ratio(&movements);
	}
	ep_vec_free(&movements);
}

/* A machine's speed wanders, so two stretches of time may differ as much as two neighbours can. */
static double usual_wander(const struct ep_observation *points, size_t count, double step)
{
	ep_movements steps = { 0 };
	for (size_t i = 1; i < count; i++)
		ep_vec_push(
			&steps,
			{ fabs(log((points[i].cost + step) / (points[i - 1].cost + step))), 1 });
	double usual = steps.count >= FEWEST_STEPS ? ep_median_ratio(&steps) : 0;
	ep_vec_free(&steps);
	return expm1(MEDIAN_STEPS_IN_LIMIT * usual);
}

/* As in diff, an interval holds whether or not the change was drift, as far as it can have been. */
static struct ep_range within_drift(const void *context, const struct ep_change *change)
{
	double drift = 1 + ((const struct machine_noise *)context)->drift;
	double ratio = fmax(fmin(1 + ep_change_size(change), drift), 1 / drift);
	return (struct ep_range){ 1 / fmax(ratio, 1), 1 / fmin(ratio, 1) };
}

/* For the costs of the whole program, from which nothing can be taken out. */
static void search_whole(const struct machine_noise *noise, struct ep_observation *points,
			 double step, double alpha, double caution, ep_changes *changes,
			 struct ep_change *newest)
{
	double wander =
		noise->is_estimated ? caution * usual_wander(points, noise->count, step) : 0;
	ep_find_changes(&(struct ep_change_search){ points, noise->count, step, alpha, noise->lone,
						    0, within_drift, noise, wander },
			changes, newest);
}

/* drift is the percentage that the machine's speed may change by; negative to estimate it. */
static void find_noise(struct machine_noise *noise, const struct ep_trend_event *event,
		       double drift, double alpha)
{
	size_t count = event->points.count;
	noise->count = count;
	noise->speeds = ep_alloc_zeroed(count, sizeof(*noise->speeds));
	noise->is_estimated = drift < 0;
	noise->drift = drift >= 0 ? drift / 100 : count > FEWEST_STEPS ? LEAST_DRIFT : UNSEEN_DRIFT;
	measure_speeds(noise, event);
	search_whole(noise, noise->speeds, event->rows.items[0].step, alpha, BULK_CAUTION,
		     &noise->changes, &(struct ep_change){ 0 });
}

/* The factor by which the machine may have slowed a point. */
static double factor_at(const struct machine_noise *noise, size_t point)
{
	const struct ep_observation *speed = &noise->speeds[point];
	return speed->level > 0 ? speed->cost / speed->level : 1;
}

struct correction {
	const struct machine_noise *noise;
	double *sums; /* Of the logarithms of the factors before each point. */
};

/* An interval must hold whether or not what was taken out was the machine's. */
static struct ep_range widening_of(const void *context, const struct ep_change *change)
{
	const struct correction *c = context;
	double before = (c->sums[change->at] - c->sums[change->first]) /
			(double)(change->at - change->first),
	       after = (c->sums[change->end] - c->sums[change->at]) /
		       (double)(change->end - change->at);
	double uneven = 1 + fmin(LEAST_DRIFT, c->noise->drift), taken_out = exp(after - before);
	struct ep_range widening = { fmin(taken_out, 1 / uneven), fmax(taken_out, uneven) };
	ep_vec_for(common, &c->noise->changes) {
		bool is_part =
			change->kind == EP_CHANGE_GRADUAL
				? common->at > change->first && common->at < change->end
				: common->kind != EP_CHANGE_GRADUAL && common->at == change->at;
		if (!is_part)
			continue;
		widening.low = fmin(widening.low,
				    (1 + common->interval.low) * common->before / common->after);
		widening.high = fmax(widening.high,
				     (1 + common->interval.high) * common->before / common->after);
	}
	return widening;
}

static void search_without_noise(const struct machine_noise *noise, struct ep_trend_row *row,
				 double alpha)
{
	EP_AUTO_FREE struct ep_observation *points =
		ep_memdup(row->costs, noise->count * sizeof(*points));
	EP_AUTO_FREE double *sums = ep_alloc_zeroed(noise->count + 1, sizeof(*sums));
	for (size_t i = 0; i < noise->count; i++) {
		points[i].cost /= factor_at(noise, i);
		points[i].within = fmax(points[i].within - noise->speeds[i].within, 0);
		sums[i + 1] = sums[i] + log(factor_at(noise, i));
	}
	ep_find_changes(&(struct ep_change_search){ points, noise->count, row->step, alpha,
						    noise->lone, noise->stray, widening_of,
						    &(struct correction){ noise, sums } },
			&row->changes, &row->newest);
	for (size_t i = 0; i < noise->count; i++)
		row->costs[i].is_outlier = points[i].is_outlier || noise->speeds[i].is_outlier;
}

static void free_noise(struct machine_noise *noise)
{
	free(noise->speeds);
	ep_vec_free(&noise->changes);
}

/* What diff allows for, where there are too few runs to show the noise. */
static void allow_for_lone_runs(struct machine_noise *noise, const struct ep_trend_event *event,
				const struct ep_trend_options *options)
{
	noise->lone = options->drift >= 0 ? options->drift / 100 : EP_LONE_RUN_NOISE;
	if (event->measure.precision == EP_PRECISION_SAMPLED || noise->lone == 0)
		return;
	for (size_t i = 0; i < event->points.count; i++) {
		double whole = options->normalize ? 1 : event->rows.items[0].costs[i].cost;
		noise->stray = fmax(noise->stray, EP_STRAY_SHARE * whole);
	}
}

void ep_trend_search(struct ep_trend_event *event, const struct ep_trend_options *options,
		     double alpha)
{
	EP_CLEANUP(free_noise) struct machine_noise noise = { 0 };
	if (!event->measure.repeatable)
		allow_for_lone_runs(&noise, event, options);
	if (!event->measure.repeatable && !options->normalize)
		find_noise(&noise, event, options->drift, alpha);
	/* Totals from different machines say nothing. */
	for (size_t i = options->normalize; i < event->rows.count; i++) {
		struct ep_trend_row *row = &event->rows.items[i];
		if (noise.count && !i)
			search_whole(&noise, row->costs, row->step, alpha, 1, &row->changes,
				     &row->newest);
		else if (noise.count)
			search_without_noise(&noise, row, alpha);
		else
			ep_find_changes(&(struct ep_change_search){ row->costs, event->points.count,
								    row->step, alpha, noise.lone,
								    noise.stray },
					&row->changes, &row->newest);
	}
}
