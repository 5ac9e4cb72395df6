/* What `stat` was asked to do. Zero is the default, but for `repeat`. */
#pragma once
#include "lib/stat/options.h"
#include "record/events/events.h"

struct ep_stat_settings {
	char **argv;	/* evprof's own, after "stat". */
	char **command; /* NULL if there is none. */
	struct ep_event_options events;
	struct ep_target_options target;
	struct ep_counts_options counts;

	unsigned detail; /* -d */
	bool transactions, one_group, no_events;
	uint64_t repeat; /* 0: until interrupted. */
	uint64_t delay_ns, timeout_ns, interval_ns, interval_count;

	const char *output; /* For the text; NULL is stderr. */
	bool append, quiet;
	const char *file; /* What `stat record` writes, or `stat report` reads. */
	ep_string_vec labels;
};
