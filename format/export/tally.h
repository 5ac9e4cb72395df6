/* Samples summed by stack, for the formats that have no time. */
#pragma once
#include "format/reader.h"

struct ep_tally_event {
	const struct ep_evsel *evsel;
	uint64_t samples, period;
};

struct ep_tally_source {
	uint32_t event; /* Its place in the tally's events. */
	uint32_t comm, pid, tid;
};

struct ep_tally_cell {
	uint32_t source, node;
	uint64_t samples, period;
};

/* Zero is empty. */
struct ep_tally {
	EP_VEC(struct ep_tally_event) events; /* Those with samples, in the recording's order. */
	EP_VEC(struct ep_tally_source) sources;
	EP_VEC(struct ep_tally_cell) cells;
	uint64_t first_time, last_time;
};

/* Reads to the end. Unless by_thread, every pid and tid is 0. */
int ep_tally_load(struct ep_tally *tally, struct ep_reader *reader, bool by_thread,
		  struct ep_error *err);
void ep_tally_free(struct ep_tally *tally);
