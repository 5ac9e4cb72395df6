#include "lib/event/order.h"

#include "lib/event/build.h"
#include "tests/support/unit.h"

struct fixture {
	struct ep_evlist evlist;
	struct ep_order *order;
	ep_buffer pending;
	ep_u64_vec released; /* Each sample's ip, which the tests use as its name. */
};

static void set_up(struct fixture *f)
{
	struct ep_error err;
	*f = (struct fixture){ 0 };
	struct ep_evsel *evsel = ep_evlist_add(&f->evlist, "event");
	evsel->attr.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TIME;
	evsel->attr.sample_id_all = 1;
	ep_assert_ok(ep_evlist_finish(&f->evlist, &err), err);
	f->order = ep_order_new(&f->evlist);
}

static void tear_down(struct fixture *f)
{
	ep_order_free(f->order);
	ep_evlist_free(&f->evlist);
	ep_vec_free(&f->released);
}

static void put(struct fixture *f, uint64_t name, uint64_t time)
{
	ep_build_sample(&f->pending, &f->evlist.evsels.items[0]->attr,
			&(struct ep_sample){ .ip = name, .time = time });
}

static void take(struct fixture *f)
{
	for (struct ep_record record; ep_order_next(f->order, &record);)
		ep_vec_push(&f->released, ep_load(record.data + EP_RECORD_HEADER_SIZE, 8));
}

static void end_round(struct fixture *f)
{
	ep_build_round(&f->pending);
	ck_assert(ep_order_add(f->order, &f->pending, NULL, NULL));
	take(f);
}

EP_TEST(a_record_waits_for_the_round_after_its_own)
{
	EP_CLEANUP(tear_down) struct fixture f;
	set_up(&f);
	put(&f, 3, 30);
	put(&f, 0, 0);
	put(&f, 1, 10);
	end_round(&f);
	ck_assert_uint_eq(f.released.count, 1);
	put(&f, 5, 50);
	put(&f, 2, 20);
	put(&f, 4, 30);
	end_round(&f);
	ck_assert_uint_eq(f.released.count, 5);
	ep_order_flush(f.order);
	take(&f);
	ck_assert_uint_eq(f.released.count, 6);
	for (size_t i = 0; i < f.released.count; i++)
		ck_assert_uint_eq(f.released.items[i], i);
}

EP_TEST(samples_go_together_once_the_last_of_them_may)
{
	EP_CLEANUP(tear_down) struct fixture f;
	set_up(&f);
	struct ep_cursor samples = { 0 };
	put(&f, 0, 20);
	ep_build_round(&f.pending);
	put(&f, 1, 10);
	put(&f, 2, 30);
	for (int round = 2; round <= 3; round++) {
		ck_assert_uint_eq(samples.left, 0);
		ep_build_round(&f.pending);
		ck_assert(ep_order_add(f.order, &f.pending, NULL, NULL));
		ck_assert(ep_order_next_samples(f.order, &samples));
	}
	ck_assert_uint_eq(samples.left, 2 * (size_t)(EP_RECORD_HEADER_SIZE + 16));
}

EP_TEST(rings_drained_in_turn_come_out_in_order)
{
	enum {
		RINGS = 7,
		RECORDS = 5000
	};
	EP_CLEANUP(tear_down) struct fixture f;
	set_up(&f);
	ep_u64_vec rings[RINGS] = { 0 };
	uint64_t seed = 3, now = 0;
	for (size_t turn = 0; turn < RECORDS; turn++) {
		/* The clock runs on while the rings are read one by one. */
		for (uint64_t n = ep_test_random(&seed) % 9; n && now < RECORDS; n--) {
			ep_u64_vec *ring = &rings[ep_test_random(&seed) % RINGS];
			ep_vec_push(ring, ++now);
		}
		ep_vec_for(time, &rings[turn % RINGS])
			put(&f, *time, *time);
		ep_vec_free(&rings[turn % RINGS]);
		if (turn % RINGS == RINGS - 1)
			end_round(&f);
	}
	end_round(&f);
	ck_assert_uint_eq(f.released.count, RECORDS);
	for (size_t i = 0; i < RECORDS; i++)
		ck_assert_uint_eq(f.released.items[i], i + 1);
}

EP_TEST(a_record_of_impossible_size_ends_its_buffer)
{
	EP_CLEANUP(tear_down) struct fixture f;
	set_up(&f);
	put(&f, 1, 0);
	ep_buffer_u64(&f.pending, PERF_RECORD_SAMPLE);
	put(&f, 2, 0);
	ck_assert(!ep_order_add(f.order, &f.pending, NULL, NULL));
	take(&f);
	ck_assert_uint_eq(f.released.count, 1);
}
