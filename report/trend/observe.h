/* Turns a function's runs into one observation for each point. */
#pragma once
#include "report/trend/points.h"

/* One event's runs, by point. */
struct ep_observer {
	const struct ep_history_event *event;
	const struct ep_trend *trend;
	ep_u32_vec points; /* Those that recorded the event. */
	ep_u32_vec starts; /* Point p has the runs from starts[p] up to starts[p + 1]. */
	ep_u32_vec places; /* Of each of the history's runs among those. */
	struct ep_run_value *totals, *values;
};

void ep_observer_init(struct ep_observer *observer, const struct ep_trend *trend,
		      const struct ep_history_event *event);
void ep_observer_free(struct ep_observer *observer);

/* Whether it has this share, from 0 to 1, of the newest point or of any few points in a row. */
bool ep_observer_reaches(struct ep_observer *observer, const struct ep_series *series,
			 double share);
/* A row without changes. The caller frees its costs. */
struct ep_trend_row ep_observe(struct ep_observer *observer, const struct ep_series *series);
