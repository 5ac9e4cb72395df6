#include "record/source/ptrace/tracer/ticks.h"

#include "lib/base/clock.h"
#include "tests/support/unit.h"

#define MS EP_NS_PER_MS
#define TICK_NS (4 * MS)
#define STEP_NS (50 * EP_NS_PER_US)

/* A thread works for busy_ns and sleeps to the end of each period, which may vary by jitter_ns.
 * Returns when its ticks were found unfair, or 0. */
static uint64_t judge(uint64_t period_ns, uint64_t busy_ns, uint64_t jitter_ns)
{
	struct ep_account account = { 0 };
	struct ep_ticks ticks = ep_ticks_new(TICK_NS, false, &account);
	uint64_t seed = 1, began_ns = 0, next_ns = 0;
	for (uint64_t now = 0; now < 20 * EP_NS_PER_SECOND; now += STEP_NS) {
		if (now >= next_ns) {
			began_ns = now;
			next_ns = now + period_ns +
				  (jitter_ns ? ep_test_random(&seed) % jitter_ns : 0);
		}
		bool runs = now - began_ns < busy_ns;
		account.cpu_ns += runs ? STEP_NS : 0;
		if (now % TICK_NS == 6 * STEP_NS && runs &&
		    ep_ticks_add(&ticks, 1, false, &account, now) != EP_TICKS_FAIR)
			return now;
		if (ep_ticks_are_missing(&ticks, &account))
			return now;
	}
	return 0;
}

EP_TEST(ticks_that_always_or_never_hit_are_unfair)
{
	ck_assert_uint_lt(judge(MS, MS / 2, 0) - 1, 300 * MS);
	ck_assert_uint_lt(judge(MS, MS / 4, 0) - 1, 300 * MS);
}
END_TEST

EP_TEST(so_are_those_that_hit_one_place_just_often_enough)
{
	ck_assert_uint_lt(judge(10 * MS, 2 * MS, 0) - 1, 300 * MS);
}
END_TEST

EP_TEST(a_busy_or_irregular_thread_keeps_its_timer)
{
	ck_assert_uint_eq(judge(MS, MS, 0), 0);
	ck_assert_uint_eq(judge(MS, MS / 2, MS), 0);
	ck_assert_uint_eq(judge(10 * MS, 7 * MS, 20 * MS), 0);
}
END_TEST

EP_TEST(signals_that_wait_behind_a_mask_are_unfair)
{
	struct ep_account account = { 0 };
	struct ep_ticks ticks = ep_ticks_new(TICK_NS, false, &account);
	int count = 0;
	do
		account.cpu_ns += TICK_NS;
	while (++count < 1000 &&
	       ep_ticks_add(&ticks, 1, count % 3 == 0, &account, account.cpu_ns) == EP_TICKS_FAIR);
	ck_assert_int_lt(count, 30);
}
END_TEST

EP_TEST(weights_add_up_to_the_cpu_time)
{
	struct ep_account account = { 0 };
	struct ep_ticks ticks = ep_ticks_new(TICK_NS, false, &account);
	uint64_t sum = 0;
	for (int i = 0; i < 1000; i++) {
		account.cpu_ns += TICK_NS * 9 / 10;
		sum += ep_ticks_weigh(&ticks, 1, &account);
	}
	ck_assert_double_eq_tol(ep_percent(sum, account.cpu_ns), 100, 0.5);
}
END_TEST

EP_TEST(lenient_weights_make_up_for_few_ticks)
{
	struct ep_account account = { 0 };
	struct ep_ticks ticks = ep_ticks_new(TICK_NS, true, &account);
	uint64_t sum = 0;
	for (uint64_t i = 0; i < 1000; i++) {
		account.cpu_ns += 5 * TICK_NS;
		sum += ep_ticks_weigh(&ticks, 1, &account);
		ck_assert_int_eq(ep_ticks_add(&ticks, 1, false, &account, account.cpu_ns),
				 EP_TICKS_FAIR);
	}
	ck_assert_double_eq_tol(ep_percent(sum, account.cpu_ns), 100, 1);
}
END_TEST

EP_TEST(brief_threads_are_judged_together)
{
	for (uint64_t hits = 2; hits <= 5; hits += 3) {
		struct ep_tick_tally tally = { 0 };
		uint64_t missed_ns = 0;
		for (int thread = 0; thread < 200; thread++) {
			struct ep_account account = { 0 };
			struct ep_ticks ticks = ep_ticks_new(TICK_NS, false, &account);
			for (uint64_t i = 0; i < hits; i++)
				ep_ticks_weigh(&ticks, 1, &account);
			account.cpu_ns = 5 * TICK_NS;
			missed_ns += ep_tick_tally_add(&tally, &ticks, &account);
		}
		ck_assert_double_eq_tol((double)missed_ns / TICK_NS, 200.0 * (5 - hits), 20);
	}
}
END_TEST

EP_TEST(only_wake_ups_by_the_clock_are_paced)
{
	struct ep_pace paced = { 0 }, drifting = { 0 };
	uint64_t seed = 1, drifted_ns = 0;
	for (uint64_t i = 0; i < 200; i++) {
		uint64_t delay_ns = ep_test_random(&seed) % (100 * EP_NS_PER_US);
		ck_assert(ep_pace_add(&paced, i * 10 * MS + delay_ns) || i < 20);
		ck_assert(!ep_pace_add(&drifting, drifted_ns += 10 * MS + 2 * delay_ns + MS / 10));
	}
}
END_TEST
