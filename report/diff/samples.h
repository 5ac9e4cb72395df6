/* Turns each side's sums into rows, under the names by which the sides match. */
#pragma once
#include "report/diff/comparison.h"
#include "report/diff/run_costs.h"

/* Returns how many events both sides have. */
int ep_diff_measure_samples(struct ep_comparison *comparison, struct ep_profile profiles[EP_SIDES],
			    struct ep_run_costs costs[EP_SIDES],
			    const struct ep_filter_options *filter);
