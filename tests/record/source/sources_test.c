#include "record/source/sources.h"

#include "lib/event/build.h"
#include "tests/support/unit.h"

struct made {
	struct ep_source source;
	bool has_record, is_partial;
	size_t parts_before;
	uint64_t waited_ns;
};

static void drain(struct ep_source *source, size_t backlog, bool snapshot, struct ep_batch *batch)
{
	struct made *made = (struct made *)source;
	ep_buffer records = { 0 };
	made->parts_before = batch->parts.count;
	if (made->has_record)
		ep_build_comm(
			&(struct ep_record_builder){ &records, &(struct perf_event_attr){ 0 } },
			&(struct ep_comm_record){ 1, 1, "name" });
	made->has_record = false;
	batch->is_partial |= made->is_partial && !snapshot;
	ep_batch_add(batch, &records);
}

static bool wait_for(struct ep_source *source, int other_fd, uint64_t timeout_ns)
{
	((struct made *)source)->waited_ns = timeout_ns;
	return true;
}

static const struct ep_source_ops sampler_ops = { .abilities = EP_SOURCE_SEES_KERNEL,
						  .wait = wait_for,
						  .drain = drain };
static const struct ep_source_ops other_ops = { .abilities = EP_SOURCE_READS_COMMAND_LINES,
						.longest_wait_ns = 5,
						.drain = drain };

static struct made *add(struct ep_sources *sources, const struct ep_source_ops *ops)
{
	struct made *made = ep_new(struct made);
	made->source.ops = ops;
	ep_sources_add(sources, &made->source);
	return made;
}

/* expected has a dot for each record, and a bar for the end of a round. */
static void expect_pass(struct ep_sources *sources, bool snapshot, const char *expected)
{
	EP_CLEANUP(ep_batch_free) struct ep_batch batch = { 0 };
	EP_AUTO_BUFFER ep_buffer seen = { 0 };
	ep_sources_drain(sources, 0, snapshot, &batch);
	ep_vec_for(part, &batch.parts) {
		struct ep_cursor c = ep_cursor_over(part->items, part->count);
		for (struct ep_record record; ep_record_next(&c, &record);)
			ep_buffer_text(&seen, record.type == EP_RECORD_FINISHED_ROUND ? "|" : ".");
	}
	ck_assert_str_eq(ep_buffer_string(&seen), expected);
}

EP_TEST(one_round_spans_all_sources_whichever_had_records)
{
	EP_CLEANUP(ep_sources_free) struct ep_sources sources = { 0 };
	struct made *sampler = add(&sources, &sampler_ops), *other = add(&sources, &other_ops);
	sampler->has_record = other->has_record = true;
	expect_pass(&sources, false, "..|");
	ck_assert_uint_eq(other->parts_before, 1);
	expect_pass(&sources, false, "|");
	expect_pass(&sources, false, "");
	other->has_record = true;
	expect_pass(&sources, false, ".|");
}

EP_TEST(no_round_ends_while_a_source_keeps_older_records)
{
	EP_CLEANUP(ep_sources_free) struct ep_sources sources = { 0 };
	add(&sources, &sampler_ops)->is_partial = true;
	add(&sources, &other_ops)->has_record = true;
	expect_pass(&sources, false, ".");
	expect_pass(&sources, true, "|");
	expect_pass(&sources, false, "|");
	expect_pass(&sources, false, "");
}

EP_TEST(together_they_have_every_ability_and_the_shortest_wait)
{
	EP_CLEANUP(ep_sources_free) struct ep_sources sources = { 0 };
	struct made *sampler = add(&sources, &sampler_ops);
	ep_sources_wait(&sources, -1, 100);
	ck_assert_uint_eq(sampler->waited_ns, 100);
	add(&sources, &other_ops);
	ep_sources_wait(&sources, -1, 100);
	ck_assert_uint_eq(sampler->waited_ns, 5);
	ck_assert_uint_eq(sources.abilities, EP_SOURCE_SEES_KERNEL | EP_SOURCE_READS_COMMAND_LINES);
}
