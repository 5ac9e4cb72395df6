/* Tasks run on one CPU of a made machine, for a user who may not sample whole CPUs. */
#include "record/source/perf/task_times.h"

#include "lib/base/clock.h"
#include "lib/event/build.h"
#include "record/source/batch.h"
#include "tests/support/made_machine.h"
#include "tests/support/unit.h"

#define TICK EP_NS_PER_MS

struct bench {
	struct ep_made_machine *m;
	struct ep_task_times times;
	uint64_t ids[EP_DESCRIPTOR_FAST_COPY + 1]; /* By use. */
	uint64_t time;
};

static struct bench bench_new(const char *event)
{
	struct bench b = { ep_made_machine_new(
		(struct ep_made_kernel){ .unprivileged = true, .paranoid = 2 }) };
	b.m->sampling = (struct ep_sampling_options){ .period = TICK, .cpu_copies = true };
	b.m->target.cpus.count = b.m->target.online.count = 1;
	ep_assert_ok(ep_made_open(b.m, event), b.m->err);
	ep_vec_for(descriptor, ep_events_descriptors(b.m->events))
		b.ids[descriptor->use] = descriptor->id;
	struct ep_rings rings = { 0 };
	*ep_map_at(&rings.numbers, ep_map_key(0, 0)) = 1;
	ep_task_times_init(&b.times, b.m->events, &rings, true);
	ep_map_free(&rings.numbers);
	b.time = ep_now_ns() + EP_NS_PER_SECOND; /* After any start of fast sampling. */
	return b;
}

static void bench_free(struct bench *b)
{
	ep_task_times_free(&b->times);
	ep_made_machine_free(b->m);
}

static void send(struct bench *b, uint32_t type, uint16_t misc, uint32_t tid)
{
	EP_AUTO_BUFFER ep_buffer bytes = { 0 };
	uint64_t id =
		b->ids[type == PERF_RECORD_SWITCH ? EP_DESCRIPTOR_SWITCHES : EP_DESCRIPTOR_STEADY];
	struct ep_record_builder builder = { &bytes,
					     &ep_made_evsel(b->m, 0)->attr,
					     { b->time, id, .pid = tid, .tid = tid } };
	ep_build_end(&builder, ep_build_begin(&builder, type, misc));
	struct ep_cursor c = ep_cursor_over(bytes.items, bytes.count);
	struct ep_record record;
	ck_assert(ep_record_next(&c, &record));
	ck_assert(ep_task_times_see_record(&b->times, 0, &record) == (type != PERF_RECORD_SWITCH));
}

static uint64_t offer(struct bench *b, uint32_t tid, enum ep_descriptor_use use, uint64_t period)
{
	struct ep_sample sample = { ep_made_evsel(b->m, 0), .id = b->ids[use], .tid = tid,
				    .time = b->time, .period = (int64_t)period };
	return ep_task_times_see_sample(&b->times, 0, &sample) ? period : 0;
}

/* Runs a task in user code from its start to its end. Returns the time in the samples kept. */
static uint64_t live(struct bench *b, uint32_t tid, uint64_t ns)
{
	uint64_t start = b->time, fast = b->times.fast_tick_ns, sampled = 0;
	send(b, PERF_RECORD_SWITCH, 0, tid);
	for (uint64_t age = fast; age <= ns; age += fast) {
		b->time = start + age;
		if (b->times.fast_until == UINT64_MAX)
			sampled += offer(b, tid, EP_DESCRIPTOR_FAST_COPY, fast);
		if (age % TICK == 0)
			sampled += offer(b, tid, EP_DESCRIPTOR_STEADY, TICK);
	}
	b->time = start + ns;
	send(b, PERF_RECORD_EXIT, 0, tid);
	return sampled;
}

static double unsampled(struct bench *b)
{
	EP_AUTO_BUFFER ep_buffer bytes = { 0 };
	ep_task_times_settle(&b->times, &bytes);
	double sum = 0;
	struct ep_cursor c = ep_cursor_over(bytes.items, bytes.count);
	struct ep_sample sample;
	for (struct ep_record record; ep_record_next(&c, &record); sum += (double)sample.period)
		ck_assert(ep_sample_parse(ep_made_evsel(b->m, 0), &record, &sample) &&
			  ep_sample_is_unsampled(&sample));
	return sum;
}

EP_TEST(brief_tasks_are_first_unsampled_and_then_sampled_faster_until_they_stop_ending)
{
	struct bench b = bench_new("cpu-clock");
	for (uint32_t tid = 1; tid <= 1000; tid++)
		ck_assert_uint_eq(live(&b, tid, 3 * TICK / 10), 0);
	ck_assert_double_eq_tol(unsampled(&b), 300 * TICK, 45 * TICK);
	ep_task_times_adapt(&b.times, EP_NS_PER_SECOND, false);
	for (uint32_t tid = 1; tid <= 1000; tid++)
		ck_assert_uint_eq(live(&b, tid, 3 * TICK / 10), TICK / 4);
	ck_assert_double_eq_tol(unsampled(&b), 50 * TICK, 6 * TICK);
	/* No time counts twice where one kind of sample takes over from the other. */
	ck_assert_uint_eq(live(&b, 1, 50 * TICK), 50 * TICK);
	ck_assert_double_eq(unsampled(&b), 0);
	ep_task_times_adapt(&b.times, 2 * EP_NS_PER_SECOND, false);
	ep_task_times_adapt(&b.times, 3 * EP_NS_PER_SECOND, false);
	ck_assert_uint_eq(live(&b, 1, 3 * TICK / 10), 0);
	bench_free(&b);
}

EP_TEST(long_tasks_are_not_sampled_faster_however_many_end)
{
	struct bench b = bench_new("cpu-clock");
	for (uint32_t tid = 1; tid <= 100; tid++)
		live(&b, tid, 20 * TICK + TICK / 2);
	ck_assert_double_eq(unsampled(&b), 0);
	ep_task_times_adapt(&b.times, EP_NS_PER_SECOND, false);
	ck_assert_uint_eq(live(&b, 1, 3 * TICK / 10), 0);
	bench_free(&b);
}

EP_TEST(time_in_the_kernel_is_unsampled_unless_the_user_left_it_out_and_sleep_never_is)
{
	for (int is_left_out = 0; is_left_out < 2; is_left_out++) {
		struct bench b = bench_new(is_left_out ? "cpu-clock:u" : "cpu-clock");
		for (int turn = 0; turn < 10; turn++) {
			send(&b, PERF_RECORD_SWITCH, 0, 1);
			b.time += 5 * TICK;
			send(&b, turn < 9 ? PERF_RECORD_SWITCH : PERF_RECORD_EXIT,
			     PERF_RECORD_MISC_SWITCH_OUT, 1);
			b.time += 100 * TICK;
		}
		/* One tick may be in its timer, which is negligible at this age. */
		ck_assert_double_eq(unsampled(&b), is_left_out ? 0 : 49 * TICK);
		bench_free(&b);
	}
}

EP_TEST(a_storm_of_switches_ends_the_timing)
{
	struct bench b = bench_new("cpu-clock");
	for (int i = 0; i < 5000; i++)
		send(&b, PERF_RECORD_SWITCH, i % 2 ? PERF_RECORD_MISC_SWITCH_OUT : 0, 1);
	ep_task_times_adapt(&b.times, 1, false);
	live(&b, 2, 50 * TICK + TICK / 2);
	ck_assert(b.times.has_stopped && !b.times.due.count);
	bench_free(&b);
}
