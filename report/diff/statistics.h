/* How sure a ratio of two means is. docs/statistics.md gives the reasoning. */
#pragma once
#include "lib/base/map.h"
#include "lib/base/vec.h"

/* One run shows nothing of the machine's noise, so this much of a change is put down to it. */
#define EP_LONE_RUN_NOISE 0.5
/* Where costs are noisy, one run may lack a row of this share by chance, such as a stray wait. */
#define EP_STRAY_SHARE 0.05

/* One side's cost per run. Both variances are those of a single run. */
struct ep_run_cost {
	size_t runs;
	double mean;
	double variance;	  /* As seen between the runs; 0 if there is only one. */
	double sampling_variance; /* What sampling alone would cause. */
};

struct ep_range {
	double low, high;
};

/* A chance of error, and the quantiles that were worked out for it. Set the first two; zero the
 * rest. */
struct ep_level {
	double alpha;
	bool sequential; /* The chance is that of ever being wrong, as runs are added. */
	struct ep_map quantiles;
};

/* The t that Student's distribution exceeds, on either side, with probability alpha. With
 * infinite degrees of freedom it is the normal distribution. */
double ep_student_quantile(double alpha, double degrees);

/* Holds new / base, but for a chance of alpha. It has no upper end if base may be zero. */
struct ep_range ep_ratio_interval(struct ep_run_cost base, struct ep_run_cost new,
				  struct ep_level *level);

void ep_level_free(struct ep_level *level);

/* How a part of a profile changed, and what it cost before. */
struct ep_movement {
	double ratio, weight;
};

typedef EP_VEC(struct ep_movement) ep_movements;

/* The median by weight; 1 if they weigh nothing. Sorts them. */
double ep_median_ratio(ep_movements *movements);
