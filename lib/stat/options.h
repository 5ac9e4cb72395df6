/* How counts are combined and shown. Shared by `stat`, `stat report` and `report`. */
#pragma once
#include "lib/base/options.h"

enum ep_aggregation {
	EP_AGGREGATE_AS_RECORDED,
	EP_AGGREGATE_GLOBAL,
	EP_AGGREGATE_THREAD,
	EP_AGGREGATE_CPU,
	EP_AGGREGATE_CORE,
	EP_AGGREGATE_DIE,
	EP_AGGREGATE_SOCKET,
	EP_AGGREGATE_NODE,
};

/* As a file's header and -j spell it; NULL for the first two. */
const char *ep_aggregation_name(enum ep_aggregation aggregation);
/* Global for NULL, and for a name that is not known. */
enum ep_aggregation ep_aggregation_named(const char *name);

enum ep_counts_layout {
	EP_COUNTS_TEXT,
	EP_COUNTS_CSV,
	EP_COUNTS_JSON_LINES,
	EP_COUNTS_JSON, /* The same objects in one document: {"counts": [...]}. */
};

/* Zero is the default. */
struct ep_counts_options {
	enum ep_aggregation aggregation;
	bool no_scale, no_merge, hybrid_merge;
	bool summary; /* Totals after the intervals. */
	enum ep_counts_layout layout;
	const char *separator;
	bool plain_numbers;
	bool run_table;
};

/* -A, --per-core and their kin, scaling and merging. */
extern const struct ep_option ep_counts_option_table[];
/* --per-thread and --global, for stored counts. While counting, --per-thread is the target's. */
extern const struct ep_option ep_stored_counts_option_table[];
/* -x, -j and the look of the text. */
extern const struct ep_option ep_counts_layout_option_table[];
