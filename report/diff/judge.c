#include "report/diff/judge.h"

#include "report/diff/gate.h"
#include "report/diff/peaks.h"

/* The minor and scant rows' part of the chance of error. They are many, and an equal part for each
 * would widen the intervals that matter. */
#define MINOR_ROWS_PART 0.1
/* Batches of runs differ by this much even on a machine whose runs agree within a batch. */
#define LEAST_DRIFT 0.03
/* A row is settled once its interval is this near to no change, or to this part of the total. */
#define NEGLIGIBLE_CHANGE 0.05
#define NEGLIGIBLE_SHARE 0.01
/* Standard errors of sampling by which a cost must exceed zero for its share to mean much. */
#define SCANT_ERRORS 2
#define ROUNDING_ERROR 1e-12

static double ratio_of(double base, double new)
{
	return base > 0 ? fmax(new, 0) / base : new > 0 ? INFINITY : 1;
}

/* A profile of changes has negative costs. This is the new cost that is as far from the base's size
 * as the true one is from the base. */
static double against_size_of(double base, double new)
{
	return new + (fabs(base) - base);
}

static double change_of(double base, double new)
{
	return base != 0  ? against_size_of(base, new) / fabs(base) - 1
	       : new != 0 ? copysign(INFINITY, new)
			  : 0;
}

static void weigh_row(const struct ep_diff_options *options, const struct ep_diff_event *event,
		      struct ep_diff_row *row)
{
	row->share = 0;
	row->is_scant = true;
	for (int side = 0; side < EP_SIDES; side++) {
		const struct ep_run_cost *cost = &row->cost[side];
		row->is_scant &= fabs(cost->mean) <
				 SCANT_ERRORS * sqrt(cost->sampling_variance / (double)cost->runs);
		double whole = options->normalize ? 1 : event->whole[side] ?: event->total.cost[side].mean;
		row->share = fmax(row->share, whole > 0 ? fabs(row->cost[side].mean) / whole : 0);
	}
	row->minor = 100 * row->share < options->min_share;
}

/* How the bulk of the profile moved: the median, by cost, of its functions' ratios. Functions too
 * small to have a steady ratio count as one. */
static double common_ratio(const struct ep_diff_event *event)
{
	double whole = event->total.cost[EP_BASE].mean;
	double rest[EP_SIDES] = { whole, event->total.cost[EP_NEW].mean };
	ep_movements movements = { 0 };
	ep_vec_for(row, &event->rows) {
		if (row->self[EP_BASE] < whole / 50)
			continue;
		ep_vec_push(&movements, { ratio_of(row->self[EP_BASE], row->self[EP_NEW]),
					  row->self[EP_BASE] });
		rest[EP_BASE] -= row->self[EP_BASE];
		rest[EP_NEW] -= row->self[EP_NEW];
	}
	ep_vec_push(&movements, { ratio_of(rest[EP_BASE], rest[EP_NEW]), rest[EP_BASE] });
	double median = ep_median_ratio(&movements);
	ep_vec_free(&movements);
	return median;
}

/* Runs that follow each other share the machine's speed at that time, so more of them do not
 * average it out. Two batches may differ as much as two single runs do. */
static double drift_limit(const struct ep_diff_options *options, const struct ep_diff_event *event)
{
	if (event->measure.repeatable || options->normalize || options->sequential)
		return 0;
	if (options->drift >= 0)
		return options->drift / 100;
	const struct ep_run_cost *totals = event->total.cost;
	if (totals[EP_BASE].runs == 1 && totals[EP_NEW].runs == 1)
		return 0;
	double variation = 0;
	for (int side = 0; side < EP_SIDES; side++)
		if (totals[side].mean > 0)
			variation += totals[side].variance / pow(totals[side].mean, 2);
	return fmax(LEAST_DRIFT, 2 * sqrt(variation));
}

static double drift_of(const struct ep_diff_options *options, const struct ep_diff_event *event)
{
	double limit = 1 + drift_limit(options, event);
	return fmin(fmax(common_ratio(event), 1 / limit), limit) - 1;
}

static struct ep_range ratio_interval(const struct ep_diff_options *options,
				      const struct ep_diff_event *event,
				      const struct ep_diff_row *row, struct ep_level *level)
{
	struct ep_run_cost base = row->cost[EP_BASE], new = row->cost[EP_NEW];
	new.mean = fmax(against_size_of(base.mean, new.mean), 0);
	base.mean = fabs(base.mean);
	struct ep_range ratio = ep_ratio_interval(base, new, level);
	if (event->measure.precision == EP_PRECISION_SAMPLED)
		return ratio;
	double noise = 1 + ep_diff_unseen_noise(options, event);
	double stray =
		EP_STRAY_SHARE * (options->normalize && row->function
					  ? 1
					  : fmax(event->whole[EP_BASE], event->whole[EP_NEW]));
	if (isinf(ratio.low)) /* The base has exactly none, which is less than one unit. */
		ratio.low = noise > 1 ? new.mean / stray : fmax(new.mean, 2);
	if (ratio.high == 0 && noise > 1)
		ratio.high = stray / base.mean;
	return (struct ep_range){ ratio.low / noise, ratio.high * noise };
}

static void judge_row(const struct ep_comparison *comparison, const struct ep_diff_event *event,
		      struct ep_diff_row *row, struct ep_level *level)
{
	/* Without a level, nothing is claimed. */
	struct ep_range ratio = { 0, INFINITY };
	if (level && !comparison->ended_unalike)
		ratio = ratio_interval(&comparison->options, event, row, level);
	if (row != &event->total)
		ratio = ep_peak_doubt_widen(event->doubt, ratio, row->cost[EP_BASE].mean,
					    row->cost[EP_NEW].mean);
	/* It holds whether the drift was the machine's or the program's. */
	row->interval = (struct ep_range){ ratio.low / fmax(1 + event->drift, 1) - 1,
					   ratio.high / fmin(1 + event->drift, 1) - 1 };
	row->change = change_of(row->cost[EP_BASE].mean, row->cost[EP_NEW].mean);
	if (row->change < -1 && isfinite(row->change))
		row->interval.low =
			row->change * (1 + ep_diff_unseen_noise(&comparison->options, event));
	row->verdict = row->interval.low > ROUNDING_ERROR     ? EP_SLOWER
		       : row->interval.high < -ROUNDING_ERROR ? EP_FASTER
							      : EP_UNCLEAR;
}

static int compare_rows(const void *left, const void *right)
{
	static const int ranks[] = { [EP_SLOWER] = 0, [EP_FASTER] = 1, [EP_UNCLEAR] = 2 };
	const struct ep_diff_row *a = left, *b = right;
	int order = ranks[a->verdict] - ranks[b->verdict];
	if (!order && a->verdict != EP_UNCLEAR)
		order = EP_COMPARE(fabs(b->cost[EP_NEW].mean - b->cost[EP_BASE].mean),
				   fabs(a->cost[EP_NEW].mean - a->cost[EP_BASE].mean));
	order = order ? order : EP_COMPARE(b->share, a->share);
	order = order ? order : strcmp(a->function, b->function);
	order = order ? order : strcmp(a->object, b->object);
	return order || !a->call ? order : strcmp(a->call, b->call);
}

/* Totals from different machines say nothing; nor does one reading of a clock. */
static bool can_judge_total(const struct ep_comparison *comparison,
			    const struct ep_diff_event *event)
{
	bool repeated = event->total.cost[EP_BASE].runs > 1 || event->total.cost[EP_NEW].runs > 1;
	return !comparison->options.normalize && (repeated || event->measure.repeatable ||
						  !(comparison->of_counts || event->is_resource));
}

void ep_diff_judge(struct ep_comparison *comparison)
{
	const struct ep_diff_options *options = &comparison->options;
	size_t majors = comparison->resources.count, minors = 0;
	ep_vec_for(event, &comparison->events) {
		event->total.share = 1;
		majors += can_judge_total(comparison, event);
		ep_vec_for(row, &event->rows) {
			weigh_row(options, event, row);
			++*(row->minor || row->is_scant ? &minors : &majors);
		}
	}
	/* Bonferroni's correction, with weights. */
	double alpha = 1 - options->confidence / 100;
	double for_minors = minors ? MINOR_ROWS_PART * alpha : 0;
	struct ep_level major = { (alpha - for_minors) / (double)EP_MAX(majors, 1),
				  options->sequential };
	struct ep_level minor = { for_minors / (double)EP_MAX(minors, 1), options->sequential };

	ep_vec_for(event, &comparison->resources) {
		event->total.share = 1;
		event->drift = ep_cost_is_time(&event->measure) ? drift_of(options, event) : 0;
		judge_row(comparison, event, &event->total,
			  can_judge_total(comparison, event) ? &major : NULL);
	}
	ep_vec_for(event, &comparison->events) {
		event->drift = drift_of(options, event);
		event->doubt = ep_peak_doubt_of(comparison, event);
		judge_row(comparison, event, &event->total,
			  can_judge_total(comparison, event) ? &major : NULL);
		ep_vec_for(row, &event->rows)
			judge_row(comparison, event, row,
				  row->minor || row->is_scant ? &minor : &major);
		ep_vec_sort(&event->rows, compare_rows);
	}
	ep_diff_apply_gate(comparison, major.alpha);
	ep_level_free(&major);
	ep_level_free(&minor);
}

/* `found` is the largest clear change of a function, as a part of the total. */
static bool is_settled(const struct ep_diff_row *row, double found)
{
	double reach = fmax(row->interval.high, -row->interval.low);
	return row->minor || row->verdict != EP_UNCLEAR || reach < NEGLIGIBLE_CHANGE ||
	       reach * row->share < fmax(NEGLIGIBLE_SHARE, found);
}

static double largest_change(const struct ep_diff_event *event)
{
	double whole = fmax(event->total.cost[EP_BASE].mean, event->total.cost[EP_NEW].mean),
	       largest = 0;
	ep_vec_for(row, &event->rows)
		if (row->verdict != EP_UNCLEAR)
			largest = fmax(largest,
				       fabs(row->cost[EP_NEW].mean - row->cost[EP_BASE].mean) /
					       whole);
	return largest;
}

bool ep_diff_is_settled(const struct ep_comparison *comparison)
{
	const struct ep_gate *gate = &comparison->gate;
	if (comparison->options.fail_above >= 0)
		return gate->failures || !gate->undecided; /* More runs would remove no obstacle. */
	bool settled = true;
	double found = 0;
	ep_vec_for(event, &comparison->events) {
		double own = largest_change(event);
		ep_vec_for(row, &event->rows)
			settled &= is_settled(row, own);
		found = fmax(found, own);
	}
	ep_vec_for(event, &comparison->resources)
		settled &= !ep_cost_is_time(&event->measure) || is_settled(&event->total, found);
	return settled;
}
