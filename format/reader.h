/* Reads any recording: resolved samples and other records in time order, and counts. */
#pragma once
#include "format/series.h"
#include "lib/base/progress.h"
#include "lib/event/counts.h"
#include "lib/event/sample.h"
#include "lib/profile/bundle.h"
#include "lib/profile/catalog.h"
#include "lib/profile/filter.h"
#include "lib/profile/recording.h"
#include "lib/symbol/dso/dsos.h"

/* Zero gives samples with every field, and function names. Pointers are borrowed, or NULL. */
struct ep_reader_options {
	bool records;		   /* Also yield the records that are not samples. */
	bool records_within_times; /* Of those, the ones outside `times` may be left out. */
	bool describes_only;	   /* No item is to be read. */
	/* These become the recording's windows. Blocks and files outside them may go unread. */
	const ep_time_ranges *times;
	const ep_windows *windows;
	/* Verbatim input: look up lines and inlined calls once the last item is read. */
	bool lines;
	/* The PERF_SAMPLE_ bits of fields that may be left zero, to save decoding them. */
	uint64_t unused_fields;
	/* Samples may come in bundles, where all the fields that these lack are unused. */
	bool bundles;
	/* Yield verbatim input as it stands in the file: unordered, and samples as records. */
	bool unresolved;
	bool folds_interpreters;     /* See lib/profile/fold.h. */
	const ep_string_vec *labels; /* To give every run. */
	const struct ep_symbol_paths *symbol_paths;
	struct ep_notes *notes;
	struct ep_progress *progress;
};

enum ep_item_kind {
	EP_ITEM_SAMPLE,
	EP_ITEM_RECORD,
	EP_ITEM_COUNTS,
	EP_ITEM_BUNDLE,
};

struct ep_item {
	enum ep_item_kind kind;
	uint32_t run;
	/* Of the record or its block; known for packed and for unresolved input. */
	uint64_t offset;
	const struct ep_sample *sample;
	struct ep_record record;
	const struct ep_counts *counts;
	const struct ep_bundle *bundle;
};

struct ep_reader; /* Use it from one thread at a time. */

/* Tells the format by content. "-" is stdin. Stacks and names are appended to the catalog: all at
 * once for packed input, and as samples are read for verbatim input. Borrows the path and the
 * catalog. On failure returns NULL and fills *err. */
struct ep_reader *ep_reader_open(const char *path, struct ep_catalog *catalog,
				 const struct ep_reader_options *options, struct ep_error *err);
/* The same for the files of one recording. The catalog grows as they are read. Borrows the series.
 */
struct ep_reader *ep_reader_open_series(const struct ep_file_series *series,
					struct ep_catalog *catalog,
					const struct ep_reader_options *options,
					struct ep_error *err);
/* Returns 1 with an item, 0 at the end, or -1 with *err filled. What the item points to lasts until
 * the next call. Damage is no error: it is noted in the recording, and reading goes on. */
int ep_reader_next(struct ep_reader *reader, struct ep_item *item, struct ep_error *err);
/* From now on, yields only the items for which keep() is true. The recording's totals count all.
 * It does not look into bundles. Intervals are first cut to the recording's windows. */
void ep_reader_filter(struct ep_reader *reader, bool (*keep)(void *, const struct ep_item *),
		      void *context);
/* Makes the recording's time axis, and its first and last time, known before the first item is
 * read. If the file does not state them, that takes a pass over it. */
int ep_reader_find_span(struct ep_reader *reader, struct ep_error *err);
/* Verbatim input: looks up lines for the frames read so far, for a caller that cannot wait for the
 * end. Batches are much cheaper than single samples. Turns `lines` on for the rest. */
void ep_reader_add_lines(struct ep_reader *reader);
/* Marks the runs without these labels (ep_labels_match()) as filtered out. */
void ep_reader_choose_runs(struct ep_reader *reader, const ep_string_vec *labels);
/* Lasts as long as the reader. */
const struct ep_recording *ep_reader_recording(const struct ep_reader *reader);
/* The same, but it is the caller's to free, with ep_recording_free() and free(), once the reader
 * has been read for the last time. */
struct ep_recording *ep_reader_take_recording(struct ep_reader *reader);
void ep_reader_free(struct ep_reader *reader); /* Accepts NULL. */
