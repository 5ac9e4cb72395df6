/* Loads the two sides of a comparison. */
#pragma once
#include "report/diff/comparison.h"
#include "report/diff/run_costs.h"

/* Set the first two, and zero the rest. */
struct ep_sides {
	ep_string_vec paths[EP_SIDES];
	bool share_one_file; /* Both name it, and they are its events `before` and `after`. */
	struct ep_function_keys keys;
	struct ep_run_costs costs[EP_SIDES];
	struct ep_profile profiles[EP_SIDES];
};

/* `inputs` has no paths of its own. */
int ep_sides_load(struct ep_sides *sides, struct ep_inputs *inputs,
		  const struct ep_diff_options *options, struct ep_error *err);
void ep_sides_free(struct ep_sides *sides);
