/* The records of `perf stat record`. */
#pragma once
#include "format/perfdata/file.h"
#include "lib/event/counts.h"

struct ep_perf_thread {
	int32_t tid;
	char comm[EP_COMM_SIZE];
};

/* Set `file`, and zero the rest. */
struct ep_perf_stat {
	struct ep_perf_file *file;
	EP_VEC(struct ep_perf_thread) threads;
	ep_u32_vec cpus;
	struct ep_map own_cpus;	  /* By event and position: one more than the CPU. */
	struct ep_map has_counts; /* By event. */
	/* Newer perfs give their tool events no ID, and write their counts in order: */
	ep_u32_vec tool_events;
	size_t tool_events_begun;  /* In this round. */
	uint64_t first_tool_place; /* The CPU and thread with which each begins. */
	uint64_t aggregation;
	bool knows_caches; /* Its writer can aggregate by cache, which renumbered the others. */
	bool cpus_are_positions;
	uint64_t rounds_left, last_elapsed_ns;
	struct ep_counts counts;
	bool counts_are_used;
};

/* Show it every record of the tool's once, before the features are read. */
void ep_perf_stat_prescan(struct ep_perf_stat *stat, const struct ep_record *record);
/* For an event that was counted on other CPUs than the rest. */
void ep_perf_stat_set_cpus(struct ep_perf_stat *stat, const struct ep_evsel *evsel,
			   struct ep_perf_cursor *map);
/* After the features, once the events have names. */
void ep_perf_stat_describe(struct ep_perf_stat *stat);
/* Takes the records again. Returns the counts that this one completes, which last until the next
 * call, or NULL. */
const struct ep_counts *ep_perf_stat_feed(struct ep_perf_stat *stat,
					  const struct ep_record *record);
void ep_perf_stat_free(struct ep_perf_stat *stat);
