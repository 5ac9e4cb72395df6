/* Each thread's samples of each event in time order, for the formats that have a timeline. Past a
 * few megabytes they wait in a temporary file, so memory does not follow their number. */
#pragma once
#include <stdio.h>

#include "format/reader.h"
#include "lib/profile/weight.h"

#define EP_UNEQUAL_PERIODS UINT64_MAX

struct ep_point {
	uint64_t time;
	struct ep_weight weight;
	uint64_t node;
};

struct ep_track {
	const struct ep_evsel *evsel;
	uint32_t run, pid, tid;
	uint32_t comm; /* Its last. */
	bool falls;    /* Negative values have a track of their own. */
	uint64_t points;
	struct ep_weight weight;
	uint64_t first_time, last_time;
	EP_VEC(struct ep_track_part) stored;
	EP_VEC(struct ep_point) recent;
};

struct ep_tracks {
	EP_VEC(struct ep_track) all; /* By event, run, process and thread; main threads first. */
	bool several_events;
	ep_u64_vec usual_periods; /* By event: what each point weighs, or EP_UNEQUAL_PERIODS. */
	uint64_t start_time;	  /* The recording's. */
	int fd;
	uint64_t stored_bytes;
};

/* Reads to the end. For a viewer that chooses samples by their times, it can spread each wait over
 * many. Free the tracks even if this fails. */
int ep_tracks_load(struct ep_tracks *tracks, struct ep_reader *reader, bool spreads_waits,
		   struct ep_error *err);
void ep_tracks_free(struct ep_tracks *tracks);

/* Visits each of the track's points, and prints commas between them. */
int ep_track_print(const struct ep_tracks *tracks, const struct ep_track *track, FILE *out,
		   void (*print)(void *context, const struct ep_point *point), void *context,
		   struct ep_error *err);
