/* Two sets of runs, compared event by event and function by function. samples.c or counts.c fills
 * in the costs, judge.c the verdicts, and the views print them. */
#pragma once
#include <math.h>

#include "format/inputs.h"
#include "report/diff/run_costs.h"
#include "report/diff/statistics.h"

enum ep_side {
	EP_BASE,
	EP_NEW,
	EP_SIDES
};

enum ep_verdict {
	EP_UNCLEAR,
	EP_SLOWER,
	EP_FASTER
};

/* Percentages, as typed. */
struct ep_diff_options {
	bool children;	   /* A function's cost includes what it called. */
	bool normalize;	   /* Costs are shares of their run. */
	bool inlines;	   /* Inlined calls are functions. */
	bool resources;	   /* Also compare the runs' times and memory. */
	bool sequential;   /* The runs alternated, and are looked at again as more come. */
	bool strict;	   /* An undecided gate fails. */
	double confidence; /* That all the intervals hold at once. */
	double min_share;  /* Smaller functions are minor: they cannot fail the gate. */
	double drift; /* The most that the machine's speed may have changed; negative: estimate. */
	double fail_above; /* Negative: there is no gate. */
};

#define EP_DIFF_DEFAULTS           \
	((struct ep_diff_options){ \
		.confidence = 95, .min_share = 2, .drift = -1, .fail_above = -1 })

/* The part of a function that accounts for most of its slowdown. */
struct ep_diff_cause {
	const char *name; /* An inlined function, or lines of the new side. NULL if none does. */
	bool is_inlined;
	double cost[EP_SIDES];
};

struct ep_diff_row {
	const char *object, *function; /* NULL in an event's total. */
	struct ep_run_cost cost[EP_SIDES];
	double self[EP_SIDES]; /* Its own code's mean cost, whichever is compared. */

	double share;		  /* Of its side's total, on the side where that is more; 0 to 1. */
	double change;		  /* 0.25 is 25% slower. Infinite if only the new side has it. */
	struct ep_range interval; /* Of the change. */
	enum ep_verdict verdict;
	bool minor, fails_gate;
	struct ep_diff_cause cause;
};

struct ep_diff_event {
	const char *name;
	const char *unit; /* Of a count; may be NULL. */
	bool is_time;	  /* Costs are nanoseconds. */
	bool repeatable;  /* The machine's speed does not bear on it. */
	bool is_resource; /* It is of whole runs, and in no profile. */
	uint32_t in_profile[EP_SIDES];
	uint64_t samples[EP_SIDES];
	struct ep_diff_row total; /* Never a share. */
	EP_VEC(struct ep_diff_row)
	rows;	      /* Slower, then faster, then unclear; most telling first. */
	double drift; /* The change that may be the machine's doing. */
};

/* It has failed if a row has; otherwise it is inconclusive while a row is undecided. */
struct ep_gate {
	size_t failures, undecided;
	uint64_t runs_needed;  /* A side, to decide them all. */
	const char *hardest;   /* The row that needs that many. */
	bool is_held_by_drift; /* No number of runs would do, unless they alternate. */
};

/* Names are borrowed from the profiles. */
struct ep_comparison {
	struct ep_diff_options options;
	const struct ep_profile *profiles[EP_SIDES];
	bool of_counts; /* From `stat`: events have a total and no rows. */
	EP_VEC(struct ep_diff_event) events, resources;
	struct ep_notes warnings;
	struct ep_pool names; /* Those that no profile holds. */
	struct ep_gate gate;
};

/* Gives the functions and objects of both profiles the names under which they match, and compares
 * them. Fails if there is nothing to compare. Free the comparison even then. */
int ep_compare(struct ep_comparison *comparison, struct ep_profile profiles[EP_SIDES],
	       struct ep_run_costs costs[EP_SIDES], const struct ep_diff_options *options,
	       const struct ep_filter_options *filter, struct ep_error *err);
void ep_comparison_free(struct ep_comparison *comparison); /* Accepts a zeroed one. */

/* The steps of ep_compare(). The first two return how many events both sides have, or -1. */
int ep_diff_measure_samples(struct ep_comparison *comparison, struct ep_profile profiles[EP_SIDES],
			    struct ep_run_costs costs[EP_SIDES],
			    const struct ep_filter_options *filter);
int ep_diff_measure_counts(struct ep_comparison *comparison, const struct ep_filter_options *filter,
			   struct ep_error *err);
void ep_diff_measure_resources(struct ep_comparison *comparison);
void ep_diff_judge(struct ep_comparison *comparison);
/* alpha is the chance of error that each of its rows has. */
void ep_diff_apply_gate(struct ep_comparison *comparison, double alpha);
void ep_diff_find_causes(struct ep_comparison *comparison);
void ep_diff_warn(struct ep_comparison *comparison);
void ep_diff_warn_of_lone_event(struct ep_comparison *comparison, const char *name,
				enum ep_side side);

/* Whether more runs would tell nothing of note. */
bool ep_diff_is_settled(const struct ep_comparison *comparison);

static inline bool ep_diff_fails(const struct ep_comparison *comparison)
{
	return comparison->gate.failures ||
	       (comparison->options.strict && comparison->gate.undecided);
}

/* Whether the same work gives the same number of these, however fast the machine is. */
bool ep_diff_is_repeatable(const struct ep_evsel *evsel);

static inline const char *ep_side_name(enum ep_side side)
{
	return side == EP_BASE ? "base" : "new";
}

static inline const char *ep_verdict_name(enum ep_verdict verdict)
{
	return verdict == EP_SLOWER ? "slower" : verdict == EP_FASTER ? "faster" : "unclear";
}

static inline bool ep_diff_has_interval(const struct ep_diff_row *row)
{
	return row->interval.low > -1 || isfinite(row->interval.high);
}
