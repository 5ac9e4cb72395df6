#include "report/trend/machine.h"

#include <math.h>

/* Recordings that are hours apart differ by this much even on a quiet machine, */
#define LEAST_DRIFT 0.1
/* and not all functions feel it alike. */
#define UNEVEN_DRIFT 0.03
#define LONE_RUN_NOISE 0.5
#define MEDIAN_STEPS_IN_LIMIT 4.5 /* Three standard deviations. */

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
static void measure_speeds(struct ep_machine_noise *noise, const struct ep_trend_event *event)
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

/* As in diff, two stretches of time may differ as much as two single runs can. */
static double estimate_limit(const struct ep_machine_noise *noise)
{
	const struct ep_observation *speeds = noise->speeds;
	ep_movements steps = { 0 };
	for (size_t i = 1; i < noise->count; i++)
		ep_vec_push(&steps,
			    { fabs(log(speeds[i].cost / speeds[i - 1].cost)) * sqrt(speeds[i].runs),
			      1 });
	double usual = steps.count >= 4 ? ep_median_ratio(&steps) : 0;
	ep_vec_free(&steps);
	return fmax(LEAST_DRIFT, MEDIAN_STEPS_IN_LIMIT * usual);
}

static struct ep_range within_limit(const void *context, const struct ep_change *change)
{
	double limit = 1 + ((const struct ep_machine_noise *)context)->limit;
	return change->after > change->before ? (struct ep_range){ 1 / limit, 1 }
					      : (struct ep_range){ 1, limit };
}

void ep_machine_noise_find(struct ep_machine_noise *noise, const struct ep_trend_event *event,
			   double drift, double alpha)
{
	*noise = (struct ep_machine_noise){
		event->points.count, ep_alloc_zeroed(event->points.count, sizeof(*noise->speeds))
	};
	measure_speeds(noise, event);
	noise->limit = drift >= 0 ? drift / 100 : estimate_limit(noise);
	ep_find_changes(&(struct ep_change_search){ noise->speeds, noise->count,
						    event->rows.items[0].step, alpha,
						    LONE_RUN_NOISE, within_limit, noise },
			&noise->changes, &(struct ep_change){ 0 });
}

/* The factor by which the machine may have slowed a point. */
static double factor_at(const struct ep_machine_noise *noise, size_t point)
{
	const struct ep_observation *speed = &noise->speeds[point];
	return speed->level > 0 ? speed->cost / speed->level : 1;
}

struct correction {
	const struct ep_machine_noise *noise;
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
	double uneven = 1 + fmin(UNEVEN_DRIFT, c->noise->limit), taken_out = exp(after - before);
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

void ep_machine_noise_search(const struct ep_machine_noise *noise, struct ep_trend_row *row,
			     double alpha, struct ep_change *newest)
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
						    LONE_RUN_NOISE, widening_of,
						    &(struct correction){ noise, sums } },
			&row->changes, newest);
	for (size_t i = 0; i < noise->count; i++)
		row->costs[i].is_outlier = points[i].is_outlier || noise->speeds[i].is_outlier;
}

void ep_machine_noise_free(struct ep_machine_noise *noise)
{
	free(noise->speeds);
	ep_vec_free(&noise->changes);
}
