#include "record/store/queue.h"

#include "record/store/batching.h"
#include "tests/support/unit.h"

#define LIMIT (64 * EP_MIB)
#define BATCHES 5000

static void push(struct ep_queue *queue, size_t bytes, uint64_t time)
{
	ep_buffer records = { 0 };
	ep_vec_resize(&records, bytes);
	struct ep_batch batch = { .time = time, .has_only_samples = true };
	ep_batch_add(&batch, &records);
	ep_queue_push(queue, &batch);
	ck_assert_uint_eq(batch.parts.count, 0);
}

static void expect(struct ep_queue *queue, uint64_t time, size_t backlog)
{
	EP_CLEANUP(ep_batch_free) struct ep_batch batch;
	ck_assert(ep_queue_pop(queue, 0, &batch));
	ck_assert_uint_eq(batch.time, time);
	ck_assert_uint_eq(batch.backlog, backlog);
}

EP_TEST(batches_leave_in_order_and_know_what_waits_behind_them)
{
	struct ep_queue queue;
	ep_queue_init(&queue, LIMIT);
	push(&queue, 100, 1);
	push(&queue, 20, 2);
	expect(&queue, 1, 20);
	push(&queue, 3, 3);
	ck_assert_uint_eq(ep_queue_backlog(&queue), 23);
	ep_queue_close(&queue);
	expect(&queue, 2, 3);
	expect(&queue, 3, 0);
	ck_assert(!ep_queue_pop(&queue, 0, &(struct ep_batch){ 0 }));
	ep_queue_free(&queue);
}

EP_TEST(a_deadline_gives_an_empty_batch)
{
	struct ep_queue queue;
	struct ep_batch batch = { .bytes = 1 };
	ep_queue_init(&queue, LIMIT);
	uint64_t deadline = ep_now_ns() + EP_NS_PER_MS;
	ck_assert(ep_queue_pop(&queue, deadline, &batch));
	ck_assert_uint_ge(ep_now_ns(), deadline);
	ck_assert_uint_eq(batch.bytes, 0);
	push(&queue, 8, 1); /* Freeing takes care of it. */
	ep_queue_free(&queue);
}

static size_t backlog_of(size_t bytes, uint64_t age_ns, size_t rate_count)
{
	struct ep_queue queue;
	ep_queue_init(&queue, LIMIT);
	push(&queue, bytes, 1);
	queue.first->pushed_ns -= age_ns;
	queue.rates[0] = 1000; /* Bytes a second; the others were pauses. */
	queue.rate_count = rate_count;
	size_t backlog = ep_queue_backlog(&queue);
	ep_queue_free(&queue);
	return backlog;
}

EP_TEST(a_queue_that_would_take_too_long_to_store_counts_as_full)
{
	uint64_t old = EP_LONGEST_BACKLOG_NS + 1;
	ck_assert_uint_eq(backlog_of(1000, old, EP_RECENT_RATES), LIMIT);
	ck_assert_uint_eq(backlog_of(100, old, EP_RECENT_RATES), 100);
	ck_assert_uint_eq(backlog_of(1000, old, 1), 1000);
}

static void *produce(void *queue)
{
	for (uint64_t time = 1; time <= BATCHES; time++)
		push(queue, 8, time);
	ep_queue_close(queue);
	return NULL;
}

EP_TEST(nothing_is_lost_between_two_threads_even_if_no_batch_wakes_the_second)
{
	struct ep_queue queue;
	pthread_t producer;
	ep_queue_init(&queue, LIMIT);
	ck_assert_int_eq(pthread_create(&producer, NULL, produce, &queue), 0);
	uint64_t taken = 0;
	for (struct ep_batch batch;
	     ep_queue_pop(&queue, ep_now_ns() + 3600 * EP_NS_PER_SECOND, &batch);
	     ep_batch_free(&batch))
		ck_assert_uint_eq(batch.time, ++taken);
	pthread_join(producer, NULL);
	ck_assert_uint_eq(taken, BATCHES);
	ep_queue_free(&queue);
}
