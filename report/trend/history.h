/* What each function cost in each run of many recordings. Only one file is in memory at a time. */
#pragma once
#include "format/load.h"
#include "report/diff/conditions.h"
#include "report/diff/cost_measure.h"
#include "report/diff/function_costs.h"

struct ep_run_value {
	uint32_t run;
	float samples;
	double cost;
};

/* A function, or an event's total. A run in which it has no value cost nothing. */
struct ep_series {
	const char *object, *function;	    /* NULL in a total. */
	EP_VEC(struct ep_run_value) values; /* By run. */
	const char *call;		    /* What it blocked in; NULL unless it is of waits. */
};

struct ep_history_event {
	const char *name;
	struct ep_cost_measure measure;
	const char *fault;	/* Why it cannot be followed, or NULL. */
	struct ep_series total; /* It has a value for each run that recorded the event. */
	EP_VEC(struct ep_series)
	functions; /* By key, until all files are read and they get names. */
};

struct ep_history_run {
	const char *path;
	size_t number_in_file; /* Of the recording that it began as; 0 unless the file was merged.
				*/
	ep_string_vec labels;
	uint64_t started_ns;
	struct ep_run_conditions conditions; /* Its strings are among the history's names. */
};

/* Set the first two, and zero the rest. */
struct ep_history {
	bool children, inlines;
	EP_VEC(struct ep_history_run) runs;
	EP_VEC(struct ep_history_event) events;
	struct ep_pool names, event_names;
	struct ep_function_keys keys;
	bool is_partial; /* A file was truncated or damaged. */
};

/* Borrows the inputs' paths. */
int ep_history_load(struct ep_history *history, struct ep_inputs *inputs, struct ep_error *err);
void ep_history_free(struct ep_history *history);
