#include "report/diff/peaks.h"

#include <math.h>

/* With this many runs a side, the choice of the moment shows in how the runs vary. */
#define ENOUGH_RUNS 5

static double error_of_change(const struct ep_diff_row *row)
{
	const struct ep_run_cost *base = &row->cost[EP_BASE], *new = &row->cost[EP_NEW];
	return sqrt(base->sampling_variance / (double)EP_MAX(base->runs, 1) +
		    new->sampling_variance / (double)EP_MAX(new->runs, 1));
}

/* Another moment has the same total, within its error. So it can give a function only what it
 * takes from the others, and that error. */
struct ep_peak_doubt ep_peak_doubt_of(const struct ep_comparison *comparison,
				      const struct ep_diff_event *event)
{
	const struct ep_evsel *evsel = comparison->of_counts || !comparison->profiles[EP_NEW]
					       ? NULL
					       : comparison->profiles[EP_NEW]
							 ->events.items[event->in_profile[EP_NEW]]
							 .evsel;
	const struct ep_run_cost *totals = event->total.cost;
	if (!evsel || ep_evsel_blocks(evsel) != EP_BLOCKS_AT_PEAK ||
	    event->measure.precision != EP_PRECISION_SAMPLED ||
	    EP_MIN(totals[EP_BASE].runs, totals[EP_NEW].runs) >= ENOUGH_RUNS)
		return (struct ep_peak_doubt){ 0 };
	double error = 2 * error_of_change(&event->total);
	if (comparison->options.normalize)
		error /= fmax(fmax(totals[EP_BASE].mean, totals[EP_NEW].mean), 1);
	struct ep_peak_doubt doubt = { error, error };
	ep_vec_for(row, &event->rows) {
		double change = row->cost[EP_NEW].mean - row->cost[EP_BASE].mean;
		if (fabs(change) > 3 * error_of_change(row))
			*(change < 0 ? &doubt.rise : &doubt.fall) += fabs(change);
	}
	return doubt;
}

struct ep_range ep_peak_doubt_widen(struct ep_peak_doubt doubt, struct ep_range ratio, double base,
				    double new)
{
	if (doubt.rise > 0 && new > 0)
		ratio.low = fmin(ratio.low, new / (fmax(base, 0) + doubt.rise));
	if (doubt.fall > 0 && base > 0)
		ratio.high = fmax(ratio.high, (fmax(new, 0) + doubt.fall) / base);
	return ratio;
}
