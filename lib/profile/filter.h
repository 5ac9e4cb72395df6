/* Chooses samples, in the same way for every command that reads them. */
#pragma once
#include <regex.h>

#include "format/reader.h"
#include "lib/base/options.h"
#include "lib/profile/time_range.h"

typedef EP_VEC(struct ep_interval) ep_intervals;
typedef EP_VEC(regex_t *) ep_patterns;

/* Zero keeps everything. A sample must pass each filter, by any of that filter's items. */
struct ep_filter_options {
	ep_string_vec events, comms, dsos, symbols;
	ep_intervals pids, tids, cpus;
	ep_time_ranges times;
	ep_patterns focus, ignore;
};

extern const struct ep_option ep_filter_option_table[];

bool ep_filter_is_set(const struct ep_filter_options *options);
/* The PERF_SAMPLE_ bits that it looks at. */
uint64_t ep_filter_fields(const struct ep_filter_options *options);
bool ep_filter_wants_event(const struct ep_filter_options *options, const struct ep_evsel *evsel);
void ep_filter_options_free(struct ep_filter_options *options);

struct ep_filter; /* At work on one recording. */

/* Makes the reader yield only what passes. Borrows all three. NULL on failure. */
struct ep_filter *ep_filter_attach(const struct ep_filter_options *options,
				   struct ep_reader *reader, const struct ep_catalog *catalog,
				   struct ep_error *err);
/* If so, notes which filter is to blame. Call it while the reader and the catalog last. */
void ep_filter_explain(const struct ep_filter *filter, const char *name, struct ep_notes *notes);
void ep_filter_free(struct ep_filter *filter); /* Accepts NULL. */
