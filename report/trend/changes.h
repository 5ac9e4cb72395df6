/* Finds where a series of costs changed. docs/statistics.md gives the reasoning. */
#pragma once
#include <math.h>

#include "report/diff/statistics.h"

struct ep_observation {
	double cost;	 /* The mean of a point's runs. */
	double within;	 /* The variance of its logarithm, from those runs; 0 with one. */
	double sampling; /* The same, from sampling alone. */
	double unseen;	 /* And where no other points show how the length of a run varies. */
	uint32_t runs;
	bool follows_other_setup; /* Another host or sampler. */
	/* Set by the search: */
	bool is_outlier;
	double level; /* Its cost without noise. */
};

enum ep_change_kind {
	EP_CHANGE_STEP,
	EP_CHANGE_GRADUAL,
	EP_CHANGE_OF_SETUP,
};

/* From the points first to at - 1, to the points at to end - 1. A gradual one is from first to end
 * - 1. */
struct ep_change {
	enum ep_change_kind kind;
	size_t first, at, end;
	double before, after;
	struct ep_range interval; /* Of after / before - 1. */
};

typedef EP_VEC(struct ep_change) ep_changes;

struct ep_change_search {
	struct ep_observation *points;
	size_t count;
	double step;	   /* The cost of one sample. */
	double alpha;	   /* The chance of finding any change where there is none. */
	double lone_noise; /* The share of a cost that may be noise, where no noise can be seen. */
	double stray;	   /* The cost that a point may then lack by chance. */
	/* Optional. The factors by which to stretch the two ends of a change's interval. */
	struct ep_range (*widening)(const void *context, const struct ep_change *change);
	const void *context;
	double least_change; /* No interval leaves out zero for a smaller one. */
};

/* Appends the changes in order. With two points or more, *newest compares the last with those since
 * the change before it, whether or not they differ. */
void ep_find_changes(const struct ep_change_search *search, ep_changes *changes,
		     struct ep_change *newest);

/* 0.25 is 25% more. Infinite for a cost that is new. */
static inline double ep_change_size(const struct ep_change *change)
{
	return change->before > 0 ? change->after / change->before - 1 : INFINITY;
}

static inline bool ep_change_is_clear(const struct ep_change *change)
{
	return change->interval.low > 0 || change->interval.high < 0;
}
