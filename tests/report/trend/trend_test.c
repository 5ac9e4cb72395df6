/* The search for changes, on simulated histories whose truth is known. */
#include "report/trend/trend.h"

#include "tests/support/chance.h"

#define TRIALS 200
#define POINTS 100
#define PERIOD 1e6

static const struct {
	const char *name;
	double samples;
} functions[] = { { "changing", 50 }, { "a", 200 }, { "b", 120 }, { "c", 80 }, { "d", 50 } };

struct scenario {
	double (*factor)(size_t point); /* Of the first function. */
	size_t runs;
	double noise, wander; /* Of the machine: from run to run, and slowly. */
};

static void simulate(struct ep_history *history, struct scenario scenario, uint64_t *seed)
{
	struct ep_history_event *event =
		ep_vec_push(&history->events, { "cpu-clock", { EP_UNIT_NANOSECONDS } });
	for (size_t f = 0; f < EP_ARRAY_LEN(functions); f++)
		ep_vec_push(&event->functions, { "app", functions[f].name });
	double mood = 0;
	for (uint32_t run = 0; run < POINTS * scenario.runs; run++) {
		size_t point = run / scenario.runs;
		ep_vec_push(&history->runs, { "file", point + 1 });
		mood = 0.97 * mood + 0.25 * scenario.wander * normal(seed);
		double speed = exp(mood) * noise(seed, scenario.noise), total = 0;
		for (size_t f = 0; f < EP_ARRAY_LEN(functions); f++) {
			double mean =
				functions[f].samples * speed * (f ? 1 : scenario.factor(point));
			double samples = fmax(round(mean + 0.7 * sqrt(mean) * normal(seed)), 0);
			ep_vec_push(&event->functions.items[f].values,
				    { run, (float)samples, samples * PERIOD });
			total += samples;
		}
		ep_vec_push(&event->total.values, { run, (float)total, total * PERIOD });
	}
}

/* The share of trials in which the first function has just these changes, each within `slack`
 * points, and no other function has any. */
static double rate_of(struct scenario scenario, enum ep_change_kind kind, const size_t *places,
		      size_t slack)
{
	const struct ep_trend_options options = {
		.confidence = 95, .min_share = 2, .drift = -1, .fail_above = -1
	};
	size_t right = 0, wanted = 0;
	while (places[wanted])
		wanted++;
	uint64_t seed = 4;
	for (int trial = 0; trial < TRIALS; trial++) {
		EP_CLEANUP(ep_history_free) struct ep_history history = { 0 };
		EP_CLEANUP(ep_trend_free) struct ep_trend trend = { 0 };
		simulate(&history, scenario, &seed);
		ck_assert_int_eq(ep_trend_find(&trend, &history, &options, &(struct ep_error){ 0 }),
				 0);
		bool is_right = true;
		ep_vec_for(row, &trend.events.items[0].rows) {
			bool is_first = row->function && strcmp(row->function, "changing") == 0;
			is_right &= row->changes.count == (is_first ? wanted : 0) ||
				    (wanted && !row->function);
			for (size_t i = 0; is_right && is_first && i < wanted; i++)
				is_right = row->changes.items[i].kind == kind &&
					   row->changes.items[i].at + slack >= places[i] &&
					   row->changes.items[i].at <= places[i] + slack;
		}
		right += is_right;
	}
	return (double)right / TRIALS;
}

static double steady(size_t point)
{
	return 1;
}

static double step(size_t point)
{
	return point < 60 ? 1 : 1.2;
}

static double reverted(size_t point)
{
	return point >= 40 && point < 45 ? 1.8 : 1;
}

static double outliers(size_t point)
{
	return point % 23 == 0 ? 3 : 1;
}

static double ramp(size_t point)
{
	return pow(1.8, (double)point / POINTS);
}

static double comes_and_goes(size_t point)
{
	return point >= 20 && point < 70;
}

static const double machines[][2] = { { 0.01, 0 }, { 0.05, 0.03 }, { 0.1, 0.08 } };

EP_TEST(no_change_is_found_where_there_is_none)
{
	for (size_t i = 0; i < EP_ARRAY_LEN(machines); i++)
		for (size_t runs = 1; runs <= 3; runs += 2)
			ck_assert_double_ge(rate_of((struct scenario){ steady, runs, machines[i][0],
								       machines[i][1] },
						    0, (size_t[]){ 0 }, 0),
					    0.95);
}

EP_TEST(a_step_of_a_fifth_is_placed_within_one_point)
{
	for (size_t i = 0; i < EP_ARRAY_LEN(machines); i++)
		ck_assert_double_ge(
			rate_of((struct scenario){ step, 3, machines[i][0], machines[i][1] },
				EP_CHANGE_STEP, (size_t[]){ 60, 0 }, 1),
			0.95);
}

EP_TEST(a_change_that_is_reverted_is_two_changes)
{
	ck_assert_double_ge(rate_of((struct scenario){ reverted, 1, 0.02 }, EP_CHANGE_STEP,
				    (size_t[]){ 40, 45, 0 }, 1),
			    0.95);
}

EP_TEST(outliers_are_no_changes)
{
	ck_assert_double_ge(rate_of((struct scenario){ outliers, 1, 0.02 }, 0, (size_t[]){ 0 }, 0),
			    0.95);
}

EP_TEST(slow_growth_is_one_gradual_change)
{
	ck_assert_double_ge(rate_of((struct scenario){ ramp, 3, 0.02 }, EP_CHANGE_GRADUAL,
				    (size_t[]){ 50, 0 }, 10),
			    0.9);
}

EP_TEST(a_function_comes_and_goes)
{
	ck_assert_double_ge(rate_of((struct scenario){ comes_and_goes, 1, 0.02 }, EP_CHANGE_STEP,
				    (size_t[]){ 20, 70, 0 }, 0),
			    0.95);
}

/* One run a point, of a steady function and of one with these numbers of samples. Returns where
 * the row of that name changed, or 0. */
static size_t change_in(const char *name, const double *steady, const double *other, size_t count)
{
	EP_CLEANUP(ep_history_free) struct ep_history history = { 0 };
	EP_CLEANUP(ep_trend_free) struct ep_trend trend = { 0 };
	struct ep_history_event *event =
		ep_vec_push(&history.events, { "cpu-clock", { EP_UNIT_NANOSECONDS } });
	ep_vec_push(&event->functions, { "app", "steady" });
	ep_vec_push(&event->functions, { "app", "other" });
	for (uint32_t run = 0; run < count; run++) {
		struct ep_series *rows[] = { &event->functions.items[0], &event->functions.items[1],
					     &event->total };
		const double samples[] = { steady[run], other[run], steady[run] + other[run] };
		ep_vec_push(&history.runs, { "file", run + 1 });
		for (size_t i = 0; i < EP_ARRAY_LEN(rows); i++)
			ep_vec_push(&rows[i]->values,
				    { run, (float)samples[i], samples[i] * PERIOD });
	}
	const struct ep_trend_options options = {
		.confidence = 95, .min_share = 2, .drift = -1, .fail_above = -1
	};
	ck_assert_int_eq(ep_trend_find(&trend, &history, &options, &(struct ep_error){ 0 }), 0);
	ep_vec_for(row, &trend.events.items[0].rows)
		if (strcmp(row->function ?: "total", name) == 0 && row->changes.count == 1)
			return row->changes.items[0].at;
	return 0;
}

EP_TEST(a_function_that_appears_is_found_in_a_short_history)
{
	const double steady[] = { 310, 296, 305, 288, 301, 315, 292, 299 };
	ck_assert_uint_eq(change_in("other", steady, (double[]){ 0, 0, 0, 0, 51, 69, 54, 62 }, 8),
			  4);
	ck_assert_uint_eq(change_in("other", steady, (double[]){ 51, 69, 54, 62, 0, 0, 0, 0 }, 8),
			  4);
	ck_assert_uint_eq(change_in("steady", steady, (double[]){ 0, 0, 0, 0, 51, 69, 54, 62 }, 8),
			  0);
}

EP_TEST(a_step_of_everything_is_found_in_a_short_history)
{
	const double one[] = { 310, 296, 305, 288, 391, 405, 380, 389 };
	const double other[] = { 190, 207, 196, 204, 266, 250, 262, 257 };
	ck_assert_uint_eq(change_in("total", one, other, 8), 4);
}
