/* Which moment is a heap's peak is itself an estimate. Where two are about as high, each recording
 * may take another, and then functions differ although the programs do not. */
#pragma once
#include "report/diff/comparison.h"

/* Zero for an event that is no sampled peak. */
struct ep_peak_doubt ep_peak_doubt_of(const struct ep_comparison *comparison,
				      const struct ep_diff_event *event);
/* Widens the range of the ratio of new to base. */
struct ep_range ep_peak_doubt_widen(struct ep_peak_doubt doubt, struct ep_range ratio, double base,
				    double new);
