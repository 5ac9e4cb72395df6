#include "tests/support/stage_rig.h"
#include "tests/support/unit.h"

#define IN 0
#define BLOCKS PERF_RECORD_MISC_SWITCH_OUT
#define PREEMPTED (PERF_RECORD_MISC_SWITCH_OUT | PERF_RECORD_MISC_SWITCH_OUT_PREEMPT)
#define OFF_CPU_ID 2
#define SWITCHES_ID 3

static struct ep_stage_rig *rig_new(uint64_t counts_from)
{
	struct ep_stage_rig *rig = ep_stage_rig_new();
	rig->context.abilities = EP_SOURCE_TIMES_THREADS;
	ep_stage_rig_add(rig, ep_off_cpu_stage_new(&rig->context));
	ep_stage_rig_send(
		rig, (struct ep_stage_message){ EP_STAGE_BEGIN_SAMPLING, .time = counts_from });
	return rig;
}

static void end_and_expect(struct ep_stage_rig *rig, uint64_t time, const char *expected)
{
	ck_assert_str_eq(
		ep_stage_rig_send(rig, (struct ep_stage_message){ EP_STAGE_END_RUN, .time = time }),
		expected);
	ep_stage_rig_free(rig);
}

static void switch_at(struct ep_stage_rig *rig, uint32_t type, uint32_t tid, uint64_t time,
		      uint16_t misc)
{
	struct ep_record_builder builder = ep_stage_rig_at(rig, tid, time);
	ep_build_end(&builder, ep_build_begin(&builder, type, misc));
}

EP_TEST(blocking_counts_with_its_own_stack_and_preemption_does_not)
{
	struct ep_stage_rig *rig = rig_new(1);
	ep_stage_rig_sample(rig, SWITCHES_ID, 5, 9, 111);
	switch_at(rig, PERF_RECORD_SWITCH, 5, 10, BLOCKS);
	switch_at(rig, PERF_RECORD_SWITCH, 5, 40, IN);
	ep_stage_rig_sample(rig, SWITCHES_ID, 5, 49, 222);
	switch_at(rig, PERF_RECORD_SWITCH, 5, 50, PREEMPTED);
	switch_at(rig, PERF_RECORD_SWITCH, 5, 60, IN);
	switch_at(rig, PERF_RECORD_SWITCH, 5, 70, BLOCKS); /* Its sample was lost. */
	switch_at(rig, PERF_RECORD_SWITCH, 5, 75, IN);
	ck_assert_str_eq(ep_stage_rig_send_records(rig), "5@111:30 5@0:5 ");
	end_and_expect(rig, 100, "");
}

EP_TEST(a_wait_is_cut_at_the_start_at_each_file_and_at_the_end)
{
	struct ep_stage_rig *rig = rig_new(20);
	ep_stage_rig_sample(rig, SWITCHES_ID, 5, 9, 111);
	switch_at(rig, PERF_RECORD_SWITCH, 5, 10, BLOCKS);
	ck_assert_str_eq(ep_stage_rig_send_records(rig), "");
	ck_assert_str_eq(
		ep_stage_rig_send(rig, (struct ep_stage_message){ EP_STAGE_CUT_RUN, .time = 50 }),
		"5@111:30 ");
	end_and_expect(rig, 90, "5@111:40 ");
}

EP_TEST(a_stack_that_is_found_later_goes_only_to_the_wait_of_that_time)
{
	struct ep_stage_rig *rig = rig_new(20);
	for (uint32_t tid = 5; tid <= 7; tid++)
		switch_at(rig, PERF_RECORD_SWITCH, tid, 20, BLOCKS);
	switch_at(rig, PERF_RECORD_SWITCH, 6, 25, IN);
	ep_stage_rig_sample(rig, SWITCHES_ID, 7, 26, 777);
	switch_at(rig, PERF_RECORD_SWITCH, 7, 26, BLOCKS);
	for (uint32_t tid = 5; tid <= 7; tid++)
		ep_stage_rig_sample(rig, OFF_CPU_ID, tid, 27, 111);
	switch_at(rig, PERF_RECORD_SWITCH, 5, 30, IN);
	switch_at(rig, PERF_RECORD_SWITCH, 7, 36, IN);
	switch_at(rig, PERF_RECORD_SWITCH, 6, 40, BLOCKS);
	ck_assert_str_eq(ep_stage_rig_send_records(rig), "6@0:5 5@111:10 7@777:10 ");
	end_and_expect(rig, 100, "6@0:60 ");
}

EP_TEST(the_idle_task_and_the_dead_do_not_wait)
{
	struct ep_stage_rig *rig = rig_new(1);
	switch_at(rig, PERF_RECORD_SWITCH_CPU_WIDE, 0, 10, BLOCKS);
	struct ep_record_builder builder = ep_stage_rig_at(rig, 5, 20);
	ep_build_task(&builder, PERF_RECORD_EXIT, 0,
		      &(struct ep_task_record){ .tid = 5, .time = 20 });
	switch_at(rig, PERF_RECORD_SWITCH_CPU_WIDE, 5, 30, BLOCKS);
	switch_at(rig, PERF_RECORD_SWITCH_CPU_WIDE, UINT32_MAX, 40, BLOCKS);
	ck_assert_str_eq(ep_stage_rig_send_records(rig), "exit@20 ");
	end_and_expect(rig, 100, "");
}

EP_TEST(other_samples_go_on_and_so_do_switches_that_the_user_asked_for)
{
	struct ep_stage_rig *rig = rig_new(1);
	rig->sampling.switch_events = true;
	ep_stage_rig_sample(rig, 1, 5, 8, 111);
	switch_at(rig, PERF_RECORD_SWITCH, 5, 10, BLOCKS);
	switch_at(rig, PERF_RECORD_SWITCH, 5, 40, IN);
	ck_assert_str_eq(ep_stage_rig_send_records(rig), "sample@8 switch@10 5@0:30 switch@40 ");
	end_and_expect(rig, 100, "");
}

EP_TEST(threads_are_timed_here_unless_a_source_does_it)
{
	struct ep_stage_rig *rig = rig_new(1);
	rig->context.abilities = 0;
	switch_at(rig, PERF_RECORD_SWITCH, 5, 10, IN);
	switch_at(rig, PERF_RECORD_SWITCH, 5, 30, PREEMPTED);
	switch_at(rig, PERF_RECORD_SWITCH, 5, 37, IN);
	ck_assert_str_eq(ep_stage_rig_send_records(rig), "");
	end_and_expect(rig, 100, "ran:83+7 ");
}
