/* Whether a slowdown past the threshold is certain, ruled out, or neither. */
#pragma once
#include "report/diff/comparison.h"

/* Checks the conditions of the runs, once their events are measured. */
void ep_diff_find_obstacles(struct ep_comparison *comparison,
			    const struct ep_filter_options *filter);

/* alpha is the chance of error that each of its rows has. */
void ep_diff_apply_gate(struct ep_comparison *comparison, double alpha);
