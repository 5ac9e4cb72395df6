#include "record/store/batching.h"

#include "tests/support/unit.h"

#define START EP_NS_PER_SECOND
#define PLENTY UINT64_MAX

static const struct ep_batch samples = { .has_only_samples = true };

static struct ep_batching started(void)
{
	struct ep_batching batching = { 0 };
	ep_batching_took(&batching, PLENTY, START);
	return batching;
}

EP_TEST(only_a_few_plain_samples_may_stay_in_the_queue)
{
	size_t limit = 256 * EP_MIB;
	struct ep_batch with_action = { .has_only_samples = true, .action = EP_ACTION_FLUSH };
	ck_assert(ep_batching_may_queue(&samples, EP_GATHER_BYTES - 1, limit));
	ck_assert(!ep_batching_may_queue(&samples, EP_GATHER_BYTES, limit));
	ck_assert(!ep_batching_may_queue(&samples, EP_MIB, 8 * EP_MIB));
	ck_assert(!ep_batching_may_queue(&with_action, 1, limit));
	ck_assert(!ep_batching_may_queue(&(struct ep_batch){ 0 }, 1, limit));
}

EP_TEST(samples_gather_until_they_are_old_or_many_or_an_action_needs_them)
{
	struct ep_batching b = started();
	uint64_t due = START + EP_GATHER_NS;
	ck_assert_uint_eq(ep_batching_deadline(&b), due);
	ck_assert(!ep_batching_should_resolve(&b, &samples, EP_GATHER_BYTES - 1, due - 1));
	ck_assert(ep_batching_should_resolve(&b, &samples, 0, due));
	ck_assert_uint_eq(ep_batching_deadline(&b), due + EP_GATHER_NS);
	ck_assert(ep_batching_should_resolve(&b, &samples, EP_GATHER_BYTES, due));
	ck_assert(ep_batching_should_resolve(&b, &(struct ep_batch){ .action = EP_ACTION_FLUSH }, 0,
					     due));
}

EP_TEST(batches_queued_before_the_deadline_are_all_taken_in_first)
{
	struct ep_batching b = started();
	uint64_t late = START + 2 * EP_GATHER_NS;
	ck_assert(!ep_batching_should_resolve(
		&b, &(struct ep_batch){ .pushed_ns = START, .backlog = 1 }, 0, late));
	ck_assert(
		ep_batching_should_resolve(&b, &(struct ep_batch){ .pushed_ns = START }, 0, late));
}

EP_TEST(after_a_loss_nothing_gathers)
{
	struct ep_batching b = started();
	ck_assert(
		ep_batching_should_resolve(&b, &(struct ep_batch){ .has_losses = true }, 0, START));
	ck_assert(ep_batching_should_resolve(&b, &samples, 0, START));
}

EP_TEST(a_flush_is_due_by_the_oldest_record_and_sooner_near_a_size_limit)
{
	struct ep_batching b = started();
	ep_batching_took(&b, PLENTY, START + 1);
	ck_assert(!ep_batching_should_flush(&b, START + EP_FLUSH_NS - 1));
	ck_assert(ep_batching_should_flush(&b, START + EP_FLUSH_NS));
	ep_batching_flushed(&b);
	ck_assert(!ep_batching_should_flush(&b, UINT64_MAX));
	ck_assert_uint_eq(ep_batching_deadline(&b), 0);
	ep_batching_took(&b, EP_KIB, START);
	ck_assert_uint_eq(ep_batching_deadline(&b), START + EP_URGENT_FLUSH_NS);
}
