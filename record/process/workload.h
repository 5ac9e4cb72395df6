/* The command under observation. It is forked early and held on a pipe, so that events can be
 * opened on it before it runs. It starts with the descriptors, signal state and limits that evprof
 * was given, whatever evprof has done to its own since. */
#pragma once
#include <limits.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/types.h>

#include "lib/profile/recording.h"
#include "record/process/spawner.h"
#include "record/process/standard_input.h"

struct ep_workload {
	pid_t pid;	     /* 0 once it has been waited for. */
	char name[PATH_MAX]; /* To print: it holds no secret. */
	int channel; /* Releases it, and brings back a failed exec's errno. -1 once it runs. */
	uint64_t started_ns;
	uint64_t forked_bytes; /* Its resident size while it was still a copy of evprof. */
	struct rusage usage;   /* Once it has ended. */
};

/* The state that a command inherits, for a caller that starts several (--repeat). */
struct ep_inherited_state;

/* Call it first thing in main(). The caller frees the result with free(). */
struct ep_inherited_state *ep_inherited_state_save(void);
bool ep_inherited_ignores(const struct ep_inherited_state *state, int signal_number);

/* What lets every run of a command start alike. Zero is before the first. */
struct ep_repeater {
	struct ep_spawner spawner;
	struct ep_replay input;
};

void ep_repeater_free(struct ep_repeater *repeater);

/* Forks and holds the command. Borrows argv. It gets the variables, which may be NULL, in place of
 * any of their names. repeater is NULL for a single run. name is argv[0] as the user typed it. */
int ep_workload_prepare(struct ep_workload *workload, const char *name, char *const *argv,
			const ep_string_vec *variables, const struct ep_inherited_state *inherited,
			struct ep_repeater *repeater, bool stdout_to_stderr, struct ep_error *err);
/* Lets it exec. Returns 0, or with *err filled the status to exit with: 126 or 127. */
int ep_workload_start(struct ep_workload *workload, struct ep_error *err);
/* Ends a command that is still held, without running it. Does nothing after the start. */
void ep_workload_cancel(struct ep_workload *workload);
/* Returns true, and fills *run, if it has ended. */
bool ep_workload_wait(struct ep_workload *workload, bool block, struct ep_run *run);
