/* Another machine for record/events: a made /sys and /proc, and a perf_event_open that refuses what
 * the kernel of a given version would. */
#pragma once
#include "record/events/events.h"

#define EP_LINUX(major, minor) ((major)*100 + (minor))

/* Zero is the newest kernel, with no PMU, as root. */
struct ep_made_kernel {
	int version;
	bool unprivileged;
	int paranoid;
	int forbids_all_from; /* The level at which a distribution's patch refuses everything. */
	int counters;	      /* How many hardware events fit a group; 0 for no PMU. */
	unsigned most_precision;
	bool cannot_sample, cannot_count_guests;
	int refuses_with; /* An errno for every call that gets past the flags. */
};

struct ep_made_machine {
	struct ep_made_kernel kernel;
	struct ep_system system;
	struct ep_event_options options;
	struct ep_sampling_options sampling;
	struct ep_target target; /* A command, on CPUs 0 to 3. */
	struct ep_events *events;
	struct ep_notes notes;
	struct ep_error err;
	int in_group; /* Hardware events since the last leader. */
};

struct ep_made_machine *ep_made_machine_new(struct ep_made_kernel kernel);
void ep_made_machine_free(struct ep_made_machine *m);

/* Writes a file below the machine's root. */
void ep_made_file(const char *path, const char *text);
/* files has a line "PATH CONTENTS" for each file in the PMU's directory. */
void ep_made_pmu(const char *name, const char *files);

/* Each starts afresh from `-e text`, and returns 0, or -1 with m->err filled. */
int ep_made_parse(struct ep_made_machine *m, const char *text);
int ep_made_open(struct ep_made_machine *m, const char *text); /* For sampling. */

const struct ep_evsel *ep_made_evsel(const struct ep_made_machine *m, size_t index);
/* These last until the next call. */
const char *ep_made_names(const struct ep_made_machine *m); /* "a {b c}" */
const char *ep_made_notes(const struct ep_made_machine *m);
const char *ep_made_error(const struct ep_made_machine *m); /* With the remedy. */
