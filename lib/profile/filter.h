/* Chooses samples, in the same way for every command that reads them. */
#pragma once
#include <regex.h>

#include "lib/event/sample.h"
#include "lib/profile/catalog.h"
#include "lib/profile/recording.h"
#include "lib/profile/time_range.h"

/* Both ends are included. */
struct ep_interval {
	uint64_t first, last;
};

typedef EP_VEC(struct ep_interval) ep_intervals;

/* Matches as a regular expression, and as a function's name. */
struct ep_pattern {
	const char *text;
	regex_t *regex; /* NULL if the text is only a name. */
};

typedef EP_VEC(struct ep_pattern) ep_patterns;

/* Zero keeps everything. A sample must pass each filter, by any of that filter's items. */
struct ep_filter_options {
	ep_string_vec events, comms, dsos, symbols;
	ep_string_vec labels; /* They choose whole runs, which is the reader's job. */
	ep_intervals pids, tids, cpus;
	ep_time_ranges times;
	ep_patterns focus, ignore;
	bool interpreter_frames; /* It chooses frames, which is the reader's job too. */
};

/* As the options that were given, which the caller frees. NULL if there were none. */
char *ep_filter_describe(const struct ep_filter_options *options);
bool ep_filter_is_set(const struct ep_filter_options *options);
/* The PERF_SAMPLE_ bits that it looks at. */
uint64_t ep_filter_fields(const struct ep_filter_options *options);
bool ep_filter_wants_event(const struct ep_filter_options *options, const struct ep_evsel *evsel);
void ep_filter_options_free(struct ep_filter_options *options);

struct ep_filter; /* At work on one recording. */

/* All borrowed. */
struct ep_filter_context {
	const struct ep_filter_options *options;
	const struct ep_recording *recording; /* With its windows. */
	const struct ep_catalog *catalog;
	bool wants_lines;
	/* Gives the catalog's new frames their inlined calls. */
	void (*add_lines)(void *reader);
	void *reader;
	bool keeps_overlaps; /* A thread's times pass if a part of them lies in a window. */
};

struct ep_filter *ep_filter_new(const struct ep_filter_context *context);
bool ep_filter_keeps_sample(struct ep_filter *filter, const struct ep_sample *sample);
bool ep_filter_keeps_record(const struct ep_filter *filter, const struct ep_record *record,
			    uint32_t run);
/* If nothing passed, notes which filter is to blame. */
void ep_filter_explain(const struct ep_filter *filter, const char *name, struct ep_notes *notes);
void ep_filter_free(struct ep_filter *filter); /* Accepts NULL. */
