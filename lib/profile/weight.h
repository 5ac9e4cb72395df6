/* What a sample weighs: its period, in every view and export. */
#pragma once
#include "lib/event/evlist.h"

struct ep_weight {
	uint64_t samples, period;
};

/* The order is that of --weight's choices. */
enum ep_weighing {
	EP_WEIGH_AS_USUAL,
	EP_WEIGH_SAMPLES,
	EP_WEIGH_PERIOD,
};

#define EP_WEIGHINGS "auto|samples|period"

static inline void ep_weight_add(struct ep_weight *sum, struct ep_weight more)
{
	sum->samples += more.samples;
	sum->period = ep_add_saturating(sum->period, more.period);
}

/* As a percentage of the event's period; of its samples if they have no period. */
static inline double ep_weight_percent(struct ep_weight part, struct ep_weight whole)
{
	return whole.period ? ep_percent(part.period, whole.period)
			    : ep_percent(part.samples, whole.samples);
}

static inline int ep_heavier_first(struct ep_weight a, struct ep_weight b)
{
	return a.period != b.period ? EP_COMPARE(b.period, a.period)
				    : EP_COMPARE(b.samples, a.samples);
}

/* For a format with room for one number: whether that is the period. Where all samples weigh about
 * the same, their count says as much and is what other tools expect. */
static inline bool ep_shows_period(const struct ep_evsel *evsel, enum ep_weighing weighing)
{
	if (weighing != EP_WEIGH_AS_USUAL)
		return weighing == EP_WEIGH_PERIOD;
	return evsel->flags & (EP_EVSEL_OFF_CPU | EP_EVSEL_WAKERS) ||
	       (!ep_evsel_counts_time(evsel) && (evsel->attr.freq || !evsel->attr.sample_period));
}
