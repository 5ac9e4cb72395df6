/* What must hold for two sets of runs to be compared: they worked, are whole, and were measured
 * alike. Each thing that does not hold is an obstacle, and a gate with an obstacle never passes.
 * These rules are the same for diff, compare and trend. */
#pragma once
#include "lib/base/pool.h"
#include "lib/profile/filter.h"
#include "lib/profile/recording.h"
#include "report/diff/statistics.h"

/* Runs from this many hosts show how far hosts of one kind differ. */
#define EP_HOSTS_FOR_SPREAD 4

/* What runs are measured with, from the greatest difference to the least. */
enum ep_setup_part {
	EP_SETUP_SAMPLER,
	EP_SETUP_CPU,
	EP_SETUP_HOST,
	EP_SETUP_PARTS,
};

struct ep_run_conditions {
	uint32_t setup[EP_SETUP_PARTS]; /* Strings in the caller's pool; 0 if unknown. */
	int status;			/* 0 if it is unknown too. */
	bool is_partial;		/* The file has only a part of it. */
	bool is_unfinished; /* Its command outlived the recording, and may have failed. */
	uint64_t
		window_ns; /* Unless it lasts until a command ends: for how long it was recorded. */
	double lost;	   /* The share of its samples, in the event that lost most. */
};

/* Of one side, or one point. Zero is empty. */
struct ep_conditions {
	struct ep_map setup[EP_SETUP_PARTS]; /* Sets of strings. */
	size_t runs, failed_runs;	     /* With those that are left out. */
	int status;			     /* Of the first that failed. */
	size_t used_runs, unfinished_runs, windows;
	uint64_t shortest_window_ns, longest_window_ns;
	bool is_partial;
	double lost; /* The mean. */
};

struct ep_run_conditions ep_run_conditions_of(const struct ep_recording *recording, size_t run,
					      const struct ep_filter_options *filter,
					      struct ep_pool *names);
/* For --ignore-failure. */
static inline void ep_run_conditions_excuse(struct ep_run_conditions *run)
{
	run->status = 0;
	run->is_unfinished = false;
}

/* A run that is left out adds only its status. */
void ep_conditions_add(struct ep_conditions *conditions, const struct ep_run_conditions *run,
		       bool is_used);
void ep_conditions_free(struct ep_conditions *conditions);

/* The last part that bears on a cost. A host's name does not if the spread among hosts is known. */
static inline enum ep_setup_part ep_setup_that_matters(bool depends_on_machine, bool knows_spread)
{
	return !depends_on_machine ? EP_SETUP_SAMPLER : knows_spread ? EP_SETUP_CPU : EP_SETUP_HOST;
}

/* The first part in which the two differ, of those up to `last`; else EP_SETUP_PARTS. */
enum ep_setup_part ep_conditions_differ(const struct ep_conditions *a,
					const struct ep_conditions *b, enum ep_setup_part last);
/* "the command failed in 2 of 3 runs of c6 (signal 6)". It is not escaped. */
void ep_conditions_put_failures(ep_buffer *out, const struct ep_conditions *conditions,
				const char *subject);

/* Each of these notes the obstacles that it finds. `subject` is "the new side", or a label. */
void ep_check_failures(struct ep_notes *obstacles, const struct ep_conditions *conditions,
		       const char *subject);
/* threshold is the gate's, as a fraction. Shares can be compared from a part of a run. */
void ep_check_wholeness(struct ep_notes *obstacles, const struct ep_conditions *conditions,
			const char *subject, double threshold, bool of_shares);
/* A window of time costs what its length lets it, so it is compared only with one as long. */
void ep_check_windows(struct ep_notes *obstacles, const struct ep_conditions *before,
		      const struct ep_conditions *after, const char *const subjects[2],
		      bool of_shares);
void ep_check_setup(struct ep_notes *obstacles, const struct ep_conditions *before,
		    const struct ep_conditions *after, enum ep_setup_part last, const char *subject,
		    const struct ep_pool *names);
void ep_check_rows(struct ep_notes *obstacles, size_t judged);

/* Time that was not sampled has a row only once it is notable, so it counts only in the total. */
static inline bool ep_gate_judges(const char *function)
{
	return !function || strcmp(function, EP_UNSAMPLED_LABEL) != 0;
}

enum ep_gate_outcome {
	EP_GATE_PASSED,
	EP_GATE_UNDECIDED,
	EP_GATE_FAILED,
};

/* For one row. It holds whatever the samples that were lost before and after would have added. */
enum ep_gate_outcome ep_gate_outcome_of(double change, struct ep_range interval, double threshold,
					const double lost[2]);

/* "Cannot judge the 10% gate: ...", as safe text. */
void ep_obstacles_say(ep_buffer *out, const struct ep_notes *obstacles, double percent);
