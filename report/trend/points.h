/* What a trend consists of: points, and for each event the rows with their changes. */
#pragma once
#include "report/trend/changes.h"
#include "report/trend/history.h"

/* Percentages, as typed. */
struct ep_trend_options {
	const char *by; /* The key of the label that names a point; NULL to choose. */
	bool normalize, strict;
	double confidence, min_share;
	double drift;	   /* Negative: estimate. */
	double fail_above; /* Negative: there is no gate. */
};

struct ep_point {
	char *label;
	uint32_t runs;
	const struct ep_history_run *first; /* The earliest. */
	bool follows_other_host;
};

struct ep_trend_row {
	const char *object, *function; /* NULL in the total. */
	struct ep_observation *costs;  /* By the event's point. */
	double step;
	ep_changes changes;
	bool fails_gate;
	const char *call; /* What it blocked in; NULL unless it is a row of waits. */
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
	ep_u32_vec point_of_run;
	EP_VEC(struct ep_trend_event) events;
	size_t failures, undecided; /* Of the gate. */
};

/* Fills in `by`, `points` and `point_of_run`. */
int ep_trend_group(struct ep_trend *trend, const struct ep_history *history, struct ep_error *err);
