/* Makes a comparison: samples.c or counts.c fills in the costs, and judge.c the verdicts. */
#pragma once
#include "report/diff/comparison.h"
#include "report/diff/run_costs.h"

/* Gives the functions and objects of both profiles the names under which they match, and compares
 * them. Fails if there is nothing to compare. Free the comparison even then. */
int ep_compare(struct ep_comparison *comparison, struct ep_profile profiles[EP_SIDES],
	       struct ep_run_costs costs[EP_SIDES], const struct ep_diff_options *options,
	       const struct ep_filter_options *filter, struct ep_error *err);
