/* Reads the open events, each group in one call, or else the kernel's accounting, and supplies the
 * tool events. */
#pragma once
#include "lib/event/counts.h"
#include "lib/profile/recording.h"
#include "record/events/events.h"
#include "record/process/workload.h"
#include "record/stat/accounting.h"

/* Zero but for `events` is ready to be opened. */
struct ep_counters {
	struct ep_events *events;    /* Borrowed. */
	EP_VEC(struct ep_count) all; /* By descriptor. */
	ep_u64_vec buffer;
	bool omit_idle;

	/* Where perf events are refused, set `accounts` too. */
	bool accounts, whole_processes;
	const struct ep_target *target;
	const struct ep_workload *workload;
	struct ep_usage at_start, latest;
};

/* Opens the events anew, so that they start from 0. Borrows the target and the workload. */
int ep_counters_open(struct ep_counters *counters, const struct ep_target *target,
		     const struct ep_workload *workload, bool start_disabled, struct ep_error *err);
int ep_counters_enable(struct ep_counters *counters, enum ep_event_selection which,
		       struct ep_error *err);
/* Call it often for a target that is no child: the kernel's totals go when that does. */
void ep_counters_keep_up(struct ep_counters *counters);
/* Replaces counts->values, for the counts->elapsed_ns that is there. run is NULL until it ends. */
int ep_counters_read(struct ep_counters *counters, const struct ep_run *run,
		     struct ep_counts *counts, struct ep_error *err);
void ep_counters_free(struct ep_counters *counters);
