#include "record/store/pipeline.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "format/reader.h"
#include "record/store/output/host.h"
#include "tests/support/stage_rig.h"
#include "tests/support/unit.h"

#define CODE 0x10000

struct store {
	struct ep_stage_rig *rig;
	struct ep_header header;
	struct ep_destination destination;
	struct ep_pipeline *pipeline;
	struct ep_error err;
};

static void set_up(struct store *s, struct ep_store_options options)
{
	*s = (struct store){ ep_stage_rig_new() };
	s->rig->options = options;
	s->rig->context.off_cpu.result = NULL;
	s->rig->context.header = &s->header;
	s->rig->context.destination = &s->destination;
	ep_host_describe(&s->header, "record", (char *[]){ NULL }, NULL, false, CLOCK_MONOTONIC);
	ep_assert_ok(ep_destination_open(&s->destination, ep_test_path("a.evp"), NULL, &s->err),
		     s->err);
	s->pipeline = ep_pipeline_new(&s->rig->context, &s->err);
	ck_assert_msg(s->pipeline, "%s", s->err.cause);
	ep_assert_ok(ep_destination_place(&s->destination, &s->err), s->err);
}

static void tear_down(struct store *s)
{
	ep_pipeline_free(s->pipeline);
	ep_destination_free(&s->destination);
	ep_header_free(&s->header);
	ep_stage_rig_free(s->rig);
}

static int take(struct store *s, enum ep_action action)
{
	EP_CLEANUP(ep_batch_free) struct ep_batch batch = { .action = action, .run.ended = true };
	ep_batch_add(&batch, &s->rig->records);
	return ep_pipeline_take(s->pipeline, &batch, &s->err);
}

/* Stores three samples out of order, and returns "TIME:OBJECT " for each as it is read back. */
static char *store_and_read(struct ep_store_options options)
{
	struct store s;
	set_up(&s, options);
	ep_stage_rig_sample(s.rig, 1, 7, 5000, CODE);
	ep_stage_rig_sample(s.rig, 1, 7, 3000, CODE);
	ep_stage_rig_sample(s.rig, 1, 7, 5100, CODE);
	ep_stage_rig_map(s.rig, 7, 4000, CODE, "/none/a");
	ep_assert_ok(take(&s, EP_ACTION_END_RUN), s.err);
	ep_assert_ok(take(&s, EP_ACTION_FINISH), s.err);

	struct ep_catalog catalog;
	ep_catalog_init(&catalog);
	struct ep_reader *reader = ep_reader_open(ep_destination_name(&s.destination), &catalog,
						  &(struct ep_reader_options){ 0 }, &s.err);
	ck_assert_msg(reader, "%s", s.err.cause);
	ep_buffer seen = { 0 };
	for (struct ep_item item; ep_reader_next(reader, &item, &s.err) > 0;) {
		const struct ep_frame *frame = ep_node_frame(&catalog, item.sample->stack);
		ep_buffer_printf(
			&seen, "%" PRIu64 ":%s ", item.sample->time,
			ep_catalog_string(&catalog, ep_frame_object(&catalog, frame)->name));
	}
	ck_assert_int_eq(ep_reader_recording(reader)->state, EP_FILE_COMPLETE);
	ep_reader_free(reader);
	ep_catalog_free(&catalog);
	tear_down(&s);
	return ep_buffer_string(&seen);
}

EP_TEST(every_list_of_stages_stores_the_same_samples_and_only_packing_rounds_their_times)
{
	EP_AUTO_FREE char *packed = store_and_read((struct ep_store_options){ 0 });
	EP_AUTO_FREE char *raw = store_and_read((struct ep_store_options){ .raw = true });
	EP_AUTO_FREE char *rotated =
		store_and_read((struct ep_store_options){ .files.switches = true, .raw = true });
	ck_assert_str_eq(packed, "2048:[unknown] 4096:a 4096:a ");
	ck_assert_str_eq(raw, "3000:[unknown] 5000:a 5100:a ");
	ck_assert_str_eq(rotated, raw);
}

EP_TEST(nothing_is_stored_past_the_size_limit)
{
	struct store s;
	set_up(&s, (struct ep_store_options){ .files.max_size = 1 });
	ep_stage_rig_sample(s.rig, 1, 7, 1, CODE);
	ep_assert_ok(take(&s, EP_ACTION_FLUSH), s.err);
	ep_stage_rig_sample(s.rig, 1, 7, 2, CODE);
	ep_assert_ok(take(&s, EP_ACTION_END_RUN), s.err);
	ep_assert_ok(take(&s, EP_ACTION_FINISH), s.err);
	ck_assert_uint_eq(ep_pipeline_files(s.pipeline)->totals.written.samples, 1);
	tear_down(&s);
}

EP_TEST(a_failure_to_write_reaches_the_caller)
{
	struct store s;
	set_up(&s, (struct ep_store_options){ 0 });
	int read_only = open(ep_test_path("a.evp"), O_RDONLY | O_CLOEXEC);
	ck_assert_int_ge(dup2(read_only, s.destination.fd), 0);
	close(read_only);
	ep_stage_rig_sample(s.rig, 1, 7, 1, CODE);
	ck_assert_int_eq(take(&s, EP_ACTION_END_RUN), -1);
	ep_assert_contains(s.err.cause, "cannot write");
	tear_down(&s);
}
