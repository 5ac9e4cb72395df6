/* Forks the runs of a repeated command. The kernel counts the copy of the parent in a child's peak
 * memory, and the recorder grows with each run. So this is a copy of it from before the first. */
#pragma once
#include <sys/types.h>

#define EP_SPAWN_FDS 2

/* Zero is stopped. */
struct ep_spawner {
	pid_t pid;
	int channel;
};

/* What a new process does with the descriptors that it was given. It never returns. */
typedef void ep_spawned(const void *context, const int fds[EP_SPAWN_FDS]);

/* These fail as system calls do. The context is as it was at the start. */
int ep_spawner_start(struct ep_spawner *spawner, ep_spawned *run, const void *context);
/* The new process is a child of the caller's. Its descriptors close at an exec. */
pid_t ep_spawner_fork(const struct ep_spawner *spawner, const int fds[EP_SPAWN_FDS]);
void ep_spawner_stop(struct ep_spawner *spawner);
