#include "format/reader.h"

#include <unistd.h>

#include "format/input_format.h"
#include "lib/profile/fold.h"
#include "lib/profile/heap_replay.h"
#include "lib/profile/identity.h"
#include "lib/profile/intervals.h"
#include "lib/profile/labels.h"
#include "lib/profile/sample_labels.h"
#include "lib/profile/sightings.h"
#include "lib/resolve/resolver.h"
#include "lib/resolve/symbolize.h"

#define SNIFF_SIZE 16

static const struct ep_input_format *const formats[] = { &ep_evp_format, &ep_perfdata_format,
							 &ep_imported_format };

/* A ring's LOST records and a recorder's LOST_SAMPLES can tell of the same loss. */
struct losses {
	uint64_t in_rings, of_samples;
};

struct ep_reader {
	struct ep_reader_options options;
	struct ep_input input;
	bool owns_input, owns_recording;
	struct ep_recording *recording;
	struct ep_format_context context;
	const struct ep_input_format *format;
	void *state;
	struct ep_piece piece;
	struct losses *losses; /* By event. */
	uint64_t unknown_records;
	bool source_ended, ended;
	bool (*keep)(void *, const struct ep_item *);
	void *keep_context;
	struct ep_wait_cutter cutter;
	struct ep_heap_replay *heap; /* NULL if there is none to replay. */
	bool heap_has_ended;
	uint64_t checked_offset; /* Damage before it has been told, */
	ep_buffer loss;		 /* by this record, */
	struct ep_item deferred; /* which comes before this item. */
	bool has_deferred;
	bool has_span;
	uint64_t earliest; /* The time of a task record, or the start of an interval. */
	struct ep_frame_folding folding;
	struct ep_sample folded_sample;
	struct ep_bundle folded_bundle; /* It borrows the patterns. */

	/* For verbatim input: */
	struct ep_symbol_paths symbol_paths;
	char *own_kallsyms;
	struct ep_dsos *dsos;
	struct ep_resolver *resolver;
	uint32_t run;
	bool piece_waits; /* It starts a run, so the last one's records go first. */
	struct ep_cursor unresolved;
};

static int find_format(struct ep_reader *reader, struct ep_error *err)
{
	uint8_t start[SNIFF_SIZE];
	int64_t size = ep_input_read(&reader->input, 0, start, sizeof(start), err);
	if (size < 0)
		return -1;
	if (size == 0)
		return ep_fail(err, EP_ERR_FORMAT, 0,
			       "whatever was to write it did not; record it again", "%s is empty",
			       reader->input.name);
	size_t i = 0; /* The last takes whatever the others do not. */
	while (i + 1 < EP_ARRAY_LEN(formats) &&
	       !formats[i]->recognizes((struct ep_bytes){ start, (size_t)size }))
		i++;
	reader->format = formats[i];
	return 0;
}

/* `perf record --kcore` keeps the kernel's symbols in its directory. */
static void choose_symbol_paths(struct ep_reader *reader)
{
	if (reader->options.symbol_paths)
		reader->symbol_paths = *reader->options.symbol_paths;
	if (reader->symbol_paths.kallsyms || reader->input.directory_fd < 0)
		return;
	reader->own_kallsyms = ep_format("%s/kcore_dir/kallsyms", reader->input.name);
	if (access(reader->own_kallsyms, R_OK) == 0)
		reader->symbol_paths.kallsyms = reader->own_kallsyms;
}

static void start_resolving(struct ep_reader *reader)
{
	const struct ep_header *header = &reader->recording->header;
	choose_symbol_paths(reader);
	reader->dsos = ep_dsos_new(&(struct ep_dsos_options){
		.paths = &reader->symbol_paths,
		.hostname = header->hostname,
		.kernel_release = header->kernel_release,
		.recorded_at_ns = header->started_wall_ns,
		.notes = reader->options.notes,
	});
	if (reader->format->describe_objects)
		reader->format->describe_objects(reader->state, reader->dsos);
	reader->resolver = ep_resolver_new(&(struct ep_resolver_options){
		.evlist = &reader->recording->evlist,
		.catalog = reader->context.catalog,
		.dsos = reader->dsos,
		.machine = header->machine,
		.max_callchain = (uint32_t)header->max_callchain,
		.bundles = reader->options.bundles &&
			   ep_bundles_suffice(reader->options.unused_fields) &&
			   ep_resolver_can_bundle(&reader->recording->evlist),
	});
}

static struct ep_reader *open_on(struct ep_input input, struct ep_catalog *catalog,
				 const struct ep_reader_options *options, struct ep_error *err);

/* In a merged file, only the samples tell which version of a source file a function is from. */
static int find_sightings(struct ep_reader *reader, struct ep_error *err)
{
	struct ep_catalog *own = reader->context.catalog;
	if (!ep_needs_sightings(reader->recording, own))
		return 0;
	EP_CLEANUP(ep_catalog_free) struct ep_catalog catalog;
	ep_catalog_init(&catalog);
	struct ep_reader *first_pass = open_on(
		reader->input, &catalog, &(struct ep_reader_options){ .unresolved = true }, err);
	if (!first_pass)
		return -1;
	EP_CLEANUP(ep_sighter_free) struct ep_sighter sighter = { own, reader->recording };
	int got;
	for (struct ep_item item; (got = ep_reader_next(first_pass, &item, err)) > 0;)
		if (item.kind == EP_ITEM_SAMPLE)
			ep_sighter_add(&sighter, item.sample->run, item.sample->stack);
	ep_reader_free(first_pass);
	return got;
}

static struct ep_reader *new_reader(struct ep_input input, struct ep_catalog *catalog,
				    const struct ep_reader_options *options)
{
	struct ep_reader *reader = ep_new(struct ep_reader);
	struct ep_recording *recording = reader->recording = ep_new(struct ep_recording);
	reader->owns_recording = true;
	reader->input = input;
	reader->options = *options;
	reader->context =
		(struct ep_format_context){ &reader->input, &reader->options, recording, catalog };
	reader->earliest = UINT64_MAX;
	recording->size = input.size;
	return reader;
}

static int choose_windows(struct ep_reader *reader, struct ep_error *err)
{
	const struct ep_reader_options *options = &reader->options;
	if (options->windows)
		ep_vec_for(window, options->windows)
			ep_vec_push(&reader->recording->windows, *window);
	if (!options->times)
		return 0;
	if (ep_time_ranges_need_span(options->times) && ep_reader_find_span(reader, err) < 0)
		return -1;
	return ep_time_ranges_apply(options->times, reader->recording, reader->input.name, err);
}

/* A recording has its names, so binaries are sought only where the user points to some. */
static void add_missing_names(struct ep_reader *reader)
{
	const struct ep_reader_options *options = &reader->options;
	const struct ep_symbol_paths *paths = options->symbol_paths;
	const struct ep_header *header = &reader->recording->header;
	if (!paths || options->keeps_stored_names || reader->recording->files ||
	    !(paths->debug_dirs.count || paths->symfs || paths->kallsyms))
		return;
	ep_catalog_symbolize(reader->context.catalog,
			     &(struct ep_symbolize_options){
				     .paths = paths,
				     .recorded_at_ns = header->started_wall_ns,
				     .hostname = header->hostname,
				     .kernel_release = header->kernel_release,
				     .keeps_misses_quiet = true,
				     .notes = options->notes,
				     .progress = options->progress,
			     });
}

static int begin(struct ep_reader *reader, struct ep_error *err)
{
	const struct ep_reader_options *options = &reader->options;
	struct ep_recording *recording = reader->recording;
	if ((!reader->format && find_format(reader, err) < 0) ||
	    !(reader->state = reader->format->open(&reader->context, err)))
		return -1;
	if (!recording->runs.count)
		ep_vec_resize(&recording->runs, 1);
	if (options->labels)
		ep_recording_add_labels(recording, options->labels);
	ep_vec_resize(&recording->totals, recording->evlist.evsels.count);
	reader->losses = ep_alloc_zeroed(recording->totals.count, sizeof(*reader->losses));
	if (options->describes_only)
		return 0;
	if (choose_windows(reader, err) < 0 ||
	    (reader->format->start && reader->format->start(reader->state, err) < 0) ||
	    (!options->unresolved && find_sightings(reader, err) < 0))
		return -1;
	add_missing_names(reader);
	ep_catalog_identify(reader->context.catalog);
	reader->folding.catalog = reader->context.catalog;
	if (options->folds_interpreters && !recording->files) /* A series folds file by file. */
		ep_frame_folding_fold_all(&reader->folding);
	if (!options->keeps_heap_log && !options->unresolved)
		reader->heap = ep_heap_replay_new(recording, options->heap_changes);
	ep_progress_begin(options->progress, "Reading", recording->size);
	return 0;
}

static struct ep_reader *begin_or_free(struct ep_reader *reader, struct ep_error *err)
{
	if (begin(reader, err) == 0)
		return reader;
	ep_reader_free(reader);
	return NULL;
}

static struct ep_reader *open_on(struct ep_input input, struct ep_catalog *catalog,
				 const struct ep_reader_options *options, struct ep_error *err)
{
	return begin_or_free(new_reader(input, catalog, options), err);
}

struct ep_reader *ep_reader_open_series(const struct ep_file_series *series,
					struct ep_catalog *catalog,
					const struct ep_reader_options *options,
					struct ep_error *err)
{
	const char *path = series->paths.items[0];
	if (series->paths.count == 1)
		return ep_reader_open(path, catalog, options, err);
	struct ep_reader *reader =
		new_reader((struct ep_input){ -1, series->size, path, -1 }, catalog, options);
	reader->format = &ep_series_format;
	reader->context.series = series;
	return begin_or_free(reader, err);
}

struct ep_reader *ep_reader_open(const char *path, struct ep_catalog *catalog,
				 const struct ep_reader_options *options, struct ep_error *err)
{
	struct ep_input input;
	if (ep_input_open(&input, path, err) < 0)
		return NULL;
	struct ep_reader *reader = open_on(input, catalog, options, err);
	if (reader)
		reader->owns_input = true;
	else
		ep_input_close(&input);
	return reader;
}

static void count_time(struct ep_recording *recording, uint64_t time)
{
	recording->last_time = EP_MAX(recording->last_time, time);
	if (time && (time < recording->first_time || !recording->first_time))
		recording->first_time = time;
}

static void count_sample(struct ep_recording *recording, const struct ep_sample *sample)
{
	ep_totals_add(&recording->totals.items[sample->evsel->index], sample);
	count_time(recording, sample->time);
}

static void count_bundle(struct ep_recording *recording, const struct ep_bundle *bundle)
{
	const struct ep_sample *patterns = bundle->patterns.items;
	const struct ep_bundled *next = bundle->samples.items, *end = next + bundle->samples.count;
	while (next < end) { /* Each stretch of one event is summed in registers. */
		const struct ep_evsel *evsel = patterns[next->pattern].evsel;
		struct ep_event_totals totals = recording->totals.items[evsel->index];
		for (; next < end && patterns[next->pattern].evsel == evsel; next++) {
			totals.samples++;
			totals.period = ep_add_signed(totals.period, next->period);
		}
		recording->totals.items[evsel->index] = totals;
	}
	count_time(recording, bundle->first_time);
	count_time(recording, bundle->last_time);
}

static uint32_t event_of(const struct ep_evlist *evlist, uint64_t id)
{
	const struct ep_evsel *evsel = ep_evlist_find(evlist, id);
	return evsel ? evsel->index : 0;
}

static void count_record(struct ep_reader *reader, const struct ep_record *record)
{
	const struct ep_evlist *evlist = &reader->recording->evlist;
	bool in_ring = record->type == PERF_RECORD_LOST;
	bool of_samples = record->type == PERF_RECORD_LOST_SAMPLES &&
			  !(record->misc & EP_MISC_LOST_SAMPLES_BPF);
	bool is_task = record->type == PERF_RECORD_COMM || record->type == PERF_RECORD_FORK ||
		       record->type == PERF_RECORD_EXIT;
	if (is_task) /* Those that a recorder made up have no time. */
		reader->earliest =
			EP_MIN(reader->earliest, ep_record_time(evlist, record) ?: UINT64_MAX);
	struct ep_lost_record lost;
	if (record->type == PERF_RECORD_THROTTLE) {
		struct ep_cursor c = ep_record_body(record);
		ep_cursor_u64(&c); /* The time. */
		reader->recording->totals.items[event_of(evlist, ep_cursor_u64(&c))].throttles++;
	} else if ((in_ring || of_samples) && ep_parse_lost(evlist, record, &lost)) {
		struct losses *losses = &reader->losses[event_of(evlist, lost.id)];
		uint64_t *sum = in_ring ? &losses->in_rings : &losses->of_samples;
		*sum = ep_add_saturating(*sum, lost.count);
	} else if (!ep_record_type_name(record->type) && record->type < EP_RECORD_FIRST_TOOL_TYPE) {
		reader->unknown_records++;
	}
}

static void count_losses(struct ep_reader *reader)
{
	struct ep_recording *recording = reader->recording;
	struct losses all = { 0 };
	for (size_t i = 0; i < recording->totals.count; i++) {
		all.in_rings = ep_add_saturating(all.in_rings, reader->losses[i].in_rings);
		all.of_samples = ep_add_saturating(all.of_samples, reader->losses[i].of_samples);
	}
	for (uint32_t i = 0; i < recording->totals.count; i++) {
		uint64_t *lost = &recording->totals.items[i].lost;
		if (!reader->format->stated_losses ||
		    !reader->format->stated_losses(reader->state, i, lost))
			*lost = all.of_samples >= all.in_rings ? reader->losses[i].of_samples
							       : reader->losses[i].in_rings;
	}
}

/* A file that does not state its start begins with the first thing that it tells of. */
static void set_axis(struct ep_reader *reader)
{
	struct ep_recording *recording = reader->recording;
	uint64_t stated = recording->header.started_clock_ns;
	uint64_t start = EP_MIN(stated ?: reader->earliest, recording->first_time ?: UINT64_MAX);
	uint64_t wall = stated && recording->runs.count == 1 ? recording->runs.items[0].wall_ns : 0;
	recording->start_time = start == UINT64_MAX ? 0 : start;
	recording->end_time =
		EP_MAX(recording->last_time, ep_add_saturating(recording->start_time, wall));
	reader->has_span = true;
}

static void finish(struct ep_reader *reader)
{
	if (!reader->has_span)
		set_axis(reader);
	reader->ended = true;
	ep_progress_end(reader->options.progress);
	count_losses(reader);
	if (reader->heap)
		ep_heap_replay_correct_totals(reader->heap, reader->recording);
	reader->recording->skipped_records += reader->unknown_records;
	if (reader->recording->files && !reader->resolver)
		ep_catalog_identify(reader->context.catalog);
	if (!reader->resolver)
		return;
	reader->recording->skipped_records += ep_resolver_rejected(reader->resolver);
	bool needs_lines =
		reader->options.lines || ep_catalog_has_static_namesakes(reader->context.catalog);
	ep_resolver_finish_frames(reader->resolver, needs_lines, reader->options.progress);
	ep_catalog_identify(reader->context.catalog);
}

static void note_broken_records(struct ep_reader *reader)
{
	struct ep_damage damage = { .offset = reader->piece.item.offset, .holds_samples = true };
	ep_recording_add_damage(reader->recording, EP_FILE_DAMAGED, damage,
				"a record has an impossible size");
}

static bool next_unresolved(struct ep_reader *reader, struct ep_item *item)
{
	const struct ep_piece *piece = &reader->piece;
	*item = (struct ep_item){ .kind = EP_ITEM_RECORD,
				  .run = piece->item.run,
				  .offset = piece->item.offset };
	if (piece->records_are_in_place)
		item->offset += piece->records.count - reader->unresolved.left;
	if (!ep_record_next(&reader->unresolved, &item->record)) {
		note_broken_records(reader);
		return false;
	}
	if (item->record.type != PERF_RECORD_SAMPLE)
		return true;
	struct ep_sample sample;
	const struct ep_evsel *evsel = ep_record_evsel(&reader->recording->evlist, &item->record);
	if (evsel && ep_sample_parse(evsel, &item->record, &sample))
		count_sample(reader->recording, &sample);
	return true;
}

static bool next_resolved(struct ep_reader *reader, struct ep_item *item)
{
	struct ep_resolved resolved;
	while (!ep_resolver_next(reader->resolver, &resolved)) {
		if (!reader->piece_waits)
			return false;
		reader->run = reader->piece.item.run;
		reader->piece_waits = false;
		if (!ep_resolver_add(reader->resolver, &reader->piece.records))
			note_broken_records(reader);
	}
	if (resolved.sample) {
		*item = (struct ep_item){ EP_ITEM_SAMPLE, reader->run, .sample = resolved.sample };
		resolved.sample->run = reader->run;
	} else if (resolved.bundle) {
		*item = (struct ep_item){ EP_ITEM_BUNDLE, reader->run, .bundle = resolved.bundle };
		ep_vec_for(pattern, &resolved.bundle->patterns)
			pattern->run = reader->run;
	} else {
		*item = (struct ep_item){ EP_ITEM_RECORD, reader->run, .record = resolved.record };
	}
	return true;
}

static void take_verbatim(struct ep_reader *reader)
{
	struct ep_piece *piece = &reader->piece;
	if (reader->options.unresolved) {
		reader->unresolved = ep_cursor_over(piece->records.items, piece->records.count);
		return;
	}
	if (!reader->resolver)
		start_resolving(reader);
	reader->piece_waits = true;
	if (piece->item.run != reader->run)
		ep_resolver_flush(reader->resolver);
}

static int next_of_any_kind(struct ep_reader *reader, struct ep_item *item, struct ep_error *err)
{
	struct ep_piece *piece = &reader->piece;
	for (;;) {
		if ((reader->resolver && next_resolved(reader, item)) ||
		    (reader->unresolved.left && next_unresolved(reader, item)))
			return 1;
		if (reader->source_ended)
			return 0;

		uint64_t progress = piece->progress;
		piece->records.count = 0;
		int got = reader->format->next(reader->state, piece, err);
		if (got < 0)
			return -1;
		if (piece->progress != progress)
			ep_progress_set(reader->options.progress, piece->progress);
		if (got == 0) {
			reader->source_ended = true;
			if (reader->resolver)
				ep_resolver_flush(reader->resolver);
		} else if (piece->kind == EP_PIECE_VERBATIM) {
			take_verbatim(reader);
		} else {
			*item = piece->item;
			return 1;
		}
	}
}

static void fold(struct ep_reader *reader, struct ep_item *item)
{
	if (item->kind == EP_ITEM_SAMPLE) {
		reader->folded_sample = *item->sample;
		reader->folded_sample.stack = ep_folded(&reader->folding, item->sample->stack);
		item->sample = &reader->folded_sample;
	} else if (item->kind == EP_ITEM_BUNDLE) {
		struct ep_bundle *folded = &reader->folded_bundle;
		folded->patterns = item->bundle->patterns;
		folded->samples.count = 0;
		ep_vec_for(sample, &item->bundle->samples)
			ep_vec_push(&folded->samples,
				    { sample->pattern, ep_folded(&reader->folding, sample->stack),
				      sample->period });
		item->bundle = folded;
	}
}

/* A damaged block may have held frees. A series has heard of that from its files' readers. */
static bool follows_lost_frees(struct ep_reader *reader, const struct ep_item *item)
{
	const struct ep_recording *recording = reader->recording;
	if (recording->state != EP_FILE_DAMAGED || recording->files || recording->verbatim ||
	    reader->options.unresolved || item->offset == reader->checked_offset ||
	    !ep_evlist_any(&recording->evlist, ep_evsel_has_blocks))
		return false;
	bool follows = false;
	ep_vec_for(damage, &recording->damage)
		follows |= damage->holds_samples && damage->offset >= reader->checked_offset &&
			   damage->offset <= item->offset;
	reader->checked_offset = item->offset;
	return follows;
}

static struct ep_record loss_record(struct ep_reader *reader)
{
	const struct perf_event_attr *attr = &reader->recording->evlist.evsels.items[0]->attr;
	reader->loss.count = 0;
	ep_build_heap(&(struct ep_record_builder){ &reader->loss, attr },
		      &(struct ep_heap_record){ EP_HEAP_RECORD_LOSS });
	return (struct ep_record){ EP_RECORD_HEAP, 0, (uint32_t)reader->loss.count,
				   reader->loss.items };
}

static int next_or_loss(struct ep_reader *reader, struct ep_item *item, struct ep_error *err)
{
	if (reader->has_deferred) {
		reader->has_deferred = false;
		*item = reader->deferred;
		return 1;
	}
	int got = next_of_any_kind(reader, item, err);
	if (got <= 0 || !follows_lost_frees(reader, item))
		return got;
	reader->deferred = *item;
	reader->has_deferred = true;
	item->kind = EP_ITEM_RECORD;
	item->record = loss_record(reader);
	return 1;
}

/* A caller that takes the changes takes these records too, and shows them in its own way. */
static void replay_record(struct ep_reader *reader, const struct ep_item *item)
{
	struct ep_heap_record news;
	if (item->record.type != EP_RECORD_HEAP || !ep_parse_heap(&item->record, &news))
		return;
	ep_heap_replay_record(reader->heap, &news, item->run,
			      ep_record_time(&reader->recording->evlist, &item->record));
	if (!reader->options.heap_changes &&
	    (news.kind == EP_HEAP_RECORD_UNSEEN || news.kind == EP_HEAP_RECORD_LOSS))
		ep_note(reader->options.notes, "%s", *news.text ? news.text : EP_LOST_FREES);
}

/* The next of the samples that the last item gave rise to, or NULL. */
static const struct ep_sample *next_made(struct ep_reader *reader)
{
	return ep_wait_cutter_next(&reader->cutter)
		       ?: reader->heap ? ep_heap_replay_next(reader->heap)
				       : NULL;
}

int ep_reader_next(struct ep_reader *reader, struct ep_item *item, struct ep_error *err)
{
	while (!reader->ended) {
		const struct ep_sample *piece = next_made(reader);
		if (piece) {
			*item = (struct ep_item){ EP_ITEM_SAMPLE, piece->run, .sample = piece };
			if (!reader->keep || reader->keep(reader->keep_context, item))
				return 1;
			continue;
		}
		int got = next_or_loss(reader, item, err);
		if (got < 0) {
			ep_progress_end(reader->options.progress);
			return -1;
		}
		if (got == 0 && reader->heap && !reader->heap_has_ended) {
			reader->heap_has_ended = true;
			ep_heap_replay_end(reader->heap);
			continue;
		}
		if (got == 0) {
			finish(reader);
			break;
		}
		if (reader->folding.folded.count)
			fold(reader, item);
		if (item->kind == EP_ITEM_SAMPLE)
			count_sample(reader->recording, item->sample);
		else if (item->kind == EP_ITEM_BUNDLE)
			count_bundle(reader->recording, item->bundle);
		else if (item->kind == EP_ITEM_RECORD)
			count_record(reader, &item->record);
		if (item->kind == EP_ITEM_SAMPLE) {
			reader->earliest = EP_MIN(reader->earliest,
						  ep_sample_start(item->sample) ?: UINT64_MAX);
			item->sample = ep_wait_cutter_take(&reader->cutter, item->sample);
		}
		if (reader->heap && item->kind == EP_ITEM_RECORD)
			replay_record(reader, item);
		if (reader->heap && item->kind == EP_ITEM_SAMPLE &&
		    !(item->sample = ep_heap_replay_sample(reader->heap, item->sample)))
			continue;
		bool wanted =
			item->kind != EP_ITEM_RECORD ||
			(reader->options.heap_changes && item->record.type == EP_RECORD_HEAP) ||
			reader->options.records || reader->options.unresolved;
		if (wanted && (!reader->keep || reader->keep(reader->keep_context, item)))
			return 1;
	}
	return 0;
}

void ep_reader_filter(struct ep_reader *reader, bool (*keep)(void *, const struct ep_item *),
		      void *context)
{
	reader->cutter.windows = &reader->recording->windows;
	reader->keep = keep;
	reader->keep_context = context;
}

/* Reads as far as it takes to know how the recording began. In verbatim input, a record may come up
 * to two rounds late. */
static int read_start(struct ep_reader *reader, bool to_the_end, struct ep_error *err)
{
	int got;
	unsigned rounds = 0;
	for (struct ep_item item; (got = ep_reader_next(reader, &item, err)) > 0;) {
		rounds +=
			item.kind == EP_ITEM_RECORD && item.record.type == EP_RECORD_FINISHED_ROUND;
		if (!to_the_end && (item.kind == EP_ITEM_SAMPLE || rounds > 2))
			break;
	}
	return got < 0 ? -1 : 0;
}

int ep_reader_find_span(struct ep_reader *reader, struct ep_error *err)
{
	struct ep_recording *recording = reader->recording;
	if (reader->has_span)
		return 0;
	if (!recording->last_time || !recording->header.started_clock_ns) {
		EP_CLEANUP(ep_catalog_free) struct ep_catalog catalog;
		ep_catalog_init(&catalog);
		struct ep_reader *first_pass =
			open_on(reader->input, &catalog,
				&(struct ep_reader_options){ .unresolved = true }, err);
		bool to_the_end = !recording->last_time ||
				  ep_evlist_any(&recording->evlist, ep_evsel_has_intervals);
		int status = first_pass ? read_start(first_pass, to_the_end, err) : -1;
		if (status == 0) {
			reader->earliest = first_pass->earliest;
			count_time(recording, first_pass->recording->first_time);
			count_time(recording, first_pass->recording->last_time);
		}
		ep_reader_free(first_pass);
		if (status < 0)
			return -1;
	}
	set_axis(reader);
	return 0;
}

void ep_reader_add_lines(struct ep_reader *reader)
{
	reader->options.lines = true;
	if (reader->resolver)
		ep_resolver_finish_frames(reader->resolver, true, NULL);
}

void ep_reader_choose_runs(struct ep_reader *reader, const ep_string_vec *labels)
{
	struct ep_recording *recording = reader->recording;
	bool samples_decide = ep_evlist_any(&recording->evlist, ep_evsel_has_labels);
	for (size_t i = 0; i < recording->runs.count; i++) {
		const ep_string_vec *own = &ep_run_header(recording, i)->labels;
		ep_string_vec asked = { 0 }; /* It borrows them. */
		ep_vec_for(label, labels)
			if (!samples_decide || ep_labels_have(own, *label, false))
				ep_vec_push(&asked, *label);
		recording->runs.items[i].filtered_out = !ep_labels_match(own, &asked);
		ep_vec_free(&asked);
	}
}

const struct ep_recording *ep_reader_recording(const struct ep_reader *reader)
{
	return reader->recording;
}

struct ep_recording *ep_reader_take_recording(struct ep_reader *reader)
{
	reader->owns_recording = false;
	return reader->recording;
}

void ep_reader_free(struct ep_reader *reader)
{
	if (!reader)
		return;
	ep_resolver_free(reader->resolver);
	ep_dsos_free(reader->dsos);
	if (reader->state)
		reader->format->free(reader->state);
	ep_buffer_free(&reader->piece.records);
	if (reader->owns_recording) {
		ep_recording_free(reader->recording);
		free(reader->recording);
	}
	if (reader->owns_input)
		ep_input_close(&reader->input);
	ep_wait_cutter_free(&reader->cutter);
	ep_heap_replay_free(reader->heap);
	ep_buffer_free(&reader->loss);
	ep_frame_folding_free(&reader->folding);
	ep_vec_free(&reader->folded_bundle.samples);
	free(reader->own_kallsyms);
	free(reader->losses);
	free(reader);
}
