/* What a reader is asked for, and the items that it yields. */
#pragma once
#include "lib/base/progress.h"
#include "lib/event/counts.h"
#include "lib/event/sample.h"
#include "lib/profile/bundle.h"
#include "lib/profile/catalog.h"
#include "lib/profile/filter.h"
#include "lib/profile/recording.h"
#include "lib/symbol/dso/dsos.h"

/* Zero gives samples with every field, and function names. Pointers are borrowed, or NULL. */
/* The events of a file that holds both sides of a comparison. */
#define EP_EVENT_BEFORE "before"
#define EP_EVENT_AFTER "after"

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
	bool all_events; /* Also the first of two counts in folded stacks. */
	/* For a copy: yield the heap as it is stored, and not its peak and its live blocks. */
	bool keeps_heap_log;
	bool heap_changes;	     /* See ep_heap_replay_new(). */
	bool folds_interpreters;     /* See lib/profile/fold.h. */
	const ep_string_vec *labels; /* To give every run. */
	const struct ep_symbol_paths *symbol_paths;
	bool keeps_stored_names; /* And adds none to them from those paths. */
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
