/* Two sets of runs, compared event by event and function by function. */
#pragma once
#include <math.h>

#include "format/inputs.h"
#include "lib/profile/profile.h"
#include "report/diff/cost_measure.h"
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
	bool children;	     /* A function's cost includes what it called. */
	bool normalize;	     /* Costs are shares of their run. */
	bool inlines;	     /* Inlined calls are functions. */
	bool resources;	     /* Also compare the runs' times and memory. */
	bool sequential;     /* The runs alternated, and are looked at again as more come. */
	bool strict;	     /* An undecided gate fails. */
	bool ignore_failure; /* A run counts whatever its exit status. */
	double confidence;   /* That all the intervals hold at once. */
	double min_share;    /* Smaller functions are minor: they cannot fail the gate. */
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
	const char *call;	       /* What it blocked in; NULL unless it is a row of waits. */
	struct ep_run_cost cost[EP_SIDES];
	double self[EP_SIDES]; /* Its own code's mean cost, whichever is compared. */

	double share;		  /* Of its side's total, on the side where that is more; 0 to 1. */
	double change;		  /* 0.25 is 25% slower. Infinite if only the new side has it. */
	struct ep_range interval; /* Of the change. */
	enum ep_verdict verdict;
	bool minor, fails_gate;
	bool is_scant; /* A function with too few samples to be told from nothing, on both sides. */
	struct ep_diff_cause cause;
};

/* How far a function's cost may rise, and fall, by the choice of the peak's moment. */
struct ep_peak_doubt {
	double rise, fall;
};

struct ep_diff_event {
	const char *name;
	struct ep_cost_measure measure;
	bool is_resource; /* It is of whole runs, and in no profile. */
	uint32_t in_profile[EP_SIDES];
	uint64_t samples[EP_SIDES];
	double whole[EP_SIDES]; /* What shares are of: a run's cost, with falls counted as rises. */
	bool has_calls;		/* Its rows are waits. */
	struct ep_diff_row total; /* Never a share. */
	EP_VEC(struct ep_diff_row)
	rows;	      /* Slower, then faster, then unclear; most telling first. */
	double drift; /* The change that may be the machine's doing. */
	struct ep_peak_doubt doubt;
};

/* Why a row is undecided, from what matters least. */
enum ep_doubt {
	EP_DOUBT_SCANT,
	EP_DOUBT_NOISY,
	EP_DOUBT_SUSPECT, /* It seems to be past the threshold. */
};

/* With an obstacle it judges no row, and does not pass. Otherwise it has failed if a row has, and
 * is inconclusive while a row is undecided. */
struct ep_gate {
	struct ep_notes obstacles;	    /* See conditions.h. */
	double lost[EP_SIDES];		    /* The share of the samples. */
	size_t judged, failures, undecided; /* Rows. */
	struct ep_gate_advice {
		enum ep_doubt doubt;
		uint64_t runs; /* A side, to decide the row. */
		const char *row;
		const struct ep_cost_measure *measure;
	} advice;	       /* About the undecided row that matters most. */
	bool is_held_by_drift; /* No number of runs would do, unless they alternate. */
};

/* Names are borrowed from the profiles. */
struct ep_comparison {
	struct ep_diff_options options;
	const struct ep_profile *profiles[EP_SIDES];
	bool of_counts;	    /* From `stat`: events have a total and no rows. */
	bool ended_unalike; /* Some of the runs failed, and not all in one way: there are no
			       verdicts. */
	EP_VEC(struct ep_diff_event) events, resources;
	struct ep_notes warnings;
	struct ep_pool names; /* Those that no profile holds. */
	struct ep_gate gate;
};

void ep_comparison_free(struct ep_comparison *comparison); /* Accepts a zeroed one. */

/* Warns that an event or a resource is not compared, which is an obstacle to the gate. */
void ep_diff_leave_out(struct ep_comparison *comparison, const char *format, ...) EP_PRINTF(2);

static inline bool ep_diff_cannot_judge(const struct ep_comparison *comparison)
{
	return comparison->options.fail_above >= 0 && comparison->gate.obstacles.lines.count;
}

static inline bool ep_diff_fails(const struct ep_comparison *comparison)
{
	return comparison->gate.failures || ep_diff_cannot_judge(comparison) ||
	       (comparison->options.strict && comparison->gate.undecided);
}

static inline bool ep_diff_event_has_lone_runs(const struct ep_diff_event *event)
{
	return event->total.cost[EP_BASE].runs == 1 && event->total.cost[EP_NEW].runs == 1;
}

/* Whether its intervals are single values. */
static inline bool ep_diff_is_exact(const struct ep_diff_event *event)
{
	return event->measure.precision == EP_PRECISION_EXACT && event->measure.repeatable &&
	       ep_diff_event_has_lone_runs(event);
}

/* One run a side shows nothing of the machine's noise, so this much of a change is put down to it.
 */
static inline double ep_diff_unseen_noise(const struct ep_diff_options *options,
					  const struct ep_diff_event *event)
{
	if (!ep_diff_event_has_lone_runs(event) || event->measure.repeatable)
		return 0;
	return options->drift >= 0 ? options->drift / 100 : EP_LONE_RUN_NOISE;
}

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
