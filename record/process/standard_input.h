/* Gives each run of a repeated command the same standard input. A file is rewound. What a pipe or a
 * socket gave the earlier runs is kept in a temporary file, and given again before the rest. A
 * terminal or another device is left as it is. */
#pragma once
#include <sys/types.h>

#include "lib/base/error.h"

/* Zero is before the first run. */
struct ep_replay {
	bool has_begun;
	off_t start; /* Where a file stood at first; else -1. */
	bool has_copy;
	int copy_fd;
	pid_t feeder; /* Fills the current run's pipe; or 0. */
};

/* Returns a descriptor for the next run, which the caller closes unless it is stdin; or -1. */
int ep_replay_next(struct ep_replay *replay, struct ep_error *err);
/* A feeder goes on for as long as anything reads from it. */
void ep_replay_free(struct ep_replay *replay);
