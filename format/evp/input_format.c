/* Reads an .evp file: all that describes it and its definitions when it is opened, then its
 * samples. */
#include "format/input_format.h"

#include "format/evp/meta.h"
#include "format/evp/scan.h"
#include "format/evp/unpacker.h"
#include "lib/base/readahead.h"
#include "lib/profile/sample_labels.h"

#define READ_AHEAD (2 * EP_MIB) /* Less than that in all is not worth a thread. */

/* A block that yields items, as ep_block_read() left it. */
struct slot {
	const struct ep_block *block; /* NULL after the last. */
	ep_buffer payload;
	int result;
};

/* Its thread owns all but the slot in use. */
struct item_blocks {
	struct ep_readahead *ahead;
	struct slot slots[EP_READAHEAD_SLOTS];
	size_t next;
	struct ep_block_reader reader;
	struct ep_error error;
};

struct source {
	const struct ep_input *input;
	struct ep_recording *recording;
	ep_block_vec blocks;
	struct item_blocks item_blocks;
	struct ep_block_reader block_reader;
	ep_buffer payload;
	struct ep_definition_reader definitions;
	struct ep_unpacker unpacker;
	const struct ep_block *unpacking; /* NULL between packed blocks. */
	struct ep_counts counts;
	struct ep_ending ending;
	bool has_header, has_ending;
	bool may_skip, has_skipped; /* Blocks outside the windows. */
};

static void note_bad_block(struct source *source, const struct ep_block *block, const char *fault)
{
	const char *name = ep_block_type_name(block->type);
	struct ep_damage damage = { block->offset, EP_BLOCK_HEADER_SIZE + block->stored_size,
				    block->first_time, block->last_time,
				    .holds_samples =
					    ep_block_holds_samples(block) && block->last_time };
	ep_recording_add_damage(source->recording, EP_FILE_DAMAGED, damage, "block %u (%s) %s",
				block->sequence, name ? name : "unknown type", fault);
}

/* The header and the event table are repeated, and the last sound copy of each counts. */
static bool load_description(struct source *source, const struct ep_block *block,
			     struct ep_cursor payload)
{
	struct ep_recording *recording = source->recording;
	if (block->type == EP_BLOCK_HEADER && !source->has_header) {
		source->has_header = ep_parse_header(payload, &recording->header);
		if (!source->has_header)
			ep_header_free(&recording->header);
		return source->has_header;
	}
	if (block->type == EP_BLOCK_EVENTS && !recording->evlist.evsels.count &&
	    !ep_parse_events(payload, &recording->evlist)) {
		ep_evlist_free(&recording->evlist);
		return false;
	}
	return true;
}

static bool load_run(struct ep_recording *recording, size_t number, struct ep_cursor payload)
{
	struct ep_run *run = &recording->runs.items[number];
	bool is_sound = ep_parse_run(payload, run);
	run->lacks_start |= ep_follows_other_files(&recording->header);
	return is_sound;
}

static bool load_other(struct source *source, const struct ep_block *block,
		       struct ep_cursor payload)
{
	switch (block->type) {
	case EP_BLOCK_DEFINITIONS:
		return ep_definition_reader_load(&source->definitions, payload);
	case EP_BLOCK_RUN:
		return load_run(source->recording, block->run, payload);
	case EP_BLOCK_END:
		return source->has_ending = ep_parse_ending(payload, &source->ending);
	default:
		source->recording->skipped_blocks += block->type != EP_BLOCK_PADDING;
		return true;
	}
}

static int load(struct source *source, const struct ep_block *block,
		bool (*parse)(struct source *, const struct ep_block *, struct ep_cursor),
		struct ep_error *err)
{
	int got = ep_block_read(&source->block_reader, source->input, block, &source->payload, err);
	if (got == 0)
		note_bad_block(source, block, "is damaged");
	if (got > 0 &&
	    !parse(source, block, ep_cursor_over(source->payload.items, source->payload.count)))
		note_bad_block(source, block, "is malformed or passes a limit");
	return got;
}

static bool describes(const struct ep_block *block)
{
	return block->type == EP_BLOCK_HEADER || block->type == EP_BLOCK_EVENTS;
}

static bool yields_items(const struct ep_block *block)
{
	return ep_block_holds_samples(block) || block->type == EP_BLOCK_COUNTS;
}

static bool read_item_block(void *opaque, size_t number)
{
	struct source *source = opaque;
	struct item_blocks *items = &source->item_blocks;
	struct slot *slot = &items->slots[number];
	while (items->next < source->blocks.count &&
	       !yields_items(&source->blocks.items[items->next]))
		items->next++;
	slot->block =
		items->next < source->blocks.count ? &source->blocks.items[items->next++] : NULL;
	if (slot->block)
		slot->result = ep_block_read(&items->reader, source->input, slot->block,
					     &slot->payload, &items->error);
	return slot->block && slot->result >= 0;
}

static void start_reading_items(struct source *source)
{
	uint64_t all = 0, largest = 1;
	ep_vec_for(block, &source->blocks) {
		all += yields_items(block) ? block->size : 0;
		largest = EP_MAX(largest, yields_items(block) ? block->size : 0);
	}
	size_t slots = all < READ_AHEAD ? 1 : EP_MIN(2 + READ_AHEAD / largest, EP_READAHEAD_SLOTS);
	source->item_blocks.ahead = ep_readahead_start(slots, read_item_block, source);
}

/* Before files had measures, only the header told that their samples came from another tool. */
static void measure_old_imports(struct ep_recording *recording)
{
	const char *sampler = ep_header_sampler(&recording->header);
	bool is_pprof = strcmp(sampler, "pprof") == 0;
	ep_vec_for(each, &recording->evlist.evsels) {
		struct ep_evsel *evsel = *each;
		if (evsel->has_measure || (!is_pprof && strcmp(sampler, "folded") != 0))
			continue;
		ep_evsel_set_measure(evsel, ep_measure(evsel));
		evsel->measure.losses_unknown = true;
		if (is_pprof && !ep_evsel_counts_time(evsel))
			evsel->measure.precision = EP_PRECISION_UNKNOWN;
	}
}

static int load_facts(struct source *source, struct ep_error *err)
{
	struct ep_recording *recording = source->recording;
	for (size_t i = source->blocks.count; i--;)
		if (describes(&source->blocks.items[i]) &&
		    load(source, &source->blocks.items[i], load_description, err) < 0)
			return -1;
	if (!recording->evlist.evsels.count)
		return ep_fail(err, EP_ERR_FORMAT, 0,
			       "nothing can be recovered without it; copy or record the file again",
			       recording->state == EP_FILE_TRUNCATED ||
					       source->input->size < EP_EVP_START_SIZE
				       ? "%s is cut off before its event table"
				       : "%s is damaged, and has no sound event table",
			       source->input->name);
	measure_old_imports(recording);
	if (ep_evlist_finish(&recording->evlist, err) < 0)
		return ep_error_prefix(err, "%s", source->input->name);

	ep_vec_for(block, &source->blocks) {
		recording->verbatim |= block->type == EP_BLOCK_VERBATIM;
		if ((yields_items(block) || block->type == EP_BLOCK_RUN) &&
		    block->run >= recording->runs.count)
			ep_vec_resize(&recording->runs, block->run + 1);
		if (!describes(block) && !yields_items(block) &&
		    block->type != EP_BLOCK_DEFINITIONS && load(source, block, load_other, err) < 0)
			return -1;
	}
	source->has_ending &= source->ending.totals.count == recording->evlist.evsels.count;
	recording->source_state =
		source->has_ending ? source->ending.source_state : EP_FILE_COMPLETE;
	return 0;
}

/* A block's records lie between its neighbours' samples, and so does a waker of its first wait. */
static void drop_blocks_outside_windows(struct source *source)
{
	struct ep_block *blocks = source->blocks.items;
	bool has_intervals = ep_evlist_any(&source->recording->evlist, ep_evsel_has_intervals);
	EP_AUTO_FREE uint64_t *ends = ep_alloc_zeroed(source->blocks.count, sizeof(*ends));
	uint64_t next = UINT64_MAX, before = 0;
	for (size_t i = source->blocks.count; i--;) {
		ends[i] = EP_MAX(next, blocks[i].last_time);
		next = ep_block_is_packed(&blocks[i]) && blocks[i].last_time ? blocks[i].first_time
									     : next;
	}
	size_t kept = 0;
	for (size_t i = 0; i < source->blocks.count; i++) {
		const struct ep_block block = blocks[i];
		bool has_samples = ep_block_is_packed(&block) && block.last_time;
		uint64_t start =
			!has_samples
				? before
				: EP_MIN(before, has_intervals ? ep_block_earliest_start(&block)
							       : block.first_time);
		if (!ep_block_is_packed(&block) ||
		    ep_windows_overlap(&source->recording->windows, start, ends[i]))
			blocks[kept++] = block;
		before = has_samples ? block.last_time : before;
	}
	source->has_skipped = kept < source->blocks.count;
	source->blocks.count = kept;
}

static int start(void *opaque, struct ep_error *err)
{
	struct source *source = opaque;
	/* Only the end block can tell what the others would have: their totals and losses. */
	if (source->recording->windows.count && source->may_skip && source->has_ending)
		drop_blocks_outside_windows(source);
	start_reading_items(source);
	bool needs_names = !source->has_skipped;
	ep_vec_for(block, &source->blocks)
		needs_names |= yields_items(block);
	ep_vec_for(block, &source->blocks)
		if (needs_names && block->type == EP_BLOCK_DEFINITIONS &&
		    load(source, block, load_other, err) < 0)
			return -1;
	return 0;
}

static void free_source(void *opaque)
{
	struct source *source = opaque;
	ep_readahead_free(source->item_blocks.ahead);
	for (size_t i = 0; i < EP_READAHEAD_SLOTS; i++)
		ep_buffer_free(&source->item_blocks.slots[i].payload);
	ep_block_reader_free(&source->item_blocks.reader);
	ep_vec_free(&source->blocks);
	ep_block_reader_free(&source->block_reader);
	ep_buffer_free(&source->payload);
	ep_definition_reader_free(&source->definitions);
	ep_unpacker_free(&source->unpacker);
	ep_vec_free(&source->counts.values);
	ep_vec_free(&source->ending.totals);
	free(source);
}

static void *open_source(const struct ep_format_context *context, struct ep_error *err)
{
	struct source *source = ep_new(struct source);
	source->input = context->input;
	source->recording = context->recording;
	source->recording->format = "evp";
	source->definitions.catalog = context->catalog;
	source->unpacker.definitions = &source->definitions;
	source->unpacker.evlist = &source->recording->evlist;
	source->unpacker.unused_fields = context->options->unused_fields;
	source->unpacker.may_bundle = context->options->bundles;
	source->may_skip = !context->options->records || context->options->records_within_times;
	if (ep_evp_scan(source->input, &source->blocks, source->recording, err) < 0 ||
	    load_facts(source, err) < 0) {
		free_source(source);
		return NULL;
	}
	/* A wait means little without its time and its thread. */
	if (ep_evlist_any(&source->recording->evlist, ep_evsel_has_intervals))
		source->unpacker.unused_fields = source->unpacker.may_bundle = false;
	/* What is live at any time follows from all that came before. */
	if (ep_evlist_any(&source->recording->evlist, ep_evsel_has_blocks))
		source->unpacker.unused_fields = source->unpacker.may_bundle = source->may_skip =
			false;
	if (ep_evlist_any(&source->recording->evlist, ep_evsel_has_labels))
		source->unpacker.unused_fields &= ~(uint64_t)PERF_SAMPLE_RAW;
	source->recording->blocks = source->blocks.count;
	return source;
}

/* The first releases summed periods up to 2^64 - 1, and this one stops at 2^63 - 1. */
static bool agree(int64_t read, int64_t stated)
{
	return read == stated || (read == INT64_MAX && stated < 0);
}

/* Valid checksums do not prove that the writer was right, so compare what was read with the file's
 * own counts. */
static void check_totals(struct source *source)
{
	struct ep_recording *recording = source->recording;
	recording->skipped_records += source->unpacker.of_unknown_events;
	bool differ = source->unpacker.of_unknown_events;
	for (size_t i = 0;
	     source->has_ending && !recording->verbatim && i < recording->totals.count; i++) {
		struct ep_event_totals *read = &recording->totals.items[i];
		const struct ep_event_totals *stated = &source->ending.totals.items[i];
		if (source->has_skipped) {
			read->unread = stated->samples - EP_MIN(read->samples, stated->samples);
			continue;
		}
		differ |= read->samples != stated->samples || !agree(read->period, stated->period);
		recording->missing_samples +=
			stated->samples - EP_MIN(read->samples, stated->samples);
	}
	if (recording->state != EP_FILE_DAMAGED && (differ || source->definitions.undefined))
		ep_recording_add_damage(
			recording, EP_FILE_DAMAGED, (struct ep_damage){ .holds_samples = differ },
			differ ? "the samples do not match the file's totals and events"
			       : "some stacks or names are never defined");
}

/* Returns whether the block is itself a piece. */
static bool start_block(struct source *source, struct slot *slot, struct ep_piece *piece)
{
	const struct ep_block *block = slot->block;
	bool verbatim = block->type == EP_BLOCK_VERBATIM;
	piece->kind = verbatim ? EP_PIECE_VERBATIM : EP_PIECE_ITEM;
	piece->item = (struct ep_item){ .run = block->run, .offset = block->offset };
	piece->progress = block->offset;
	if (!slot->result) {
		note_bad_block(source, block, "is damaged");
		return false;
	}
	if (verbatim) {
		ep_buffer_swap(&piece->records, &slot->payload);
		return true;
	}

	struct ep_cursor payload = ep_cursor_over(slot->payload.items, slot->payload.count);
	if (ep_block_is_packed(block)) {
		ep_unpacker_start(&source->unpacker, payload, block);
		source->unpacking = block;
		return false;
	}
	source->counts.run = block->run;
	piece->item.kind = EP_ITEM_COUNTS;
	piece->item.counts = &source->counts;
	if (ep_parse_counts(payload, source->recording->evlist.evsels.count, &source->counts))
		return true;
	note_bad_block(source, block, "is malformed or passes a limit");
	return false;
}

static int next_piece(void *opaque, struct ep_piece *piece, struct ep_error *err)
{
	struct source *source = opaque;
	for (;;) {
		if (source->unpacking && ep_unpacker_next(&source->unpacker, &piece->item))
			return 1;
		if (source->unpacking && source->unpacker.malformed)
			note_bad_block(source, source->unpacking, "is malformed or passes a limit");
		source->unpacking = NULL;
		struct item_blocks *items = &source->item_blocks;
		struct slot *slot = &items->slots[ep_readahead_next(items->ahead)];
		if (!slot->block) {
			check_totals(source);
			return 0;
		}
		if (slot->result < 0) {
			*err = items->error;
			return -1;
		}
		if (start_block(source, slot, piece))
			return 1;
	}
}

static bool stated_losses(void *opaque, uint32_t evsel, uint64_t *lost)
{
	const struct source *source = opaque;
	if (source->has_ending)
		*lost = source->ending.totals.items[evsel].lost;
	return source->has_ending;
}

const struct ep_input_format ep_evp_format = {
	.recognizes = ep_evp_recognizes,
	.open = open_source,
	.start = start,
	.next = next_piece,
	.stated_losses = stated_losses,
	.free = free_source,
};
