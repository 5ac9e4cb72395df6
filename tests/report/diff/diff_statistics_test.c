/* The intervals and verdicts, on simulated runs whose truth is known. */
#include "report/diff/judge.h"
#include "report/diff/sums.h"
#include "tests/support/chance.h"

#define PERIOD 1e6

EP_TEST(student_quantiles_are_those_of_the_tables)
{
	static const double table[][3] = {
		{ 0.05, 1, 12.706 },	   { 0.05, 2, 4.303 },	{ 0.05, 18, 2.101 },
		{ 0.01, 4, 4.604 },	   { 0.001, 9, 4.781 }, { 0.5, 10, 0.6998 },
		{ 0.05, INFINITY, 1.960 },
	};
	for (size_t i = 0; i < EP_ARRAY_LEN(table); i++)
		ck_assert_double_eq_tol(ep_student_quantile(table[i][0], table[i][1]), table[i][2],
					6e-4);
	/* With one degree it is Cauchy's distribution, which has a closed form. */
	ck_assert_double_eq_tol(ep_student_quantile(1e-9, 1) * tan(M_PI * 1e-9 / 2), 1, 1e-6);
}

EP_TEST(an_exact_base_gives_the_new_sides_own_t_interval)
{
	struct ep_level level = { 0.05 };
	struct ep_range range = ep_ratio_interval((struct ep_run_cost){ 10, 100 },
						  (struct ep_run_cost){ 10, 120, 250 }, &level);
	ck_assert_double_eq_tol(range.low, (120 - 2.262 * 5) / 100, 1e-4);
	ck_assert_double_eq_tol(range.high, (120 + 2.262 * 5) / 100, 1e-4);
	ep_level_free(&level);
}

EP_TEST(a_side_that_may_be_zero_leaves_an_end_open)
{
	struct ep_level level = { 0.05 };
	struct ep_run_cost none = { 1, 0, 0, 1 }, few = { 1, 2, 0, 3 }, many = { 1, 100, 0, 101 };
	struct ep_range added = ep_ratio_interval(none, many, &level);
	ck_assert(added.low > 10 && isinf(added.high));
	struct ep_range removed = ep_ratio_interval(many, none, &level);
	ck_assert(removed.low == 0);
	ck_assert_double_eq_tol(removed.high, 1 / added.low, 1e-12);
	struct ep_range unknown = ep_ratio_interval(none, few, &level);
	ck_assert(unknown.low == 0 && isinf(unknown.high));
	ep_level_free(&level);
}

static struct ep_run_cost simulate_row(uint64_t *seed, size_t runs, double samples,
				       double deviation)
{
	struct ep_cost_sums sums = { 0 };
	for (size_t run = 0; run < runs; run++) {
		double count = poisson(seed, samples * noise(seed, deviation));
		ep_cost_sums_add(&sums, count, count * PERIOD, 0, 1);
	}
	return ep_cost_from_sums(&sums, runs, PERIOD);
}

EP_TEST(intervals_cover_the_true_ratio)
{
	static const struct {
		size_t runs[EP_SIDES];
		double samples, ratio, deviation[EP_SIDES];
		double most; /* Where the noise is plain, they must not be much too wide either. */
	} cases[] = {
		{ { 10, 10 }, 5000, 1.25, { 0.1, 0.1 }, 0.965 },
		{ { 10, 10 }, 5000, 1, { 0.03, 0.2 }, 0.965 },
		{ { 30, 5 }, 5000, 0.5, { 0.05, 0.15 }, 0.965 },
		{ { 3, 3 }, 5000, 2, { 0.1, 0.1 }, 0.985 },
		{ { 2, 2 }, 5000, 1, { 0.1, 0.1 }, 1 },
		{ { 10, 1 }, 5000, 1.5, { 0.1, 0.1 }, 0.965 },
		{ { 1, 1 }, 150, 1.25, { 0, 0 }, 0.965 },
		{ { 1, 1 }, 5, 1, { 0, 0 }, 1 },
		{ { 10, 10 }, 150, 1.25, { 0.03, 0.03 }, 0.985 },
		{ { 10, 10 }, 0.3, 3, { 0, 0 }, 1 },
		{ { 3, 3 }, 2, 1, { 0.3, 0.3 }, 1 },
	};
	enum {
		TRIALS = 10000
	};
	struct ep_level level = { 0.05 };
	uint64_t seed = 6;
	for (size_t i = 0; i < EP_ARRAY_LEN(cases); i++) {
		const typeof(*cases) *c = &cases[i];
		double covered = 0;
		for (int trial = 0; trial < TRIALS; trial++) {
			struct ep_run_cost base =
				simulate_row(&seed, c->runs[0], c->samples, c->deviation[0]);
			struct ep_run_cost new = simulate_row(
				&seed, c->runs[1], c->samples * c->ratio, c->deviation[1]);
			struct ep_range range = ep_ratio_interval(base, new, &level);
			covered += range.low <= c->ratio && c->ratio <= range.high;
		}
		/* The simulation is good to 0.002, and Welch's method is itself approximate. */
		ck_assert_msg(covered / TRIALS >= 0.94 && covered / TRIALS <= c->most,
			      "case %zu is covered in %.3f of the trials", i, covered / TRIALS);
	}
	ep_level_free(&level);
}

/* 500 samples a run: a few large functions, of which the first has 30%, and 50 that share 5%. */
#define FUNCTIONS 55
static const double large_functions[] = { 150, 175, 75, 50, 25 };

struct scenario {
	double first, others; /* What the new side multiplies their costs by. */
	double run_noise;     /* Common to a whole run. */
	double batch_noise;   /* Common to a whole side. */
};

static void simulate_side(uint64_t *seed, const struct scenario *scenario, enum ep_side side,
			  struct ep_diff_event *event)
{
	enum {
		RUNS = 10
	};
	struct ep_cost_sums total = { 0 }, row_sums[FUNCTIONS] = { 0 };
	double batch = noise(seed, scenario->batch_noise);
	for (int run = 0; run < RUNS; run++) {
		double speed = batch * noise(seed, scenario->run_noise), counts[FUNCTIONS], sum = 0;
		for (size_t i = 0; i < FUNCTIONS; i++) {
			double factor = side == EP_BASE ? 1
					: i		? scenario->others
							: scenario->first;
			counts[i] = i < EP_ARRAY_LEN(large_functions)
					    ? round(large_functions[i] * factor * speed *
						    noise(seed, 0.03))
					    : poisson(seed, 0.5 * factor * speed);
			sum += counts[i];
		}
		ep_cost_sums_add(&total, sum, sum * PERIOD, 1, 1);
		for (size_t i = 0; i < FUNCTIONS; i++)
			ep_cost_sums_add(&row_sums[i], counts[i], counts[i] * PERIOD,
					 counts[i] / sum, 1);
	}
	event->total.cost[side] = ep_cost_from_sums(&total, RUNS, PERIOD);
	for (size_t i = 0; i < FUNCTIONS; i++) {
		struct ep_diff_row *row = ep_vec_at(&event->rows, i);
		row->object = "";
		row->function = i ? "other" : "first";
		row->cost[side] = ep_cost_from_sums(&row_sums[i], RUNS, PERIOD);
		row->self[side] = row->cost[side].mean;
	}
}

/* Shares of the trials. */
struct rates {
	double gate_failed, any_verdict, first_alone, total_slower, all_covered;
};

static struct rates simulate(struct scenario scenario)
{
	enum {
		TRIALS = 300
	};
	struct rates rates = { 0 };
	uint64_t seed = 2;
	for (int trial = 0; trial < TRIALS; trial++) {
		struct ep_comparison comparison = { EP_DIFF_DEFAULTS };
		comparison.options.fail_above = 10;
		struct ep_diff_event *event = ep_vec_push(&comparison.events, { 0 });
		for (int side = 0; side < EP_SIDES; side++)
			simulate_side(&seed, &scenario, side, event);
		ep_diff_judge(&comparison);

		bool first = false, others = false, covered = true;
		ep_vec_for(row, &event->rows) {
			bool is_first = strcmp(row->function, "first") == 0;
			double truth = (is_first ? scenario.first : scenario.others) - 1;
			first |= is_first && row->fails_gate;
			others |= !is_first && row->verdict != EP_UNCLEAR;
			covered &= row->interval.low <= truth && truth <= row->interval.high;
		}
		rates.gate_failed += (comparison.gate.failures > 0) / (double)TRIALS;
		rates.any_verdict += (first || others || event->total.verdict) / (double)TRIALS;
		rates.first_alone += (first && !others) / (double)TRIALS;
		rates.total_slower += event->total.fails_gate / (double)TRIALS;
		rates.all_covered += covered / (double)TRIALS;
		ep_comparison_free(&comparison);
	}
	return rates;
}

/* From a quiet machine to one whose speed wanders within a side and between the sides. */
static const double machines[][2] = { { 0, 0 }, { 0.02, 0.01 }, { 0.04, 0.02 } };

EP_TEST(the_same_program_is_rarely_accused)
{
	for (size_t i = 0; i < EP_ARRAY_LEN(machines); i++) {
		struct rates rates =
			simulate((struct scenario){ 1, 1, machines[i][0], machines[i][1] });
		ck_assert_double_le(rates.gate_failed, 0.01);
		ck_assert_double_le(rates.any_verdict, 0.05);
	}
}

EP_TEST(drift_as_large_as_the_noise_between_runs_is_not_a_regression)
{
	ck_assert_double_le(simulate((struct scenario){ 1, 1, 0.08, 0.08 }).gate_failed, 0.01);
}

EP_TEST(a_function_that_is_a_quarter_slower_is_named_alone)
{
	for (size_t i = 0; i < EP_ARRAY_LEN(machines); i++) {
		struct rates rates =
			simulate((struct scenario){ 1.25, 1, machines[i][0], machines[i][1] });
		ck_assert_double_ge(rates.first_alone, 0.95);
		ck_assert_double_ge(rates.all_covered, 0.95);
	}
}

EP_TEST(a_slowdown_of_everything_is_not_taken_for_drift)
{
	for (size_t i = 0; i < EP_ARRAY_LEN(machines); i++)
		ck_assert_double_ge(
			simulate((struct scenario){ 1.3, 1.3, machines[i][0], machines[i][1] })
				.total_slower,
			0.95);
}

/* The share of trials in which a ratio of 1 is ever ruled out, looking after each pair of runs. */
static double ever_wrong(bool sequential)
{
	enum {
		TRIALS = 1000,
		MOST_RUNS = 150
	};
	struct ep_level level = { 0.05, sequential };
	uint64_t seed = 3;
	size_t wrong = 0;
	for (int trial = 0; trial < TRIALS; trial++) {
		struct ep_cost_sums sums[EP_SIDES] = { 0 };
		bool has_erred = false;
		for (size_t runs = 1; runs <= MOST_RUNS && !has_erred; runs++) {
			for (int side = 0; side < EP_SIDES; side++)
				ep_cost_sums_add(&sums[side], 0, PERIOD * noise(&seed, 0.1), 1, 1);
			struct ep_range ratio = ep_ratio_interval(
				ep_cost_from_sums(&sums[EP_BASE], runs, 1),
				ep_cost_from_sums(&sums[EP_NEW], runs, 1), &level);
			has_erred = runs > 1 && (ratio.low > 1 || ratio.high < 1);
		}
		wrong += has_erred;
	}
	ep_level_free(&level);
	return (double)wrong / TRIALS;
}

EP_TEST(sequential_intervals_hold_however_often_they_are_looked_at)
{
	ck_assert_double_gt(ever_wrong(false), 0.25);
	ck_assert_double_le(ever_wrong(true), 0.05);
}

/* Wall times of 25 and 225 ms, beside 40 functions of one sample each. */
static struct ep_comparison judge_sleeps(size_t runs)
{
	struct ep_comparison comparison = { EP_DIFF_DEFAULTS };
	comparison.options.fail_above = 10;
	comparison.options.sequential = true;
	ep_vec_push(&comparison.resources,
		    { "wall time",
		      { EP_UNIT_NANOSECONDS },
		      true,
		      .total.cost = { { runs, 25e6, 25e12, 1 }, { runs, 225e6, 25e12, 1 } } });
	struct ep_diff_event *event = ep_vec_push(&comparison.events, { "cpu-clock" });
	struct ep_cost_sums sums[EP_SIDES] = { 0 }, one = { 0 }, none = { 0 };
	ep_cost_sums_add(&one, 1, PERIOD, 0, 1);
	for (int i = 0; i < 40; i++) {
		struct ep_diff_row *row = ep_vec_push(&event->rows, { "", "scant" });
		row->cost[i % 2] = ep_cost_from_sums(&one, runs, PERIOD);
		row->cost[!(i % 2)] = ep_cost_from_sums(&none, runs, PERIOD);
	}
	for (int side = 0; side < EP_SIDES; side++) {
		for (size_t run = 0; run < runs; run++)
			ep_cost_sums_add(&sums[side], 20 / (double)runs, 20 * PERIOD / (double)runs,
					 1, 1);
		event->total.cost[side] = ep_cost_from_sums(&sums[side], runs, PERIOD);
	}
	ep_diff_judge(&comparison);
	return comparison;
}

EP_TEST(a_large_change_fails_a_sequential_gate_after_a_few_runs)
{
	struct ep_comparison comparison = judge_sleeps(4);
	ck_assert(comparison.resources.items[0].total.fails_gate);
	ep_comparison_free(&comparison);
}

EP_TEST(the_advice_is_about_the_suspect_and_not_about_single_samples)
{
	struct ep_comparison comparison = judge_sleeps(2);
	ck_assert_str_eq(comparison.gate.advice.row, "wall time");
	ck_assert_uint_le(comparison.gate.advice.runs, 10);
	ep_comparison_free(&comparison);
}
