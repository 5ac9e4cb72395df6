/* One side's costs, summed over its runs as each file is loaded, so that no run is kept. Which
 * names two builds share is known only at the end, so each function is summed under both that it
 * may get.
 */
#pragma once
#include "lib/profile/profile.h"
#include "report/diff/match.h"
#include "report/diff/sums.h"

struct ep_function_sums {
	struct ep_cost_sums sums;
	double self;
};

struct ep_event_sums {
	size_t runs;
	uint64_t samples;
	struct ep_cost_sums total;
	EP_VEC(struct ep_function_sums) functions; /* By ep_run_costs_key(). */
};

/* Set the first three, and zero the rest. */
struct ep_run_costs {
	bool children, normalize, inlines;
	struct ep_pool event_keys, function_keys;
	EP_VEC(struct ep_event_sums) events;
};

/* The sort keys to load with. */
#define EP_RUN_COSTS_SORT "run,dso,symbol"

/* For ep_profile_options.each_file. Leaves the stacks of the runs that are compared, summed. */
void ep_run_costs_add(void *costs, struct ep_profile *file);
/* The numbers of a profile's events in costs->events. */
ep_u32_vec ep_run_costs_events(struct ep_run_costs *costs, const struct ep_profile *profile);
/* A function's number in an event's sums. Its object must not have been renamed yet. */
uint32_t ep_run_costs_key(struct ep_run_costs *costs, const struct ep_catalog *catalog,
			  uint32_t function, enum ep_name_detail detail);
void ep_run_costs_free(struct ep_run_costs *costs);

/* Whether the file's run passes the filters, and was recorded to its end or is all that there is.
 */
static inline bool ep_diff_uses_run(const struct ep_recording *recording, size_t run)
{
	if (recording->runs.items[run].filtered_out)
		return false;
	return run == 0 || recording->runs.items[run].ended ||
	       (recording->state == EP_FILE_COMPLETE &&
		recording->source_state == EP_FILE_COMPLETE);
}
