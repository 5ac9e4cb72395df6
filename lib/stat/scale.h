/* From raw counts to estimates: what each gained since the last reading, scaled up for the time
 * that it had no counter. */
#pragma once
#include "lib/stat/merge.h"
#include "lib/stat/scope.h"

struct ep_scaled_count {
	const struct ep_count *count;
	long double value;
	/* For the share that is shown. Time that a task spent elsewhere is left out if known. */
	long double enabled;
	uint64_t running;
};

typedef EP_VEC(struct ep_scaled_count) ep_scaled_count_vec;

/* The counts as last read. Zero is the start of a run. */
struct ep_baseline {
	struct ep_pool counters;
	EP_VEC(struct ep_read_value) values;
	uint64_t elapsed_ns;
};

void ep_baseline_free(struct ep_baseline *baseline); /* Leaves it zero. */

struct ep_scaling {
	const struct ep_evlist *evlist;
	const struct ep_merge *merge;
	const struct ep_scopes *scopes;
	bool no_scale;
};

/* Appends the estimates, which borrow the counts, and moves the baseline up to them. */
void ep_scale_counts(const struct ep_scaling *scaling, const struct ep_counts *counts,
		     struct ep_baseline *baseline, ep_scaled_count_vec *estimates);
