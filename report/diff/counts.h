/* Each event's count in each run of files from `stat`, scaled and merged as `stat` shows it. */
#pragma once
#include "report/diff/comparison.h"

/* Returns how many events both sides have, or -1. */
int ep_diff_measure_counts(struct ep_comparison *comparison, const struct ep_filter_options *filter,
			   struct ep_error *err);
