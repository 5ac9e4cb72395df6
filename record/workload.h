/* The command under observation. It is forked early and held on a pipe, so that events can be
 * opened on it before it runs. It starts with the descriptors, signal state and limits that evprof
 * was given: fork it before changing any of those. */
#pragma once
#include <signal.h>
#include <sys/types.h>

#include "format/recording.h"

struct ep_workload {
	pid_t pid; /* 0 once it has been waited for. */
	const char *name;
	int release_fd, exec_error_fd;
	uint64_t started_ns;
};

/* The state that a command inherits, for a caller that starts several (--repeat). */
struct ep_inherited_state;

/* Call it first thing in main(). The caller frees the result with free(). */
struct ep_inherited_state *ep_inherited_state_save(void);

/* Forks and holds the command. Borrows argv. */
int ep_workload_prepare(struct ep_workload *workload, char *const *argv,
			const struct ep_inherited_state *inherited, bool stdout_to_stderr,
			struct ep_error *err);
/* Lets it exec. Returns 0, or with *err filled the status to exit with: 126 or 127. */
int ep_workload_start(struct ep_workload *workload, struct ep_error *err);
/* Ends a command that is still held, without running it. Does nothing after the start. */
void ep_workload_cancel(struct ep_workload *workload);
/* Returns true, and fills *run, if it has ended. */
bool ep_workload_wait(struct ep_workload *workload, bool block, struct ep_run *run);
