/* Which events are shown as one: an uncore event on each box of its kind, and with --hybrid-merge a
 * generic event on each kind of core. */
#pragma once
#include "lib/event/evlist.h"
#include "lib/stat/options.h"

/* An event as it is shown. */
struct ep_merged_event {
	const struct ep_evsel *evsel; /* The first of its parts that opened, else the first. */
	char *name;
	char *bare_name; /* "cycles" for cpu_atom/cycles/u, and for cycles:u. */
	char *core_pmu;	 /* The one kind of core that it counts on, or NULL. */
};

/* What became of one evsel. */
struct ep_merge_part {
	uint32_t event;	 /* Its place in `events`. */
	uint32_t family; /* The first evsel that is this event on any kind of core; else itself. */
	bool on_one_kind_of_core;
};

struct ep_merge {
	EP_VEC(struct ep_merged_event) events;
	EP_VEC(struct ep_merge_part) parts; /* By evsel. */
	size_t kinds_of_core;		    /* Among the events; 0 unless the machine is hybrid. */
};

/* Borrows the evlist. */
void ep_merge_init(struct ep_merge *merge, const struct ep_evlist *evlist,
		   const struct ep_counts_options *options);
void ep_merge_free(struct ep_merge *merge);

static inline bool ep_evsel_was_refused(const struct ep_evsel *evsel)
{
	return evsel->flags & (EP_EVSEL_NOT_SUPPORTED | EP_EVSEL_NOT_PERMITTED);
}
