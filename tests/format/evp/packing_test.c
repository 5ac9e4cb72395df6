/* Whatever goes into the writer comes out of the reader. */
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "format/evp/writer.h"
#include "format/reader.h"
#include "lib/base/text.h"
#include "lib/event/build.h"
#include "tests/support/samples.h"
#include "tests/support/unit.h"

struct expected {
	struct ep_sample sample; /* Or, without an evsel, a COMM record of that pid. */
	const char *description;
};

struct fixture {
	uint64_t seed;
	struct ep_evlist evlist;
	struct ep_catalog catalog;
	struct ep_header header;
	struct ep_arena arena;
	EP_VEC(struct expected) expected;
	struct ep_writer *writer;
	const char *path;
	int fd;
};

static uint32_t below(struct fixture *f, size_t bound)
{
	return (uint32_t)(ep_test_random(&f->seed) % bound);
}

static uint32_t random_string(struct fixture *f)
{
	EP_AUTO_FREE char *text = ep_format("s%u", below(f, 50));
	return below(f, 8) ? ep_pool_add_string(&f->catalog.strings, text) : 0;
}

static void fill_catalog(struct fixture *f)
{
	struct ep_catalog *c = &f->catalog;
	ep_catalog_free(c);
	ep_catalog_init(c);
	for (uint8_t i = 1; i <= 3; i++)
		ep_catalog_add_object(c, &(struct ep_dso_info){ EP_OBJECT_FILE, .path = "/p",
								.name = i & 1 ? "a" : "b",
								.id = { EP_ID_BUILD, i, { i } } });
	for (int i = 0; i < 30; i++)
		ep_catalog_add_function(c, 1 + below(f, 3), random_string(f),
					ep_test_random(&f->seed) >> below(f, 64), below(f, 999));
	for (int i = 0; i < 60; i++) {
		uint32_t caller = below(f, 2) ? below(f, c->locations.count) : 0;
		ep_vec_push(&c->locations, { caller, caller ? random_string(f) : 0,
					     random_string(f), below(f, 5000) });
	}
	for (int i = 0; i < 100; i++)
		ep_vec_push(&c->frames, { ep_test_random(&f->seed) >> below(f, 64),
					  1 + below(f, 30), below(f, 61), below(f, 2) });
	for (int i = 0; i < 300; i++) {
		uint32_t parent = below(f, c->nodes.count);
		ep_catalog_add_node(c, parent == EP_DAMAGED_NODE ? 0 : parent, 1 + below(f, 100));
	}
}

static void describe_frame(ep_buffer *out, const struct ep_catalog *c, uint32_t number)
{
	const struct ep_frame *frame = &c->frames.items[number];
	ep_buffer_printf(out, " %" PRIx64 "/%u/%" PRIu64 "/%u", frame->address, frame->is_return,
			 ep_frame_function(c, frame)->size, ep_frame_object(c, frame)->id.size);
	ep_stack_entries entries = { 0 };
	ep_catalog_expand_frame(c, number, true, &entries);
	ep_vec_for(entry, &entries)
		ep_buffer_printf(out, " %s(%s)@%s:%u", ep_catalog_string(c, entry->name),
				 ep_catalog_string(c, entry->parameters),
				 ep_catalog_string(c, entry->file), entry->line);
	ep_vec_free(&entries);
}

/* All that a sample refers to, in words that do not depend on any numbering. */
static const char *describe(struct fixture *f, const struct ep_catalog *c,
			    const struct ep_sample *sample)
{
	EP_AUTO_BUFFER ep_buffer text = { 0 };
	ep_buffer_printf(&text, "%s %u", ep_catalog_string(c, sample->comm),
			 c->nodes.items[sample->stack].state);
	for (uint32_t node = sample->stack; !ep_node_is_root(node);
	     node = c->nodes.items[node].parent)
		describe_frame(&text, c, c->nodes.items[node].frame);
	for (size_t i = 0; i < sample->branches.count / EP_WORDS_PER_BRANCH * 2; i++)
		describe_frame(&text, c, sample->branch_frames[i]);
	return ep_arena_copy(&f->arena, text.items, text.count);
}

static void set_up(struct fixture *f, uint64_t seed)
{
	struct ep_error err;
	*f = (struct fixture){ seed, .path = ep_test_path("test.evp") };
	for (uint64_t i = 0; i < 3; i++) {
		struct ep_evsel *evsel = ep_evlist_add(&f->evlist, "event");
		ep_test_random_layout(&evsel->attr, &f->seed);
		evsel->attr.sample_type |= PERF_SAMPLE_IDENTIFIER;
		ep_evlist_add_id(&f->evlist, evsel, 100 + i);
		ep_evlist_add_id(&f->evlist, evsel, UINT64_MAX - i);
	}
	ep_assert_ok(ep_evlist_finish(&f->evlist, &err), err);
	fill_catalog(f);
	f->fd = open(f->path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
	f->writer = ep_writer_open(&(struct ep_writer_options){ f->fd, f->path, 1, &f->header,
								&f->evlist, &f->catalog },
				   &err);
	ck_assert_msg(f->writer, "%s", err.cause);
}

static void tear_down(struct fixture *f)
{
	ep_writer_free(f->writer);
	close(f->fd);
	ep_evlist_free(&f->evlist);
	ep_catalog_free(&f->catalog);
	ep_header_free(&f->header);
	ep_arena_free(&f->arena);
	ep_vec_free(&f->expected);
}

static void add_sample(struct fixture *f, uint32_t stack)
{
	struct ep_error err;
	struct ep_sample sample =
		ep_test_random_sample(f->evlist.evsels.items[below(f, 3)], &f->arena, &f->seed);
	uint32_t *ends = ep_arena_alloc(&f->arena, sample.branches.count * sizeof(*ends));
	for (size_t i = 0; i < sample.branches.count; i++)
		ends[i] = 1 + below(f, 100);
	sample.branch_frames = ends;
	sample.callchain.count = sample.stack_dump.size = 0;
	sample.comm = random_string(f);
	sample.stack = stack;
	if (below(f, 2)) { /* As in life: few processes, each with its load bias. */
		sample.pid = below(f, 2);
		sample.ip = ep_node_frame(&f->catalog, stack)->address + below(f, 2) - 1;
	}
	ep_vec_push(&f->expected, { sample, describe(f, &f->catalog, &sample) });
	if (ep_writer_add_sample(f->writer, &sample, &err) < 0)
		ck_abort_msg("%s", err.cause);
}

static void add_record(struct fixture *f)
{
	struct ep_error err;
	EP_AUTO_BUFFER ep_buffer bytes = { 0 };
	uint32_t pid = ep_vec_push(&f->expected, { .sample.pid = below(f, 1000) })->sample.pid;
	ep_build_comm(&(struct ep_record_builder){ &bytes, &f->evlist.evsels.items[0]->attr },
		      &(struct ep_comm_record){ pid, pid, "name" });
	ep_assert_ok(ep_writer_add_record(f->writer,
					  &(struct ep_record){ PERF_RECORD_COMM, 0,
							       (uint16_t)bytes.count, bytes.items },
					  &err),
		     err);
}

/* The caller frees the reader, then the catalog. */
static struct ep_reader *finish_and_check(struct fixture *f, struct ep_catalog *catalog)
{
	struct ep_error err;
	ep_assert_ok(ep_writer_finish(f->writer,
				      &(struct ep_writer_ending){ (const uint64_t[]){ 0, 7, 0 } },
				      &err),
		     err);
	ep_catalog_init(catalog);
	struct ep_reader *reader = ep_reader_open(
		f->path, catalog, &(struct ep_reader_options){ .records = true }, &err);
	ck_assert_msg(reader, "%s", err.cause);
	struct ep_item item;
	ep_vec_for(expected, &f->expected) {
		if (ep_reader_next(reader, &item, &err) != 1 ||
		    (item.kind == EP_ITEM_SAMPLE) != !!expected->description)
			ck_abort_msg("item %td is missing or of the wrong kind",
				     expected - f->expected.items);
		if (!expected->description) {
			ck_assert_uint_eq(ep_load(item.record.data + EP_RECORD_HEADER_SIZE, 4),
					  expected->sample.pid);
			continue;
		}
		ep_test_assert_same_fields(item.sample, &expected->sample);
		const char *description = describe(f, catalog, item.sample);
		if (strcmp(description, expected->description) != 0)
			ck_assert_str_eq(description, expected->description);
	}
	ck_assert_int_eq(ep_reader_next(reader, &item, &err), 0);
	ck_assert_int_eq(ep_reader_recording(reader)->state, EP_FILE_COMPLETE);
	ck_assert_uint_eq(ep_reader_recording(reader)->totals.items[1].lost, 7);
	return reader;
}

static void finish(struct fixture *f)
{
	EP_CLEANUP(ep_catalog_free) struct ep_catalog catalog;
	ep_reader_free(finish_and_check(f, &catalog));
}

static void check_bundled(struct fixture *f, const struct ep_catalog *catalog,
			  struct ep_sample sample, struct ep_sample expected,
			  const char *description)
{
	ck_assert(sample.evsel->index == expected.evsel->index && sample.id == expected.id &&
		  sample.pid == expected.pid && sample.tid == expected.tid &&
		  sample.cpu == expected.cpu && sample.period == expected.period);
	/* The expected description goes on with the branches, which a bundle lacks. */
	const char *start = describe(f, catalog, &sample);
	ck_assert(ep_starts_with(description, start));
	ck_assert(expected.branches.count || strcmp(description, start) == 0);
}

/* For a file that is finished. */
static void check_bundles(struct fixture *f)
{
	struct ep_error err;
	EP_CLEANUP(ep_catalog_free) struct ep_catalog catalog;
	ep_catalog_init(&catalog);
	struct ep_reader_options options = { true, .unused_fields = UINT64_MAX, .bundles = true };
	struct ep_reader *reader = ep_reader_open(f->path, &catalog, &options, &err);
	ck_assert_msg(reader, "%s", err.cause);
	const struct expected *next = f->expected.items;
	size_t items = 0;
	for (struct ep_item item; ep_reader_next(reader, &item, &err) > 0;) {
		if (item.kind == EP_ITEM_RECORD) {
			items++;
			continue;
		}
		ck_assert_int_eq(item.kind, EP_ITEM_BUNDLE);
		ep_vec_for(bundled, &item.bundle->samples) {
			struct ep_sample sample = item.bundle->patterns.items[bundled->pattern];
			sample.stack = bundled->stack;
			sample.period = bundled->period;
			while (!next->description)
				next++;
			check_bundled(f, &catalog, sample, next->sample, next->description);
			next++;
			items++;
		}
	}
	ck_assert_uint_eq(items, f->expected.count);
	ck_assert_int_eq(ep_reader_recording(reader)->state, EP_FILE_COMPLETE);
	ep_reader_free(reader);
}

EP_TEST(packing_keeps_every_field_stack_and_line_across_blocks_and_restarts)
{
	struct ep_error err;
	for (uint64_t seed = 0; seed < 60; seed++) {
		EP_CLEANUP(tear_down) struct fixture f;
		set_up(&f, seed);
		for (int i = 0; i < 400; i++) {
			uint32_t dice = below(&f, 200);
			if (dice == 0) {
				ep_assert_ok(ep_writer_restart_tables(f.writer, &err), err);
				fill_catalog(&f);
			} else if (dice < 4) {
				ep_assert_ok(ep_writer_flush(f.writer, &err), err);
			} else if (dice < 20) {
				add_record(&f);
			} else {
				add_sample(&f, EP_DAMAGED_NODE + 1 + below(&f, 300));
			}
		}
		finish(&f);
		check_bundles(&f);
	}
}

EP_TEST(full_blocks_are_closed_without_being_asked)
{
	EP_CLEANUP(tear_down) struct fixture f;
	set_up(&f, 1);
	for (int i = 0; i < 70000; i++)
		add_sample(&f, EP_DAMAGED_NODE + 1);
	ck_assert_uint_gt(ep_writer_stats(f.writer).bytes, 100000);
	finish(&f);
}

EP_TEST(definitions_that_compress_to_nothing_stay_within_the_readers_limit)
{
	EP_CLEANUP(tear_down) struct fixture f;
	set_up(&f, 1);
	EP_AUTO_FREE uint8_t *zeros = ep_alloc_zeroed(EP_MAX_ATTACHMENT_SIZE, 1);
	for (int i = 0; i < 3; i++)
		ck_assert(ep_catalog_attach(
			&f.catalog,
			(struct ep_attachment){ EP_ATTACHED_CODE, .address = 9,
						.bytes = { zeros, EP_MAX_ATTACHMENT_SIZE } }));
	EP_CLEANUP(ep_catalog_free) struct ep_catalog catalog;
	ep_reader_free(finish_and_check(&f, &catalog));
	ck_assert_uint_eq(catalog.attachments.count, 3);
	ck_assert_uint_eq(catalog.attachments.items[2].address, 9);
	ck_assert_uint_eq(catalog.attachments.items[2].bytes.size, EP_MAX_ATTACHMENT_SIZE);
}

EP_TEST(records_that_compress_to_nothing_stay_within_the_readers_limit)
{
	static const uint8_t data[UINT16_MAX - 7] = { PERF_RECORD_READ, [6] = 0xf8, 0xff };
	const struct ep_record record = { PERF_RECORD_READ, 0, sizeof(data), data };
	struct ep_error err;
	EP_CLEANUP(tear_down) struct fixture f;
	set_up(&f, 1);
	for (size_t size = 0; size < 48 * EP_MIB; size += sizeof(data))
		ep_assert_ok(ep_writer_add_record(f.writer, &record, &err), err);
	ep_assert_ok(ep_writer_finish(f.writer, &(struct ep_writer_ending){ 0 }, &err), err);

	EP_CLEANUP(ep_catalog_free) struct ep_catalog catalog;
	ep_catalog_init(&catalog);
	struct ep_reader *reader =
		ep_reader_open(f.path, &catalog, &(struct ep_reader_options){ 0 }, &err);
	ck_assert_msg(reader, "%s", err.cause);
	ck_assert_int_eq(ep_reader_next(reader, &(struct ep_item){ 0 }, &err), 0);
	ck_assert_int_eq(ep_reader_recording(reader)->state, EP_FILE_COMPLETE);
	ep_reader_free(reader);
}

EP_TEST(names_found_late_and_the_latest_description_reach_the_file)
{
	struct ep_error err;
	EP_CLEANUP(tear_down) struct fixture f;
	set_up(&f, 2);
	uint32_t node = EP_DAMAGED_NODE + 1;
	add_sample(&f, node);
	ep_assert_ok(ep_writer_flush(f.writer, &err), err);

	struct ep_frame *leaf = &f.catalog.frames.items[f.catalog.nodes.items[node].frame];
	uint32_t object = ep_frame_function(&f.catalog, leaf)->object;
	leaf->function = ep_catalog_add_function(
		&f.catalog, object, ep_pool_add_string(&f.catalog.strings, "late"), 1, 2);
	f.catalog.objects.items[object].problem =
		ep_pool_add_string(&f.catalog.strings, "a problem");
	f.expected.items[0].description = describe(&f, &f.catalog, &f.expected.items[0].sample);
	ep_vec_push(&f.header.notes, ep_strdup("a note"));
	struct ep_evsel *evsel = f.evlist.evsels.items[2];
	evsel->attr.size = 200;
	evsel->attr_bytes[199] = 42;
	evsel->scale = 2.3e-10;
	ep_assert_ok(ep_writer_end_run(f.writer, &(struct ep_run){ true, true, 137, .wall_ns = 5 },
				       &err),
		     err);

	EP_CLEANUP(ep_catalog_free) struct ep_catalog catalog;
	struct ep_reader *reader = finish_and_check(&f, &catalog);
	const struct ep_recording *recording = ep_reader_recording(reader);
	size_t problems = 0;
	ep_vec_for(stored, &catalog.objects)
		problems += strcmp(ep_catalog_string(&catalog, stored->problem), "a problem") == 0;
	ck_assert_uint_eq(problems, 1);
	ck_assert_str_eq(recording->header.notes.items[0], "a note");
	ck_assert_mem_eq(recording->evlist.evsels.items[2]->attr_bytes, evsel->attr_bytes,
			 EP_MAX_ATTR_SIZE);
	ck_assert(recording->evlist.evsels.items[2]->scale == evsel->scale);
	ck_assert_uint_eq(recording->runs.count, 1);
	ck_assert_int_eq(recording->runs.items[0].exit_status, 137);
	ep_reader_free(reader);
}
