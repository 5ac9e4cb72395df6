#include "record/source/ptrace/tracer/aim.h"

#include "lib/base/clock.h"
#include "tests/support/unit.h"

#define US EP_NS_PER_US
#define PERIOD_NS (4000 * US)
#define STRETCHES 100000

struct outcome {
	uint64_t in_first_third, all, unplaced;
};

/* Every other interrupt comes late by up to most_late_ns. */
static struct outcome sample(uint64_t stretch_ns, uint64_t most_late_ns)
{
	uint64_t seed = 1, chance = 2;
	struct ep_aim aim = { ep_meter_new(PERIOD_NS, &seed) };
	struct outcome got = { 0 };
	for (int i = 0; i < STRETCHES; i++) {
		for (;;) {
			uint64_t late_ns = ep_test_random(&chance) % 2
						   ? ep_test_random(&chance) % most_late_ns
						   : 0;
			uint64_t at_ns = ep_aim_target(&aim) + 1 + late_ns;
			ep_aim_advance(&aim, EP_MIN(at_ns, stretch_ns) - aim.offset_ns, PERIOD_NS,
				       &seed);
			if (at_ns >= stretch_ns)
				break;
			uint64_t count = ep_aim_hit(&aim, PERIOD_NS, &seed);
			got.all += count;
			got.in_first_third += at_ns < stretch_ns / 3 ? count : 0;
		}
		got.unplaced += ep_aim_end_stretch(&aim);
	}
	got.unplaced += aim.given_up;
	return got;
}

EP_TEST(a_late_tracer_favours_no_part_of_a_stretch)
{
	struct outcome got = sample(600 * US, 1000 * US);
	ck_assert_double_eq_tol(ep_percent(got.in_first_third, got.all), 33.3, 1.5);
	ck_assert_double_eq_tol(ep_percent(got.all * PERIOD_NS, STRETCHES * 600 * US), 100, 0.1);
}
END_TEST

EP_TEST(a_stretch_too_short_to_aim_at_goes_to_its_call)
{
	struct outcome got = sample(10 * US, UINT64_MAX / 2);
	ck_assert_double_eq_tol(
		ep_percent((got.all + got.unplaced) * PERIOD_NS, STRETCHES * 10 * US), 100, 1);
	ck_assert_uint_gt(got.unplaced, 0);
}
END_TEST

EP_TEST(without_calls_no_sample_is_lost_however_late)
{
	uint64_t seed = 1, count = 0;
	struct ep_aim aim = { ep_meter_new(PERIOD_NS, &seed) };
	for (int i = 0; i < 100; i++) {
		ep_aim_advance(&aim, 20 * PERIOD_NS, PERIOD_NS, &seed);
		count += ep_aim_hit(&aim, PERIOD_NS, &seed);
	}
	ck_assert_uint_le(count - 1999, 2);
}
END_TEST
