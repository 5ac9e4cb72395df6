/* Records two commands in turns, and has `diff` look at the runs until the answer is clear. */
#pragma once
#include "lib/base/error.h"

struct ep_experiment {
	const char *commands[2];    /* Base and new, as typed. */
	ep_string_vec preparations; /* For a shell: none, one for both sides, or one for each. */
	ep_string_vec record_options, diff_options;
	const char *directory; /* Where to keep the results; may be NULL. */
	uint64_t max_time_ns, warmups;
	bool quiet, ignore_failure;
};

/* Returns the status of `diff`, or -1. */
int ep_experiment_run(const struct ep_experiment *experiment, struct ep_error *err);
