/* Sums readings into figures, one for each event in each scope, and averages those over runs. */
#pragma once
#include "lib/stat/mean.h"
#include "lib/stat/scale.h"

#define EP_MAX_FIGURES ((size_t)1 << 20)

/* What all readings of one recording share. */
struct ep_counts_totals {
	const struct ep_evlist *evlist;
	struct ep_merge merge;
	struct ep_scopes scopes;
	bool no_scale;
};

/* Borrows the header and the evlist. */
void ep_counts_totals_init(struct ep_counts_totals *totals, const struct ep_header *header,
			   const struct ep_evlist *evlist, const struct ep_counts_options *options);
void ep_counts_totals_free(struct ep_counts_totals *totals);

struct ep_figure {
	uint32_t scope, event; /* In the totals' scopes and merged events. */
	uint32_t cpus;	       /* How many were summed. */
	/* In the event's unit, over the readings in which it was counted. Empty if there was none.
	 */
	struct ep_mean mean;
	long double enabled, running; /* Summed over the readings. */
};

/* Zero is empty. */
struct ep_figures {
	EP_VEC(struct ep_figure) all;
	struct ep_map numbers;	/* By scope and event. */
	struct ep_mean elapsed; /* In ns. Its count is that of the readings. */
};

/* Takes what was counted since the baseline as one more observation of each figure. */
int ep_counts_totals_add(struct ep_counts_totals *totals, const struct ep_counts *counts,
			 struct ep_baseline *baseline, struct ep_figures *figures,
			 struct ep_error *err);
/* Adds, uncounted, the events that no reading had, and puts the figures in the order to show them.
 * Nothing can be added afterwards. */
int ep_counts_totals_complete(struct ep_counts_totals *totals, struct ep_figures *figures,
			      struct ep_error *err);
void ep_figures_free(struct ep_figures *figures); /* Leaves it empty and usable. */

/* The percentage of its time that the event had a counter. */
static inline double ep_figure_share(const struct ep_figure *figure)
{
	return figure->running < figure->enabled ? (double)(100 * figure->running / figure->enabled)
						 : 100;
}
