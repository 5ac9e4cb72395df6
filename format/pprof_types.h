/* pprof's types and units. An event that was read from pprof keeps them, so that an export gives
 * them back. */
#pragma once
#include "lib/base/buffer.h"
#include "lib/event/evlist.h"

/* A profile's comments and frame filters are its header's notes, after these words. */
#define EP_PPROF_COMMENT_NOTE "pprof's comment: "
#define EP_PPROF_DROP_NOTE "pprof drops the frames "
#define EP_PPROF_KEEP_NOTE "pprof keeps the frames "

struct ep_pprof_type {
	const char *name, *unit; /* Empty if there is none. */
};

struct ep_pprof_types {
	struct ep_pprof_type count;  /* The column with the number of samples. */
	struct ep_pprof_type value;  /* The column with the periods. */
	struct ep_pprof_type period; /* What the profiler sampled by, */
	int64_t interval;	     /* and how often. */
	const char *preferred;	     /* The name of the column that pprof shows first. */
};

/* For an evsel's pprof_types. The caller frees it. */
EP_ALLOCATES char *ep_pprof_types_text(const struct ep_pprof_types *types);
/* False if the event has none. The strings last until `scratch` changes. */
bool ep_pprof_types_of(const struct ep_evsel *evsel, ep_buffer *scratch,
		       struct ep_pprof_types *types);

/* The event that pprof shows first: that of the default type, or else the last. May be NULL. */
const struct ep_evsel *ep_pprof_preferred(const struct ep_evlist *evlist);

struct ep_pprof_unit {
	enum ep_unit unit;
	int64_t factor;	 /* One of pprof's is so many of ours. */
	double scale;	 /* Of a count, */
	const char *own; /* and its own unit, which is the end of the text; or NULL. */
};

/* Takes "microseconds", "kB", "count", "Joules" or "1e-06 Joules". */
struct ep_pprof_unit ep_pprof_unit_parse(const char *text);
/* The reverse, for an event that has no types. */
void ep_pprof_unit_put(ep_buffer *out, const struct ep_evsel *evsel);
