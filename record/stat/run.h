/* One run of `stat`, once it has started: keeps the time, reads at intervals, and hears signals. */
#pragma once
#include "record/process/signals.h"
#include "record/stat/counters.h"
#include "record/stat/results.h"

/* All borrowed. */
struct ep_stat_run {
	const struct ep_stat_settings *settings;
	const struct ep_target *target;
	struct ep_counters *counters;
	struct ep_workload *workload; /* Its pid is 0 if there is none. */
	struct ep_signals *signals;
	struct ep_stat_results *results;
	uint64_t started_ns;
};

/* Passes the intervals on. Returns with the events disabled, and the final reading in *counts. The
 * command may still be running: after a failure, at a limit, or if the user asked twice to end. */
int ep_stat_run_watch(const struct ep_stat_run *run, struct ep_counts *counts,
		      struct ep_run *ending, struct ep_error *err);
