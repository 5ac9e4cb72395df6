#include "record/source/perf/sizing.h"

#include <unistd.h>

#include "tests/support/unit.h"

#define MEMORY (UINT64_C(64) << 30)

/* A frequency of 0 samples every page fault. */
static struct ep_demand demand_of(uint64_t frequency, uint32_t dump, bool overwrite)
{
	struct ep_evlist evlist = { 0 };
	struct perf_event_attr *attr = &ep_evlist_add(&evlist, "event")->attr;
	attr->type = PERF_TYPE_SOFTWARE;
	attr->config = frequency ? PERF_COUNT_SW_CPU_CLOCK : PERF_COUNT_SW_PAGE_FAULTS;
	attr->freq = frequency > 0;
	attr->sample_period = frequency ? frequency : 1;
	attr->sample_type = dump ? PERF_SAMPLE_STACK_USER : 0;
	attr->sample_stack_user = dump;
	attr->write_backward = overwrite;
	struct ep_demand demand = ep_demand_of(&evlist);
	ep_evlist_free(&evlist);
	return demand;
}

EP_TEST(rings_hold_sixty_milliseconds_within_the_budget)
{
	struct ep_demand usual = demand_of(999, EP_MAX_DUMP_SIZE, false);
	struct ep_demand fast = demand_of(4000, EP_MAX_DUMP_SIZE, false);
	struct ep_demand flat = demand_of(999, 0, false);
	ck_assert_uint_eq(ep_ring_size_wanted(&usual, 2, MEMORY), 4 * EP_MIB);
	ck_assert_uint_eq(ep_ring_size_wanted(&fast, 2, MEMORY), 16 * EP_MIB);
	ck_assert_uint_eq(ep_ring_size_wanted(&flat, 2, MEMORY), 512 * EP_KIB);
	ck_assert_uint_eq(ep_ring_size_wanted(&fast, 128, MEMORY), 2 * EP_MIB);
	ck_assert_uint_eq(ep_ring_size_wanted(&fast, 2, 256 * EP_MIB), 4 * EP_MIB);
}

EP_TEST(dumps_shrink_with_the_ring)
{
	struct ep_demand usual = demand_of(999, EP_MAX_DUMP_SIZE, false);
	ck_assert_uint_eq(ep_sizing_for(&usual, 2 * EP_MIB).dump_size, EP_MAX_DUMP_SIZE);
	ck_assert_uint_eq(ep_sizing_for(&usual, 512 * EP_KIB).dump_size, 17 * EP_KIB);
	ck_assert_uint_eq(ep_sizing_for(&usual, 4 * EP_KIB).dump_size, 512);
	struct ep_demand fastest = demand_of(100000, EP_MAX_DUMP_SIZE, false);
	ck_assert_uint_eq(ep_sizing_for(&fastest, 512 * EP_KIB).dump_size, 8 * EP_KIB);
}

EP_TEST(a_burst_with_stacks_fits_even_if_nothing_drains_it)
{
	struct ep_demand faults = demand_of(0, EP_MAX_DUMP_SIZE, false);
	size_t ring = ep_ring_size_wanted(&faults, 4, MEMORY);
	ck_assert_uint_gt(ring / (ep_sizing_for(&faults, ring).burst_dump_size + 1024), 5000);
}

EP_TEST(the_flight_recorder_holds_two_seconds_beside_a_small_ring)
{
	struct ep_demand flight = demand_of(999, EP_MAX_DUMP_SIZE, true);
	struct ep_sizing sizing = ep_sizing_for(&flight, ep_ring_size_wanted(&flight, 2, MEMORY));
	ck_assert_uint_ge(sizing.rings.backward / sizing.dump_size, 2 * 999);
	ck_assert_uint_eq(sizing.rings.forward, 512 * EP_KIB);
}

EP_TEST(each_ring_locks_one_page_more_than_its_size)
{
	size_t page = (size_t)getpagesize();
	ck_assert_uint_eq(ep_ring_size_within(2 * (128 + 1) * page, 2), 128 * page);
	ck_assert_uint_eq(ep_ring_size_within(2 * (128 + 1) * page - 1, 2), 64 * page);
	ck_assert_uint_eq(ep_ring_size_within(0, 2), page);
	ck_assert_uint_gt(ep_ring_size_within(UINT64_MAX, 1), 1024 * EP_MIB);
}
