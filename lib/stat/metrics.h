/* Figures that follow from two counts: CPUs utilized, instructions per cycle, miss ratios. */
#pragma once
#include "lib/stat/totals.h"

struct ep_metric {
	const char *unit; /* Static; NULL if the figure has no metric. */
	double value;
	int decimals;
	bool is_percent;
};

/* One for each figure, in a new array. */
EP_ALLOCATES struct ep_metric *ep_metrics_derive(const struct ep_counts_totals *totals,
						 const struct ep_figures *figures);
