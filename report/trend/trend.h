/* A history's runs grouped into points, and the changes from point to point. */
#pragma once
#include "report/trend/points.h"

/* Free the trend even if this fails. */
int ep_trend_find(struct ep_trend *trend, const struct ep_history *history,
		  const struct ep_trend_options *options, struct ep_error *err);
void ep_trend_free(struct ep_trend *trend);

static inline bool ep_trend_fails(const struct ep_trend *trend)
{
	return trend->failures || trend->obstacles.lines.count ||
	       (trend->options.strict && trend->undecided);
}

static inline const char *ep_trend_label(const struct ep_trend *trend,
					 const struct ep_trend_event *event, size_t point)
{
	return trend->points.items[event->points.items[point]].label;
}
