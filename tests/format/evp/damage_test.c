/* A file is cut, flipped and forged. The reader may lose things, but never without saying so, and
 * what it does give is right. */
#include <fcntl.h>
#include <unistd.h>

#include "format/evp/scan.h"
#include "format/evp/writer.h"
#include "format/reader.h"
#include "lib/base/file.h"
#include "tests/support/unit.h"

enum {
	SECONDS = 4,
	PER_SECOND = 20,
	SAMPLES = SECONDS * PER_SECOND,
	BIAS = 0x7000
};

static const char *const leaves[SECONDS] = { "first", "second", "third", "fourth" };

struct outcome {
	bool opened;
	struct ep_error err;
	enum ep_file_state state;
	size_t samples, with_damaged_leaf, with_damaged_caller;
	uint64_t missing, skipped_blocks;
	struct ep_damage damage; /* The first. */
};

static uint32_t add_call(struct ep_catalog *catalog, uint32_t caller, const char *name,
			 uint64_t address)
{
	uint32_t function = ep_catalog_add_function(
		catalog, 1, ep_pool_add_string(&catalog->strings, name), address, 1);
	ep_vec_push(&catalog->frames, { .address = address, .function = function });
	return ep_catalog_add_node(catalog, caller, (uint32_t)catalog->frames.count - 1);
}

/* Sample n has time n + 1. Each second brings a new function, called from main. */
static struct ep_bytes make_file(void)
{
	struct ep_error err;
	EP_CLEANUP(ep_evlist_free) struct ep_evlist evlist = { 0 };
	EP_CLEANUP(ep_catalog_free) struct ep_catalog catalog;
	ep_catalog_init(&catalog);
	const struct ep_evsel *evsel = ep_evlist_add(&evlist, "event");
	const char *path = ep_test_path("sound.evp");
	EP_AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT, 0600);
	struct ep_header header = { 0 };
	struct ep_writer *writer = ep_writer_open(
		&(struct ep_writer_options){ fd, path, 0, &header, &evlist, &catalog }, &err);
	ep_catalog_add_object(&catalog, &(struct ep_dso_info){ EP_OBJECT_FILE, .name = "program" });
	uint32_t main_node = add_call(&catalog, EP_STACK_COMPLETE, "main", 99);
	for (uint64_t second = 0, time = 1; second < SECONDS; second++) {
		struct ep_sample sample = { evsel, .ip = BIAS + second, .period = 1,
					    .stack = add_call(&catalog, main_node, leaves[second],
							      second) };
		for (int i = 0; i < PER_SECOND; i++) {
			sample.time = time++;
			ep_assert_ok(ep_writer_add_sample(writer, &sample, &err), err);
		}
		ep_assert_ok(ep_writer_flush(writer, &err), err);
	}
	ep_assert_ok(ep_writer_finish(writer, &(struct ep_writer_ending){ 0 }, &err), err);
	ep_writer_free(writer);
	static struct ep_bytes file; /* Lasts for the test. */
	file.data = (const uint8_t *)ep_read_file(path, EP_MIB, &file.size);
	return file;
}

static const char *label_of(const struct ep_catalog *catalog, uint32_t node)
{
	return ep_catalog_string(catalog,
				 ep_frame_function(catalog, ep_node_frame(catalog, node))->label);
}

static void check_sample(const struct ep_catalog *catalog, const struct ep_sample *sample,
			 struct outcome *outcome)
{
	uint64_t second = (sample->time - 1) / PER_SECOND;
	const struct ep_node *node = &catalog->nodes.items[sample->stack];
	bool leaf_lost = strcmp(label_of(catalog, sample->stack), "[damaged]") == 0;
	bool caller_lost = node->state == EP_STACK_DAMAGED;
	if (second >= SECONDS || sample->period != 1 ||
	    (sample->ip && sample->ip != BIAS + second) ||
	    (!leaf_lost && strcmp(label_of(catalog, sample->stack), leaves[second]) != 0) ||
	    (!caller_lost && strcmp(label_of(catalog, node->parent), "main") != 0))
		ck_abort_msg("a sample is wrong, and not marked");
	outcome->samples++;
	outcome->with_damaged_leaf += leaf_lost;
	outcome->with_damaged_caller += caller_lost;
}

static struct outcome read_path(const char *path)
{
	struct outcome outcome = { 0 };
	EP_CLEANUP(ep_catalog_free) struct ep_catalog catalog;
	ep_catalog_init(&catalog);
	struct ep_reader *reader =
		ep_reader_open(path, &catalog, &(struct ep_reader_options){ 0 }, &outcome.err);
	if (!reader)
		return outcome;
	for (struct ep_item item; ep_reader_next(reader, &item, &outcome.err) > 0;)
		check_sample(&catalog, item.sample, &outcome);
	const struct ep_recording *recording = ep_reader_recording(reader);
	outcome.opened = true;
	outcome.state = recording->state;
	outcome.missing = recording->missing_samples;
	outcome.skipped_blocks = recording->skipped_blocks;
	if (recording->damage.count)
		outcome.damage = recording->damage.items[0];
	ep_reader_free(reader);
	return outcome;
}

static struct outcome read_bytes(const void *bytes, size_t size)
{
	const char *path = ep_test_write("changed.evp", bytes, size);
	struct outcome outcome = read_path(path);
	unlink(path);
	return outcome;
}

static struct outcome read_flipped(struct ep_bytes file, size_t byte, unsigned bit)
{
	EP_AUTO_FREE uint8_t *copy = ep_memdup(file.data, file.size);
	copy[byte] ^= 1 << bit;
	return read_bytes(copy, file.size);
}

static struct ep_block nth_block(struct ep_bytes file, enum ep_block_type type, int skip)
{
	for (struct ep_block block = { .offset = EP_EVP_START_SIZE };;
	     block.offset += EP_BLOCK_HEADER_SIZE + block.stored_size) {
		ck_assert(block.offset < file.size &&
			  ep_block_parse(file.data + block.offset, &block));
		if (block.type == type && !skip--)
			return block;
	}
}

static size_t end_of(struct ep_block block)
{
	return block.offset + EP_BLOCK_HEADER_SIZE + block.stored_size;
}

EP_TEST(a_cut_at_any_offset_keeps_every_whole_block)
{
	struct ep_bytes file = make_file();
	ck_assert_int_eq(read_bytes(file.data, file.size).state, EP_FILE_COMPLETE);
	size_t described = end_of(nth_block(file, EP_BLOCK_EVENTS, 0)), ends[SECONDS];
	for (int i = 0; i < SECONDS; i++)
		ends[i] = end_of(nth_block(file, EP_BLOCK_PACKED, i));
	for (size_t size = 0, whole = 0; size < file.size; size++) {
		whole += whole < SECONDS && size == ends[whole];
		struct outcome outcome = read_bytes(file.data, size);
		ck_assert_int_eq(outcome.opened, size >= described);
		if (!outcome.opened) {
			ep_assert_contains(outcome.err.cause, size ? "cut off" : "empty");
			continue;
		}
		ck_assert_int_eq(outcome.state, EP_FILE_TRUNCATED);
		ck_assert_uint_eq(outcome.samples, whole * PER_SECOND);
		ck_assert_uint_eq(outcome.with_damaged_leaf + outcome.with_damaged_caller, 0);
	}
}

EP_TEST(every_flipped_bit_is_noticed_and_costs_one_block_at_most)
{
	struct ep_bytes file = make_file();
	for (size_t bit = 0; bit < 8 * file.size; bit++) {
		struct outcome outcome = read_flipped(file, bit / 8, bit % 8);
		if (!outcome.opened || outcome.state != EP_FILE_DAMAGED ||
		    outcome.samples < SAMPLES - PER_SECOND)
			ck_abort_msg("bit %zu: state %d, %zu samples; %s", bit, outcome.state,
				     outcome.samples, outcome.err.cause);
	}
}

EP_TEST(a_damaged_sample_block_costs_its_own_samples_and_says_when)
{
	struct ep_bytes file = make_file();
	struct ep_block block = nth_block(file, EP_BLOCK_PACKED, 1);
	for (int in_header = 0; in_header <= 1; in_header++) {
		struct outcome outcome =
			read_flipped(file, in_header ? block.offset + 13 : end_of(block) - 1, 0);
		ck_assert_uint_eq(outcome.samples, SAMPLES - PER_SECOND);
		ck_assert_uint_eq(outcome.missing, PER_SECOND);
		ck_assert_uint_eq(outcome.with_damaged_leaf + outcome.with_damaged_caller, 0);
		/* Without its header, only its neighbours tell. */
		ck_assert_uint_eq(outcome.damage.from_time, PER_SECOND + 1 - in_header);
		ck_assert_uint_eq(outcome.damage.to_time, 2 * PER_SECOND + in_header);
	}
}

EP_TEST(lost_definitions_leave_their_frames_damaged_and_the_counts_right)
{
	struct ep_bytes file = make_file();
	struct outcome later =
		read_flipped(file, end_of(nth_block(file, EP_BLOCK_DEFINITIONS, 2)) - 1, 0);
	ck_assert_uint_eq(later.samples, SAMPLES);
	ck_assert_uint_eq(later.with_damaged_leaf, PER_SECOND);
	struct outcome first =
		read_flipped(file, end_of(nth_block(file, EP_BLOCK_DEFINITIONS, 0)) - 1, 0);
	ck_assert_uint_eq(first.samples, SAMPLES);
	ck_assert_uint_eq(first.with_damaged_leaf, PER_SECOND);
	ck_assert_uint_eq(first.with_damaged_caller, SAMPLES);
}

EP_TEST(blocks_that_are_dropped_repeated_or_appended_are_noticed)
{
	struct ep_bytes file = make_file();
	struct ep_block block = nth_block(file, EP_BLOCK_PACKED, 2);
	const struct {
		size_t head, tail_from, samples;
	} splices[] = {
		{ block.offset, end_of(block), SAMPLES - PER_SECOND },
		{ end_of(block), block.offset, SAMPLES },
		{ file.size, 0, SAMPLES },
	};
	for (size_t i = 0; i < EP_ARRAY_LEN(splices); i++) {
		EP_AUTO_BUFFER ep_buffer spliced = { 0 };
		ep_buffer_put(&spliced, file.data, splices[i].head);
		ep_buffer_put(&spliced, file.data + splices[i].tail_from,
			      file.size - splices[i].tail_from);
		struct outcome outcome = read_bytes(spliced.items, spliced.count);
		ck_assert_int_eq(outcome.state, EP_FILE_DAMAGED);
		ck_assert_uint_eq(outcome.samples, splices[i].samples);
	}
}

/* The file without its end block, then one more block that is sound on the outside. */
static struct outcome read_with_block(struct ep_bytes file, struct ep_block extra,
				      const void *bytes, size_t size)
{
	struct ep_error err;
	struct ep_block end = nth_block(file, EP_BLOCK_END, 0);
	const char *path = ep_test_write("forged.evp", file.data, end.offset);
	EP_AUTO_CLOSE int fd = open(path, O_WRONLY | O_APPEND);
	/* It claims to have written plenty, and so adds no padding. */
	EP_CLEANUP(ep_block_writer_free)
	struct ep_block_writer writer = { fd, path, 1, end.sequence, .bytes = EP_MAX_BLOCK_SIZE };
	EP_CLEANUP(ep_payload_free) struct ep_payload payload = { 0 };
	ep_buffer_put(&payload.bytes, bytes, size);
	ep_assert_ok(ep_block_write(&writer, extra, &payload, &err), err);
	return read_path(path);
}

EP_TEST(what_a_later_version_writes_is_skipped_or_refused_by_name)
{
	struct ep_bytes file = make_file();
	struct outcome outcome = read_with_block(file, (struct ep_block){ 200 }, "new", 3);
	ck_assert_uint_eq(outcome.samples, SAMPLES);
	ck_assert_uint_eq(outcome.skipped_blocks, 1);

	outcome = read_with_block(file, (struct ep_block){ 200, EP_BLOCK_REQUIRED }, "new", 3);
	ck_assert(!outcome.opened);
	ep_assert_contains(outcome.err.cause, "required block of unknown type 200");

	EP_AUTO_FREE uint8_t *newer = ep_memdup(file.data, file.size);
	ep_evp_start(newer, 2);
	outcome = read_bytes(newer, file.size);
	ck_assert(!outcome.opened);
	ep_assert_contains(outcome.err.cause, "format version 2");
}

EP_TEST(a_small_file_that_claims_much_is_refused)
{
	struct ep_bytes file = make_file();
	EP_AUTO_FREE void *zeros = ep_alloc_zeroed(EP_MAX_BLOCK_SIZE, 1);
	struct outcome outcome = read_with_block(file, (struct ep_block){ EP_BLOCK_DEFINITIONS },
						 zeros, EP_MAX_BLOCK_SIZE);
	ck_assert(!outcome.opened);
	ck_assert_int_eq(outcome.err.kind, EP_ERR_LIMIT);

	const uint8_t billions_of_samples[] = { 0, 0xff, 0xff, 0xff, 0xff, 0x0f };
	outcome = read_with_block(file, (struct ep_block){ EP_BLOCK_PACKED }, billions_of_samples,
				  sizeof(billions_of_samples));
	ck_assert_int_eq(outcome.state, EP_FILE_DAMAGED);
	ck_assert_uint_eq(outcome.samples, SAMPLES);
}
