/* What a trend consists of: points, and for each event the rows with their changes. */
#pragma once
#include "report/trend/changes.h"
#include "report/trend/history.h"

#define EP_NO_POINT UINT32_MAX

/* Percentages, as typed. */
struct ep_trend_options {
	const char *by; /* The key of the label that names a point; NULL to choose. */
	bool normalize, strict, ignore_failure;
	double confidence, min_share;
	double drift;	   /* Negative: estimate. */
	double fail_above; /* Negative: there is no gate. */
};

struct ep_point {
	char *label;
	const struct ep_history_run *first; /* The earliest. */
	struct ep_conditions conditions;
	bool follows_other_host, follows_other_sampler;
};

struct ep_trend_row {
	const char *object, *function; /* NULL in the total. */
	struct ep_observation *costs;  /* By the event's point. */
	double step;
	ep_changes changes;
	bool fails_gate;
	const char *call;	 /* What it blocked in; NULL unless it is a row of waits. */
	struct ep_change newest; /* The last point against those before it, even if they agree. */
};

struct ep_trend_event {
	const char *name;
	struct ep_cost_measure measure;
	ep_u32_vec points; /* Those that recorded it. The rows' costs and changes count in these. */
	/* The total; then those with changes, the latest first; then the others, by cost. */
	EP_VEC(struct ep_trend_row) rows;
	size_t minor_rows; /* Left out. */
};

/* It borrows names from the history. */
struct ep_trend {
	struct ep_trend_options options;
	char *by; /* NULL if each recording is a point. */
	EP_VEC(struct ep_point) points;
	ep_u32_vec point_of_run;     /* EP_NO_POINT for a run that is left out. */
	const struct ep_pool *names; /* The history's. */
	bool knows_spread; /* Among hosts of one kind, so that their names do not matter. */
	EP_VEC(struct ep_trend_event) events;
	/* Of the gate. With an obstacle it judges no row; see conditions.h. */
	struct ep_notes obstacles;
	size_t failures, undecided;
};

static inline bool ep_trend_has_newest(const struct ep_trend *trend,
				       const struct ep_trend_event *event)
{
	return *ep_vec_last(&event->points) + 1 == trend->points.count;
}

/* The last part of a setup that bears on the event's costs. */
static inline enum ep_setup_part ep_trend_setup_of(const struct ep_trend *trend,
						   const struct ep_cost_measure *measure)
{
	return ep_setup_that_matters(!measure->repeatable && !trend->options.normalize,
				     trend->knows_spread);
}

/* The part in which two points differ for an event, or EP_SETUP_PARTS. */
static inline enum ep_setup_part ep_trend_points_differ(const struct ep_trend *trend,
							const struct ep_cost_measure *measure,
							size_t a, size_t b)
{
	return ep_conditions_differ(&trend->points.items[a].conditions,
				    &trend->points.items[b].conditions,
				    ep_trend_setup_of(trend, measure));
}

/* Fills in all that comes before `events`. */
int ep_trend_group(struct ep_trend *trend, const struct ep_history *history, struct ep_error *err);
void ep_trend_event_free(struct ep_trend_event *event);
