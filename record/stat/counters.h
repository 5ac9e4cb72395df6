/* Reads the open events, each group in one call, and supplies the tool events. */
#pragma once
#include "lib/event/counts.h"
#include "lib/profile/recording.h"
#include "record/events/events.h"

/* Zero but for `events` is ready to be opened. */
struct ep_counters {
	struct ep_events *events;    /* Borrowed. */
	EP_VEC(struct ep_count) all; /* By descriptor. */
	ep_u64_vec buffer;
	bool omit_idle;
};

/* Opens the events anew, so that they start from 0. command names the target if that is one. */
int ep_counters_open(struct ep_counters *counters, const struct ep_target *target,
		     const char *command, bool start_disabled, struct ep_error *err);
/* Replaces counts->values, for the counts->elapsed_ns that is there. run is NULL until it ends. */
int ep_counters_read(struct ep_counters *counters, const struct ep_run *run,
		     struct ep_counts *counts, struct ep_error *err);
void ep_counters_free(struct ep_counters *counters);
