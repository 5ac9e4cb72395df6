#include "report/diff/gate.h"

/* For planning, where no variation has been seen. */
#define USUAL_VARIATION 0.05
#define FEWEST_RUNS 5
#define MOST_RUNS 100000

/* How many runs a side would shrink the interval to the gap between the change and the threshold.
 * An unclear change is taken to be none. */
static uint64_t runs_to_decide(const struct ep_diff_event *event, const struct ep_diff_row *row,
			       double threshold, double alpha)
{
	double variation = ep_diff_event_has_lone_runs(event) ? 2 * pow(USUAL_VARIATION, 2) : 0;
	double mean = fmax(row->cost[EP_BASE].mean, row->cost[EP_NEW].mean);
	for (int side = 0; side < EP_SIDES; side++)
		variation += fmax(row->cost[side].variance, row->cost[side].sampling_variance) /
			     pow(mean, 2);
	double change = row->verdict == EP_SLOWER && isfinite(row->change) ? row->change : 0;
	double gap = change > threshold ? log1p(change) : log1p(threshold) - log1p(change);
	double z = ep_student_quantile(alpha, INFINITY) + 1; /* One more, to make success likely. */
	double runs = z * z * variation / pow(fmax(gap, 1e-4), 2);
	double least = fmax(FEWEST_RUNS,
			    1.5 * (double)EP_MIN(row->cost[EP_BASE].runs, row->cost[EP_NEW].runs));
	runs = fmin(fmax(runs, least), MOST_RUNS);
	double step = pow(10, floor(log10(runs)) - (runs >= 10));
	return (uint64_t)(ceil(runs / step) * step);
}

static void apply(struct ep_comparison *comparison, const struct ep_diff_event *event,
		  struct ep_diff_row *row, double alpha)
{
	struct ep_gate *gate = &comparison->gate;
	double threshold = comparison->options.fail_above / 100;
	/* Without sampling error, the interval is already all noise. */
	double noise = event->measure.precision == EP_PRECISION_SAMPLED
			       ? ep_diff_unseen_noise(&comparison->options, event)
			       : 0;
	/* The margin keeps rounding from failing a change of exactly the threshold. */
	row->fails_gate = row->interval.low > noise && row->change > threshold + 1e-12;
	gate->failures += row->fails_gate;
	if (row->fails_gate || (1 + row->interval.high) * (1 + noise) <= 1 + threshold)
		return;
	uint64_t runs = runs_to_decide(event, row, threshold, alpha);
	gate->is_held_by_drift |= event->drift < 0 && 1 / (1 + event->drift) > 1 + threshold;
	if (!gate->undecided++ || runs > gate->runs_needed) {
		gate->runs_needed = runs;
		gate->hardest = row->function ? row->function : event->name;
	}
}

void ep_diff_apply_gate(struct ep_comparison *comparison, double alpha)
{
	if (comparison->options.fail_above < 0)
		return;
	ep_vec_for(event, &comparison->resources)
		if (ep_cost_is_time(&event->measure) && !comparison->options.normalize)
			apply(comparison, event, &event->total, alpha);
	ep_vec_for(event, &comparison->events) {
		if (!comparison->options.normalize)
			apply(comparison, event, &event->total, alpha);
		ep_vec_for(row, &event->rows)
			if (!row->minor)
				apply(comparison, event, row, alpha);
	}
}
