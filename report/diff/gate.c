#include "report/diff/gate.h"

#include "report/diff/conditions.h"
#include "report/diff/function_costs.h"

/* For planning, where no variation has been seen. */
#define USUAL_VARIATION 0.05
#define SUSPECT_ERRORS 3 /* Standard errors. */
#define FEWEST_RUNS 5
#define MOST_RUNS 100000

/* Returns the status that its compared runs all ended with, or -1 if those differ. */
static int gather_conditions(struct ep_comparison *comparison, enum ep_side side,
			     const struct ep_filter_options *filter,
			     struct ep_conditions *conditions)
{
	int status = 0;
	ep_vec_for(file, &comparison->profiles[side]->files) {
		for (size_t i = 0; i < file->recording->runs.count; i++) {
			if (!ep_diff_sees_run(file->recording, i))
				continue;
			struct ep_run_conditions run = ep_run_conditions_of(
				file->recording, i, filter, &comparison->names);
			bool is_used = ep_diff_uses_run(file->recording, i);
			if (comparison->options.ignore_failure)
				ep_run_conditions_excuse(&run);
			if (is_used)
				status = !conditions->used_runs || status == run.status ? run.status
											: -1;
			ep_conditions_add(conditions, &run, is_used);
		}
	}
	return status;
}

static bool depends_on_machine(const struct ep_comparison *comparison)
{
	bool depends = comparison->resources.count;
	ep_vec_for(event, &comparison->events)
		depends |= !event->measure.repeatable;
	return depends && !comparison->options.normalize;
}

void ep_diff_find_obstacles(struct ep_comparison *comparison,
			    const struct ep_filter_options *filter)
{
	static const char *const subjects[] = { "the base side", "the new side" };
	const struct ep_diff_options *options = &comparison->options;
	struct ep_notes *obstacles = &comparison->gate.obstacles;
	struct ep_conditions sides[EP_SIDES] = { 0 };
	int statuses[EP_SIDES];
	for (int side = 0; side < EP_SIDES; side++) {
		statuses[side] = gather_conditions(comparison, side, filter, &sides[side]);
		/* A base that fails at times is no fault of the new side. */
		if (side == EP_NEW || statuses[side])
			ep_check_failures(obstacles, &sides[side], subjects[side]);
		ep_check_wholeness(obstacles, &sides[side], subjects[side],
				   options->fail_above / 100, options->normalize);
		comparison->gate.lost[side] = options->normalize ? 0 : sides[side].lost;
	}
	ep_check_windows(obstacles, &sides[EP_BASE], &sides[EP_NEW], subjects, options->normalize);
	if (options->fail_above < 0)
		ep_check_windows(&comparison->warnings, &sides[EP_BASE], &sides[EP_NEW], subjects,
				 options->normalize);
	comparison->ended_unalike = statuses[EP_BASE] != statuses[EP_NEW] || statuses[EP_NEW] < 0;
	bool knows_spread = options->drift >= 0 ||
			    sides[EP_BASE].setup[EP_SETUP_HOST].used >= EP_HOSTS_FOR_SPREAD;
	ep_check_setup(obstacles, &sides[EP_BASE], &sides[EP_NEW],
		       ep_setup_that_matters(depends_on_machine(comparison), knows_spread),
		       subjects[EP_NEW], &comparison->names);
	for (int side = 0; side < EP_SIDES; side++)
		ep_conditions_free(&sides[side]);
}

/* How many runs a side would shrink the interval to the gap between the change and the threshold.
 * A change that noise may well explain is taken to be none. */
static struct ep_gate_advice advise(const struct ep_diff_event *event,
				    const struct ep_diff_row *row, double threshold, double alpha)
{
	double variation = ep_diff_event_has_lone_runs(event) ? 2 * pow(USUAL_VARIATION, 2) : 0;
	double mean = fmax(row->cost[EP_BASE].mean, row->cost[EP_NEW].mean);
	for (int side = 0; side < EP_SIDES; side++)
		variation += fmax(row->cost[side].variance, row->cost[side].sampling_variance) /
			     pow(mean, 2);
	size_t so_far = EP_MIN(row->cost[EP_BASE].runs, row->cost[EP_NEW].runs);
	bool is_suspect =
		so_far > 1 && !row->is_scant && row->change > threshold &&
		row->change / (1 + row->change) > SUSPECT_ERRORS * sqrt(variation / (double)so_far);
	double change = (row->verdict == EP_SLOWER || is_suspect) && isfinite(row->change)
				? row->change
				: 0;
	double gap = change > threshold ? log1p(change) : log1p(threshold) - log1p(change);
	double z = ep_student_quantile(alpha, INFINITY) + 1; /* One more, to make success likely. */
	double runs = z * z * variation / pow(fmax(gap, 1e-4), 2);
	double least = fmax(FEWEST_RUNS, 1.5 * (double)so_far);
	runs = fmin(fmax(runs, least), MOST_RUNS);
	double step = pow(10, floor(log10(runs)) - (runs >= 10));
	return (struct ep_gate_advice){ is_suspect	? EP_DOUBT_SUSPECT
					: row->is_scant ? EP_DOUBT_SCANT
							: EP_DOUBT_NOISY,
					(uint64_t)(ceil(runs / step) * step),
					row->function ?: event->name, &event->measure };
}

/* One row is enough to fail the gate, but it takes all to pass it. */
static bool matters_more(const struct ep_gate_advice *a, const struct ep_gate_advice *b)
{
	if (a->doubt != b->doubt)
		return a->doubt > b->doubt;
	return a->doubt == EP_DOUBT_SUSPECT ? a->runs < b->runs : a->runs > b->runs;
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
	struct ep_range interval = { (1 + row->interval.low) / (1 + noise) - 1,
				     (1 + row->interval.high) * (1 + noise) - 1 };
	enum ep_gate_outcome outcome =
		ep_gate_outcome_of(row->change, interval, threshold, gate->lost);
	row->fails_gate = outcome == EP_GATE_FAILED;
	gate->failures += row->fails_gate;
	gate->judged++;
	if (outcome != EP_GATE_UNDECIDED)
		return;
	struct ep_gate_advice advice = advise(event, row, threshold, alpha);
	gate->is_held_by_drift |= event->drift < 0 && 1 / (1 + event->drift) > 1 + threshold;
	if (!gate->undecided++ || matters_more(&advice, &gate->advice))
		gate->advice = advice;
}

void ep_diff_apply_gate(struct ep_comparison *comparison, double alpha)
{
	if (comparison->options.fail_above < 0 || ep_diff_cannot_judge(comparison))
		return;
	ep_vec_for(event, &comparison->resources)
		if (ep_cost_is_time(&event->measure) && !comparison->options.normalize)
			apply(comparison, event, &event->total, alpha);
	ep_vec_for(event, &comparison->events) {
		if (!comparison->options.normalize)
			apply(comparison, event, &event->total, alpha);
		ep_vec_for(row, &event->rows)
			if (!row->minor && ep_gate_judges(row->function))
				apply(comparison, event, row, alpha);
	}
	ep_check_rows(&comparison->gate.obstacles, comparison->gate.judged);
}
