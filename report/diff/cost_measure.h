/* What diff and trend need of an event's measure. Their costs are in the unit that it names. */
#pragma once
#include "lib/profile/weight.h"

/* Zero is a sampled count. */
struct ep_cost_measure {
	enum ep_unit unit;
	enum ep_precision precision;
	bool repeatable;   /* The same work costs the same, however fast the machine is. */
	char own_unit[32]; /* Of a count, such as Joules; empty for most. */
};

struct ep_cost_measure ep_cost_measure_of(const struct ep_evsel *evsel);
/* Of costs from two files. False if their units differ. */
bool ep_cost_measure_join(struct ep_cost_measure *measure, struct ep_cost_measure other);
/* As in JSON: "ns", "bytes", "count", or its own. */
const char *ep_cost_unit_name(const struct ep_cost_measure *measure);

struct ep_cost_words {
	const char *more, *less;		 /* Verdicts. */
	const char *list_of_more, *list_of_less; /* What opens each. */
	const char *rise, *rose;
};

const struct ep_cost_words *ep_cost_words(const struct ep_cost_measure *measure);
struct ep_shown ep_show_cost(const struct ep_cost_measure *measure, double cost, bool is_share);

static inline double ep_cost_of(const struct ep_evsel *evsel, struct ep_weight weight)
{
	if (!weight.period && ep_measure(evsel).precision == EP_PRECISION_SAMPLED &&
	    ep_measure(evsel).kind == EP_MEASURE_POINT)
		return (double)weight.samples;
	return (double)weight.period * ep_value_scale(evsel);
}

static inline bool ep_cost_is_time(const struct ep_cost_measure *measure)
{
	return measure->unit == EP_UNIT_NANOSECONDS;
}
