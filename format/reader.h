/* Reads any recording: resolved samples and other records in time order, and counts. */
#pragma once
#include "format/item.h"
#include "format/series.h"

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
