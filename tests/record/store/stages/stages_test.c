#include <unistd.h>

#include "lib/base/clock.h"
#include "tests/support/stage_rig.h"
#include "tests/support/unit.h"

#define CLOCK_ID 1
#define CODE 0x10000

#define SEND(rig, ...) ep_stage_rig_send(rig, (struct ep_stage_message){ __VA_ARGS__ })

/* Returns whether a stage found a loss in it. */
static bool send_round(struct ep_stage_rig *rig)
{
	EP_CLEANUP(ep_batch_free) struct ep_batch batch = { 0 };
	ep_build_round(&rig->records);
	ep_batch_add(&batch, &rig->records);
	ck_assert_str_eq(SEND(rig, EP_STAGE_BATCH, &batch), "");
	return batch.has_losses;
}

static void lose(struct ep_stage_rig *rig, uint64_t time)
{
	struct ep_record_builder builder = ep_stage_rig_at(rig, 1, time);
	ep_build_lost(&builder, &(struct ep_lost_record){ CLOCK_ID, 1 });
}

static void task(struct ep_stage_rig *rig, uint32_t type, uint16_t misc, uint32_t tid)
{
	struct ep_record_builder builder = ep_stage_rig_at(rig, tid, 1);
	ep_build_task(&builder, type, misc, &(struct ep_task_record){ tid, 1, tid, 1, 1 });
}

EP_TEST(records_come_in_time_order_a_round_later_and_all_at_the_end)
{
	struct ep_stage_rig *rig = ep_stage_rig_new();
	ep_stage_rig_add(rig, ep_order_stage_new(&rig->context));
	ep_stage_rig_sample(rig, CLOCK_ID, 1, 30, CODE);
	send_round(rig);
	ck_assert_str_eq(SEND(rig, EP_STAGE_RELEASE), "");
	ep_stage_rig_sample(rig, CLOCK_ID, 1, 40, CODE);
	ep_stage_rig_map(rig, 1, 20, CODE, "/none/a");
	send_round(rig);
	ck_assert_str_eq(SEND(rig, EP_STAGE_RELEASE), "mmap@20 sample@30 ");
	ck_assert_str_eq(SEND(rig, EP_STAGE_END_RUN), "sample@40 ");
	ep_stage_rig_free(rig);
}

EP_TEST(a_loss_comes_before_the_sample_that_the_kernel_wrote_behind_it)
{
	struct ep_stage_rig *rig = ep_stage_rig_new();
	ep_stage_rig_add(rig, ep_loss_stage_new(&rig->context));
	ep_stage_rig_add(rig, ep_order_stage_new(&rig->context));
	ep_stage_rig_sample(rig, CLOCK_ID, 1, 10, CODE);
	ck_assert(!send_round(rig));
	lose(rig, 31);
	ep_stage_rig_sample(rig, CLOCK_ID, 1, 30, CODE);
	ck_assert(send_round(rig));
	ck_assert_str_eq(SEND(rig, EP_STAGE_END_RUN), "sample@10 lost@30 sample@30 ");
	ep_stage_rig_free(rig);
}

EP_TEST(after_a_loss_a_stale_mapping_gives_no_names_and_the_true_one_follows_in_its_turn)
{
	struct ep_stage_rig *rig = ep_stage_rig_new();
	ep_stage_rig_add(rig, ep_recheck_stage_new(&rig->context, rig->resolver));
	ep_stage_rig_add(rig, ep_resolve_stage_new(&rig->context, rig->resolver));
	uint32_t self = (uint32_t)getpid();
	uint64_t here = (uintptr_t)send_round;
	ep_stage_rig_map(rig, self, 1, here, "/none/stale");
	ep_stage_rig_sample(rig, CLOCK_ID, self, 2, here);
	lose(rig, 3);
	ep_stage_rig_sample(rig, CLOCK_ID, self, 4, here);
	ck_assert_str_eq(ep_stage_rig_send_records(rig),
			 "mmap@1 cpu-clock@2:stale lost@3 cpu-clock@4:[unknown] ");

	ep_stage_rig_sample(rig, CLOCK_ID, self, ep_kernel_clock_ns(CLOCK_MONOTONIC), here);
	const char *seen = ep_stage_rig_send_records(rig);
	ck_assert_msg(strncmp(seen, "mmap@", 5) == 0, "%s", seen);
	ep_assert_contains(seen, ":unit ");
	ck_assert_str_eq(SEND(rig, EP_STAGE_END_RUN), "");
	ep_stage_rig_free(rig);
}

EP_TEST(an_interval_becomes_a_sample_of_its_own_event_at_its_end)
{
	struct ep_stage_rig *rig = ep_stage_rig_new();
	ep_stage_rig_add(rig, ep_resolve_stage_new(&rig->context, rig->resolver));
	ep_stage_rig_map(rig, 1, 1, CODE, "/none/a");
	ep_stage_rig_send_records(rig);
	ep_stage_rig_sample(rig, CLOCK_ID, 1, 10, CODE);
	struct ep_cursor c = ep_cursor_over(rig->records.items, rig->records.count);
	struct ep_record record;
	ck_assert(ep_record_next(&c, &record));
	struct ep_paired_interval interval = { rig->context.off_cpu.result, 50, 40 };
	ck_assert_str_eq(SEND(rig, EP_STAGE_INTERVAL, .record = record, .interval = &interval),
			 "off-cpu@50:a ");
	ep_stage_rig_free(rig);
}

EP_TEST(full_tables_are_named_and_written_before_they_start_afresh)
{
	struct ep_stage_rig *rig = ep_stage_rig_new();
	ep_stage_rig_add(rig, ep_resolve_stage_new(&rig->context, rig->resolver));
	ep_stage_rig_map(rig, 1, 1, CODE, "/none/a");
	size_t empty = rig->catalog.frames.count;
	ep_stage_rig_sample(rig, CLOCK_ID, 1, 2, CODE);
	ep_stage_rig_send_records(rig);
	/* A backlog as large as can be keeps this process's own memory out of it. */
	ck_assert_str_eq(SEND(rig, EP_STAGE_LIMIT_MEMORY, .backlog = SIZE_MAX), "");
	ck_assert_uint_gt(rig->catalog.frames.count, empty);
	rig->options.table_limit = 1;
	ck_assert_str_eq(SEND(rig, EP_STAGE_LIMIT_MEMORY), "flush name restart ");
	ck_assert_uint_eq(rig->catalog.frames.count, empty);
	ep_stage_rig_sample(rig, CLOCK_ID, 1, 3, CODE);
	ck_assert_str_eq(ep_stage_rig_send_records(rig), "cpu-clock@3:a ");
	ep_stage_rig_free(rig);
}

EP_TEST(each_file_begins_with_the_mappings_that_exist_whether_or_not_it_is_raw)
{
	for (int raw = 0; raw < 2; raw++) {
		struct ep_stage_rig *rig = ep_stage_rig_new();
		ep_stage_rig_add(rig, raw ? ep_process_stage_new(&rig->context)
					  : ep_resolve_stage_new(&rig->context, rig->resolver));
		ep_stage_rig_map(rig, 1, 1, CODE, "/none/replaced");
		ep_stage_rig_map(rig, 1, 2, CODE, "/none/a");
		ep_stage_rig_map(rig, 2, 3, CODE, "/none/ended");
		task(rig, PERF_RECORD_EXIT, 0, 2);
		ep_stage_rig_send_records(rig);
		ck_assert_str_eq(SEND(rig, EP_STAGE_BEGIN_FILE), "file mmap@0 ");
		ep_stage_rig_free(rig);
	}
}

EP_TEST(time_that_was_not_sampled_is_noted_with_the_sampler_s_cause)
{
	struct ep_stage_rig *rig = ep_stage_rig_new();
	rig->context.cause_of_gaps = "the moon was full";
	ep_stage_rig_add(rig, ep_resolve_stage_new(&rig->context, rig->resolver));
	ep_stage_rig_add(rig, ep_coverage_stage_new(&rig->context, &rig->catalog));
	for (uint64_t time = 1; time <= 250; time++)
		ep_stage_rig_sample(rig, CLOCK_ID, 1, time, CODE);
	task(rig, PERF_RECORD_FORK, PERF_RECORD_MISC_FORK_EXEC,
	     2); /* No news, so it outlives nothing. */
	task(rig, PERF_RECORD_EXIT, 0, 1);
	ep_stage_rig_send_records(rig);
	struct ep_run run = { .has_status = true, .user_ns = EP_NS_PER_SECOND };
	SEND(rig, EP_STAGE_END_RUN, .run = &run);
	ck_assert_uint_eq(run.sampled_ns, EP_NS_PER_SECOND / 4);
	ck_assert_uint_eq(rig->notes.lines.count, 1);
	ep_assert_contains(rig->notes.lines.items[0], "only 25.0% of the 1.00 s");
	ep_assert_contains(rig->notes.lines.items[0], "the moon was full");
	ep_stage_rig_free(rig);
}

static ep_runtime_set missed_in_python(unsigned abilities, uint64_t samples_elsewhere)
{
	struct ep_stage_rig *rig = ep_stage_rig_new();
	ep_runtime_set missed = 0;
	rig->context.abilities = abilities;
	ep_stage_rig_add(rig, ep_resolve_stage_new(&rig->context, rig->resolver));
	ep_stage_rig_add(rig, ep_runtime_stage_new(&rig->context, &rig->catalog, &missed));
	ep_stage_rig_map(rig, 1, 1, CODE, "/none/python3");
	for (uint64_t i = 0; i < 100 + samples_elsewhere; i++)
		ep_stage_rig_sample(rig, CLOCK_ID, i < 100 ? 1 : 2, 2, CODE);
	ep_stage_rig_send_records(rig);
	SEND(rig, EP_STAGE_END_RECORDING);
	ep_stage_rig_free(rig);
	return missed;
}

EP_TEST(a_runtime_is_missed_if_it_took_much_time_and_no_source_reads_it)
{
	ck_assert_uint_eq(missed_in_python(0, 0), 1u << ep_runtime_of_file("python3"));
	ck_assert_uint_eq(missed_in_python(0, 1000), 0);
	ck_assert_uint_eq(missed_in_python(EP_SOURCE_READS_INTERPRETERS, 0), 0);
}

EP_TEST(stages_that_have_no_job_are_left_out)
{
	struct ep_stage_rig *rig = ep_stage_rig_new();
	rig->context.off_cpu.result = NULL;
	rig->target.is_command = false;
	ck_assert_ptr_null(ep_off_cpu_stage_new(&rig->context));
	ck_assert_ptr_null(ep_coverage_stage_new(&rig->context, &rig->catalog));
	ck_assert_ptr_null(ep_embed_stage_new(&rig->context, &rig->catalog, rig->resolver));
	ep_stage_rig_free(rig);
}
