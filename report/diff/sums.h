/* Sums one row's cost over the runs of one side. A run that is not added counts as zero. */
#pragma once
#include <math.h>

#include "report/diff/statistics.h"

struct ep_cost_sums {
	double sum, squares;
	double independent, sampled; /* Sums of the two kinds of variance below. */
};

/* A run in which `samples` samples, worth `period` events in all, were `share` of the whole. Its
 * cost is the period times `scale`. */
static inline void ep_cost_sums_add(struct ep_cost_sums *sums, double samples, double period,
				    double share, double scale)
{
	double cost = period * scale;
	sums->sum += cost;
	sums->squares += cost * cost;
	if (samples <= 0 || period == 0)
		return;
	/* Poisson's, as if each sample came by chance. */
	double variance = cost * cost / samples;
	sums->independent += variance;
	/* The binomial's, given the run's length; and none if every event was sampled. */
	sums->sampled += variance * fmax(1 - share, 0) * fmax(1 - samples / fabs(period), 0);
}

/* For sums of which no run is in both. */
static inline void ep_cost_sums_join(struct ep_cost_sums *sums, const struct ep_cost_sums *more)
{
	sums->sum += more->sum;
	sums->squares += more->squares;
	sums->independent += more->independent;
	sums->sampled += more->sampled;
}

/* `step` is the cost of one sample, which any run may be off by, even one that has none. Nothing
 * shows how the length of a lone run varies, so it gets the larger kind of variance. */
static inline struct ep_run_cost ep_cost_from_sums(const struct ep_cost_sums *sums, size_t runs,
						   double step)
{
	runs = EP_MAX(runs, 1);
	double n = (double)runs, mean = sums->sum / n;
	return (struct ep_run_cost){
		.runs = runs,
		.mean = mean,
		.variance = runs > 1 ? fmax(sums->squares - n * mean * mean, 0) / (n - 1) : 0,
		.sampling_variance =
			(runs > 1 ? sums->sampled : sums->independent) / n + step * step,
	};
}
