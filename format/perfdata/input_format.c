/* perf.data behind the reader's interface. */
#include "format/input_format.h"

#include "format/perfdata/features.h"
#include "format/perfdata/parts.h"
#include "format/perfdata/prescan.h"
#include "lib/base/readahead.h"
#include "lib/base/text.h"
#include "lib/event/names.h"

struct slot {
	struct ep_perf_block block;
	uint64_t progress;
	int result;
};

struct source {
	struct ep_perf_file file;
	struct ep_perf_stat stat;
	struct ep_simpleperf simpleperf;
	struct ep_perf_parts *parts;
	/* From the first block of records to the last, its thread owns the parts, and the
	 * recording's damage and skipped counts. */
	struct ep_readahead *ahead;
	struct slot slots[EP_READAHEAD_SLOTS];
	struct ep_error error;
	struct ep_perf_block block; /* Of a stat file, */
	struct ep_cursor rest;	    /* and what is left of it. */
};

static void free_source(void *opaque)
{
	struct source *source = opaque;
	ep_readahead_free(source->ahead);
	for (size_t i = 0; i < EP_READAHEAD_SLOTS; i++)
		ep_buffer_free(&source->slots[i].block.records);
	ep_perf_parts_free(source->parts);
	ep_perf_stat_free(&source->stat);
	ep_simpleperf_free(&source->simpleperf);
	ep_perf_file_close(&source->file);
	ep_buffer_free(&source->block.records);
	free(source);
}

/* A killed writer has not stored the architecture. The registers that it asked for to unwind with
 * tell which it was. */
static const char *machine_by_registers(uint64_t mask)
{
	const uint64_t arm64_vector_granule = UINT64_C(1) << 46;
	if (mask == 0xff0fff)
		return "x86_64";
	return (mask & ~arm64_vector_granule) == 0x1ffffffff ? "aarch64" : "";
}

static void complete_event(struct ep_evsel *evsel, struct ep_header *header)
{
	const struct perf_event_attr *attr = &evsel->attr;
	if (!*evsel->name) {
		free(evsel->name);
		evsel->name = ep_event_name_from_attr(attr);
	}
	if (header->counts_only)
		return;
	if (attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_DUMMY)
		evsel->flags |= EP_EVSEL_TRACKING;
	if (attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_BPF_OUTPUT)
		evsel->flags |= ep_wait_flag_of_name(evsel->name);
	if (attr->sample_type & PERF_SAMPLE_REGS_USER &&
	    !(attr->sample_type & PERF_SAMPLE_STACK_USER))
		evsel->flags |= EP_EVSEL_KEEP_USER_REGS;
	/* Periods are ns, though perf may name counts' unit. */
	if (ep_evsel_counts_time(evsel)) {
		free(evsel->unit);
		evsel->unit = NULL;
		evsel->scale = 1;
	}
	if (!header->machine)
		ep_perf_set_text(&header->machine, machine_by_registers(attr->sample_regs_user));
}

static int describe(struct source *source, struct ep_error *err)
{
	struct ep_perf_file *file = &source->file;
	struct ep_recording *recording = file->recording;
	if (ep_perf_file_open(file, err) < 0 ||
	    ep_perf_prescan(file, &source->stat, &source->simpleperf, err) < 0)
		return -1;
	if (!recording->evlist.evsels.count)
		return ep_fail(err, EP_ERR_FORMAT, 0, NULL,
			       "it ends, or is damaged, before it names any event");
	ep_vec_push(&recording->runs, (struct ep_run){ .ended = !file->unfinished });
	ep_perf_read_features(file);
	ep_simpleperf_describe(&source->simpleperf);
	ep_vec_for(evsel, &recording->evlist.evsels)
		complete_event(*evsel, &recording->header);
	if (recording->header.counts_only)
		ep_perf_stat_describe(&source->stat);
	recording->verbatim = !recording->header.counts_only;
	return ep_evlist_finish(&recording->evlist, err);
}

static void *open_source(const struct ep_format_context *context, struct ep_error *err)
{
	struct ep_recording *recording = context->recording;
	recording->format = "perf.data";
	struct source *source = ep_new(struct source);
	source->file.input = context->input;
	source->file.recording = recording;
	source->stat.file = source->simpleperf.file = &source->file;
	if (describe(source, err) < 0 ||
	    !(source->parts = ep_perf_parts_open(&source->file, err))) {
		ep_error_prefix(err, "cannot read %s", context->input->name);
		free_source(source);
		return NULL;
	}
	return source;
}

static void describe_objects(void *opaque, struct ep_dsos *dsos)
{
	struct source *source = opaque;
	ep_perf_pass_build_ids(&source->file, dsos);
	ep_simpleperf_pass_symbols(&source->simpleperf, dsos);
}

static int next_counts(struct source *source, struct ep_piece *piece, struct ep_error *err)
{
	piece->kind = EP_PIECE_ITEM;
	piece->item = (struct ep_item){ .kind = EP_ITEM_COUNTS };
	while (!piece->item.counts) {
		struct ep_record record;
		if (ep_record_next(&source->rest, &record)) {
			piece->item.counts = ep_perf_stat_feed(&source->stat, &record);
			continue;
		}
		int result = ep_perf_parts_next(source->parts, &source->block, err);
		if (result <= 0)
			return result;
		source->rest =
			ep_cursor_over(source->block.records.items, source->block.records.count);
	}
	piece->item.offset = source->block.offset;
	piece->progress = ep_perf_parts_progress(source->parts);
	return 1;
}

static bool read_block(void *opaque, size_t number)
{
	struct source *source = opaque;
	struct slot *slot = &source->slots[number];
	slot->result = ep_perf_parts_next(source->parts, &slot->block, &source->error);
	slot->progress = ep_perf_parts_progress(source->parts);
	return slot->result > 0;
}

static int next_records(struct source *source, struct ep_piece *piece, struct ep_error *err)
{
	if (!source->ahead)
		source->ahead = ep_readahead_start(EP_READAHEAD_SLOTS, read_block, source);
	struct slot *slot = &source->slots[ep_readahead_next(source->ahead)];
	piece->progress = slot->progress;
	if (slot->result < 0)
		*err = source->error;
	if (slot->result <= 0)
		return slot->result;
	piece->kind = EP_PIECE_VERBATIM;
	piece->item = (struct ep_item){ .offset = slot->block.offset };
	ep_buffer_swap(&piece->records, &slot->block.records);
	piece->records_are_in_place = slot->block.in_place;
	ep_simpleperf_adjust_mappings(&source->simpleperf, &piece->records);
	return 1;
}

static int next(void *opaque, struct ep_piece *piece, struct ep_error *err)
{
	struct source *source = opaque;
	return source->file.recording->header.counts_only ? next_counts(source, piece, err)
							  : next_records(source, piece, err);
}

const struct ep_input_format ep_perfdata_format = {
	.recognizes = ep_perf_file_recognizes,
	.open = open_source,
	.describe_objects = describe_objects,
	.next = next,
	.free = free_source,
};
