/* Reads the files of a series as one recording with one run. Each file has a reader and a catalog
 * of its own, which is merged into the caller's, so memory follows the distinct stacks. */
#include "format/evp/meta.h"
#include "format/input_format.h"
#include "format/reader.h"
#include "lib/base/clock.h"
#include "lib/base/readahead.h"
#include "lib/base/text.h"
#include "lib/profile/joiner.h"
#include "lib/profile/merge.h"

/* Samples that were on their way when the files were switched land in the file next door. */
#define SPILL_NS (2 * EP_NS_PER_SECOND)
#define VERBATIM_PIECE_SIZE (256 * EP_KIB)

struct part {
	size_t number; /* Past the last if there are no more. */
	struct ep_catalog catalog;
	struct ep_reader *reader; /* NULL if it failed to open. */
	struct ep_error error;
};

struct state {
	struct ep_format_context context;
	const struct ep_file_series *series;
	struct ep_merger merger;
	struct ep_joiner joiner;
	size_t taken; /* Of the joiner's ready samples. */
	bool has_intervals;
	ep_u64_vec lost;
	uint64_t progress;

	/* A thread opens the next file while this one is read. */
	struct ep_readahead *ahead;
	struct part parts[2];
	size_t next_to_open;

	/* Of the file at hand: */
	struct part *part; /* NULL after the last. */
	struct ep_catalog_numbers numbers;
	ep_u32_vec comms;
	uint64_t cut;	    /* Where the next file takes over; EP_NEVER if none does. */
	bool repeats_tasks; /* Its first records only repeat what the file before has told. */
	struct ep_sample sample;
	ep_u32_vec branch_frames;
	struct ep_bundle bundle;
};

static bool is_wanted(const struct state *s, size_t number)
{
	const ep_u64_vec *starts = &s->series->starts;
	uint64_t from = number ? starts->items[number] : 0;
	uint64_t to = number + 1 < starts->count ? starts->items[number + 1] : EP_NEVER;
	return ep_windows_overlap(&s->context.recording->windows, from - EP_MIN(from, SPILL_NS),
				  ep_add_saturating(to, SPILL_NS));
}

static void close_part(struct part *part)
{
	ep_reader_free(part->reader);
	ep_catalog_free(&part->catalog);
	*part = (struct part){ part->number };
}

static bool open_part(const struct state *s, struct part *part, struct ep_reader_options options)
{
	ep_catalog_init(&part->catalog);
	part->reader = ep_reader_open(s->series->paths.items[part->number], &part->catalog,
				      &options, &part->error);
	return part->reader;
}

static bool open_next_part(void *opaque, size_t slot)
{
	struct state *s = opaque;
	const struct ep_reader_options *wanted = s->context.options;
	struct part *part = &s->parts[slot];
	while (s->next_to_open < s->series->paths.count && !is_wanted(s, s->next_to_open))
		s->next_to_open++;
	part->number = s->next_to_open++;
	return part->number < s->series->paths.count &&
	       open_part(s, part,
			 (struct ep_reader_options){
				 .records = true,
				 .keeps_heap_log = true,
				 .records_within_times =
					 !wanted->records || wanted->records_within_times,
				 .unused_fields = wanted->unused_fields,
				 .bundles = wanted->bundles,
				 .unresolved = s->context.recording->verbatim,
				 .folds_interpreters = wanted->folds_interpreters,
				 .windows = &s->context.recording->windows,
				 .symbol_paths = wanted->symbol_paths,
				 .keeps_stored_names = wanted->keeps_stored_names,
			 });
}

/* The last file has all the IDs and notes, and tells how the run ended. */
static int describe(struct ep_recording *whole, const struct ep_recording *first,
		    const struct ep_recording *last, struct ep_error *err)
{
	ep_header_copy(&whole->header, &last->header);
	whole->header.started_wall_ns = first->header.started_wall_ns;
	whole->header.started_clock_ns = first->header.started_clock_ns;
	whole->header.series = 0;
	whole->format = first->format;
	whole->version = first->version;
	whole->verbatim = first->verbatim || last->verbatim;
	whole->first_time = first->first_time ?: first->header.started_clock_ns;
	whole->last_time = EP_MAX(last->last_time, last->header.started_clock_ns);
	struct ep_run run = last->runs.items[0];
	run.origin = NULL;
	run.lacks_start = ep_follows_other_files(&first->header);
	run.events = (ep_u32_vec){ 0 };
	run.wall_ns +=
		run.ended ? last->header.started_clock_ns - first->header.started_clock_ns : 0;
	ep_vec_push(&whole->runs, run);
	ep_vec_for(evsel, &last->evlist.evsels)
		ep_evlist_add_copy(&whole->evlist, *evsel)->leader = (*evsel)->leader;
	return ep_evlist_finish(&whole->evlist, err);
}

static void free_state(void *opaque)
{
	struct state *s = opaque;
	ep_readahead_free(s->ahead);
	for (size_t i = 0; i < EP_ARRAY_LEN(s->parts); i++)
		close_part(&s->parts[i]);
	ep_merger_finish(&s->merger);
	ep_joiner_free(&s->joiner);
	ep_vec_free(&s->lost);
	ep_catalog_numbers_free(&s->numbers);
	ep_vec_free(&s->comms);
	ep_vec_free(&s->branch_frames);
	ep_vec_free(&s->bundle.patterns);
	ep_vec_free(&s->bundle.samples);
	free(s);
}

static void *open_series(const struct ep_format_context *context, struct ep_error *err)
{
	struct state *s = ep_new(struct state);
	*s = (struct state){ *context, context->series, .merger.catalog = context->catalog,
			     .cut = EP_NEVER };
	struct part *first = &s->parts[0], *last = &s->parts[1];
	last->number = s->series->paths.count - 1;
	const struct ep_reader_options describing = { .describes_only = true };
	int status = -1;
	if (open_part(s, first, describing) && open_part(s, last, describing))
		status = describe(context->recording, ep_reader_recording(first->reader),
				  ep_reader_recording(last->reader), err);
	else
		*err = first->reader ? last->error : first->error;
	close_part(first);
	close_part(last);
	context->recording->files = s->series->paths.count;
	s->has_intervals = ep_evlist_any(&context->recording->evlist, ep_evsel_has_intervals);
	if (status == 0)
		return s;
	free_state(s);
	return NULL;
}

static int check_kin(const struct ep_recording *whole, const struct ep_recording *part,
		     const char *path, struct ep_error *err)
{
	bool is_alike = part->evlist.evsels.count == whole->evlist.evsels.count &&
			(part->verbatim == whole->verbatim || !part->last_time);
	for (size_t i = 0; is_alike && i < whole->evlist.evsels.count; i++)
		is_alike = part->evlist.evsels.items[i]->attr.sample_type ==
			   whole->evlist.evsels.items[i]->attr.sample_type;
	return is_alike ? 0
			: ep_fail(err, EP_ERR_FORMAT, 0,
				  "give the files as they were recorded, or convert them all",
				  "%s has other events or another encoding than the other files of "
				  "its recording",
				  path);
}

static int begin_part(struct state *s, struct ep_error *err)
{
	struct part *part = &s->parts[ep_readahead_next(s->ahead)];
	const struct ep_file_series *series = s->series;
	s->part = NULL;
	if (part->number >= series->paths.count)
		return 0;
	if (!part->reader) {
		*err = part->error;
		return -1;
	}
	const struct ep_recording *recording = ep_reader_recording(part->reader);
	const char *path = series->paths.items[part->number];
	if (check_kin(s->context.recording, recording, path, err) < 0)
		return -1;
	s->part = part;
	s->repeats_tasks = s->cut != EP_NEVER;
	size_t next = part->number + 1;
	bool wants_next = next < series->paths.count && is_wanted(s, next);
	s->cut = wants_next && ep_recording_ends_at(recording, series->starts.items[next])
			 ? series->starts.items[next]
			 : EP_NEVER;
	if (wants_next && s->cut == EP_NEVER && recording->state == EP_FILE_COMPLETE) {
		s->context.recording->runs.items[0].has_gap = true;
		ep_note(s->context.options->notes,
			"the part of the recording between %s and %s is missing", path,
			series->paths.items[next]);
	}
	ep_merger_add_catalog(&s->merger, &part->catalog, &s->numbers);
	s->comms.count = 0;
	return 0;
}

static int start(void *opaque, struct ep_error *err)
{
	struct state *s = opaque;
	s->ahead = ep_readahead_start(EP_ARRAY_LEN(s->parts), open_next_part, s);
	return begin_part(s, err);
}

static void end_part(struct state *s)
{
	struct ep_recording *whole = s->context.recording;
	const struct ep_recording *part = ep_reader_recording(s->part->reader);
	const char *name = ep_basename(s->series->paths.items[s->part->number]);
	ep_vec_for(damage, &part->damage)
		ep_recording_add_damage(whole, part->state, *damage, "%s: %s", name, damage->what);
	for (size_t i = 0; i < whole->totals.count; i++) {
		uint64_t *lost = ep_vec_at(&s->lost, i), *unread = &whole->totals.items[i].unread;
		*lost = ep_add_saturating(*lost, part->totals.items[i].lost);
		*unread = ep_add_saturating(*unread, part->totals.items[i].unread);
	}
	whole->files_read++;
	whole->blocks += part->blocks;
	whole->source_state = EP_MAX(whole->source_state, part->source_state);
	whole->missing_samples += part->missing_samples;
	whole->skipped_blocks += part->skipped_blocks;
	s->progress += part->size;
	ep_joiner_end_file(&s->joiner);
	close_part(s->part);
}

static void translate(struct state *s, struct ep_sample *sample)
{
	uint32_t *comm = ep_vec_at(&s->comms, sample->comm);
	if (!*comm)
		*comm = ep_pool_add_string(&s->context.catalog->strings,
					   ep_catalog_string(&s->part->catalog, sample->comm));
	sample->comm = *comm;
	sample->run = 0;
	sample->stack = s->numbers.nodes.items[sample->stack];
	if (sample->evsel)
		sample->evsel = s->context.recording->evlist.evsels.items[sample->evsel->index];
	s->branch_frames.count = 0;
	for (size_t i = 0; i < sample->branches.count / EP_WORDS_PER_BRANCH * 2; i++)
		ep_vec_push(&s->branch_frames, s->numbers.frames.items[sample->branch_frames[i]]);
	sample->branch_frames = s->branch_frames.items;
}

static const struct ep_bundle *translate_bundle(struct state *s, const struct ep_bundle *bundle)
{
	ep_bundle_clear(&s->bundle);
	ep_vec_for(pattern, &bundle->patterns)
		translate(s, ep_vec_push(&s->bundle.patterns, *pattern));
	ep_vec_for(sample, &bundle->samples)
		ep_vec_push(&s->bundle.samples, *sample)->stack =
			s->numbers.nodes.items[sample->stack];
	return &s->bundle;
}

/* Returns whether the piece is ready. */
static bool take_item(struct state *s, const struct ep_item *item, struct ep_piece *piece)
{
	const struct ep_recording *whole = s->context.recording;
	s->repeats_tasks &=
		item->kind == EP_ITEM_RECORD && !ep_record_time(&whole->evlist, &item->record);
	if (s->repeats_tasks || item->kind == EP_ITEM_COUNTS)
		return false;
	if (whole->verbatim) {
		if (item->kind == EP_ITEM_RECORD)
			ep_buffer_put(&piece->records, item->record.data, item->record.size);
		return piece->records.count >= VERBATIM_PIECE_SIZE;
	}
	piece->item = (struct ep_item){ item->kind, .record = item->record };
	if (item->kind == EP_ITEM_BUNDLE)
		piece->item.bundle = translate_bundle(s, item->bundle);
	if (item->kind != EP_ITEM_SAMPLE)
		return true;
	s->sample = *item->sample;
	translate(s, &s->sample);
	piece->item.sample = &s->sample;
	/* Blocks must keep their places among the records. */
	if (!s->has_intervals || ep_evsel_has_blocks(s->sample.evsel))
		return true;
	ep_joiner_add(&s->joiner, &s->sample, s->cut);
	return false;
}

static int next_piece(void *opaque, struct ep_piece *piece, struct ep_error *err)
{
	struct state *s = opaque;
	ep_sample_vec *ready = &s->joiner.ready;
	piece->kind = s->context.recording->verbatim ? EP_PIECE_VERBATIM : EP_PIECE_ITEM;
	piece->progress = s->progress;
	for (struct ep_item item;;) {
		if (s->taken < ready->count) {
			piece->item = (struct ep_item){ EP_ITEM_SAMPLE,
							.sample = &ready->items[s->taken++] };
			return 1;
		}
		s->taken = ready->count = 0;
		if (!s->part)
			return piece->records.count != 0;
		int got = ep_reader_next(s->part->reader, &item, err);
		if (got < 0)
			return -1;
		if (got && take_item(s, &item, piece))
			return 1;
		if (got)
			continue;
		end_part(s);
		if (begin_part(s, err) < 0)
			return -1;
	}
}

static bool stated_losses(void *opaque, uint32_t evsel, uint64_t *lost)
{
	*lost = *ep_vec_at(&((struct state *)opaque)->lost, evsel);
	return true;
}

const struct ep_input_format ep_series_format = {
	.open = open_series,
	.start = start,
	.next = next_piece,
	.stated_losses = stated_losses,
	.free = free_state,
};
