/* One event table for many recordings. Each has IDs and a record layout of its own, so its samples
 * and records are given the table's. */
#pragma once
#include "lib/base/pool.h"
#include "lib/event/sample.h"

/* These hold IDs, or would move the one that every record ends with. */
#define EP_UNMERGED_FIELDS (PERF_SAMPLE_READ | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID)

/* Zero is empty. */
struct ep_merged_events {
	struct ep_evlist evlist;
	struct ep_pool keys; /* Each numbers an event, from 1. */
	/* Of the recording that was added last: */
	const struct ep_evlist *from;
	ep_u32_vec places;
	struct ep_map ids;
};

/* Borrows the list until the next one is added. */
int ep_merged_events_add(struct ep_merged_events *events, const struct ep_evlist *from,
			 struct ep_error *err);
void ep_merged_events_free(struct ep_merged_events *events);

static inline const struct ep_evsel *ep_merged_event(const struct ep_merged_events *events,
						     const struct ep_evsel *evsel)
{
	return events->evlist.evsels.items[events->places.items[evsel->index]];
}

uint64_t ep_merged_id(const struct ep_merged_events *events, const struct ep_evsel *evsel,
		      uint64_t id);
/* Appends the record as the table lays it out, with its times moved; nothing for one that holds
 * counts. */
void ep_merged_record(const struct ep_merged_events *events, ep_buffer *out,
		      const struct ep_record *record, uint64_t time_shift);
