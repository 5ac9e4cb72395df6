#include "lib/base/readahead.h"

#include <sched.h>

#include "tests/support/unit.h"

#define LAST 2000

struct counter {
	unsigned slots[EP_READAHEAD_SLOTS], next;
};

static bool count(void *opaque, size_t slot)
{
	struct counter *counter = opaque;
	return (counter->slots[slot] = counter->next++) < LAST;
}

EP_TEST(slots_come_in_order_and_stay_put_while_they_are_used)
{
	static const size_t sizes[] = { 1, 2, 3, EP_READAHEAD_SLOTS };
	for (size_t i = 0; i < EP_ARRAY_LEN(sizes); i++) {
		struct counter counter = { 0 };
		struct ep_readahead *ahead = ep_readahead_start(sizes[i], count, &counter);
		unsigned wrong = 0;
		for (unsigned expected = 0; expected < LAST + 3; expected++) {
			size_t slot = ep_readahead_next(ahead);
			if (expected % 64 == 0)
				sched_yield();
			wrong += counter.slots[slot] != EP_MIN(expected, LAST);
		}
		ep_readahead_free(ahead);
		ck_assert_uint_eq(wrong, 0);
	}
}

EP_TEST(it_can_be_given_up_early)
{
	struct counter counter = { 0 };
	struct ep_readahead *ahead = ep_readahead_start(4, count, &counter);
	ep_readahead_next(ahead);
	ep_readahead_free(ahead);
	ck_assert_uint_le(counter.next, 4);
}
