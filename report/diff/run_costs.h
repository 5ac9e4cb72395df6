/* One side's costs, summed over its runs as each file is loaded, so that no run is kept. How much
 * of a function's identity both sides know is clear only at the end, so each function is summed
 * under its key of each detail. */
#pragma once
#include "report/diff/cost_measure.h"
#include "report/diff/function_costs.h"
#include "report/diff/sums.h"

struct ep_function_sums {
	struct ep_cost_sums sums;
	double self;
};

struct ep_event_sums {
	struct ep_cost_measure measure;
	bool units_differ; /* From file to file. */
	size_t runs;
	uint64_t samples;
	double magnitude; /* The sum of all costs, with falls counted as rises. */
	struct ep_cost_sums total;
	EP_VEC(struct ep_function_sums) functions[EP_KEY_DETAILS]; /* By key. */
};

/* Set all that comes before `event_keys`, and zero the rest. */
struct ep_run_costs {
	struct ep_function_keys *keys; /* Both sides share them. */
	bool normalize, ignore_failure;
	struct ep_pool event_keys;
	EP_VEC(struct ep_event_sums) events;
};

/* For ep_profile_options.each_file. Leaves the stacks of the runs that are compared, summed. */
void ep_run_costs_add(void *costs, struct ep_profile *file);
/* The numbers of a profile's events in costs->events. */
ep_u32_vec ep_run_costs_events(struct ep_run_costs *costs, const struct ep_profile *profile);
void ep_run_costs_free(struct ep_run_costs *costs);
