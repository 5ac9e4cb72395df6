/* A first pass over the records, for those that describe the recording: a pipe's events, features
 * and build IDs, and what `perf stat` and simpleperf add. */
#pragma once
#include "format/perfdata/simpleperf.h"
#include "format/perfdata/stat.h"

/* Damage ends the pass quietly; the second pass reports it. */
int ep_perf_prescan(struct ep_perf_file *file, struct ep_perf_stat *stat,
		    struct ep_simpleperf *simpleperf, struct ep_error *err);
