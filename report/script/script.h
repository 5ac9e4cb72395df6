/* Prints a recording's samples in time order, in the layout of `perf script`. */
#pragma once
#include "report/cli/inputs.h"
#include "report/cli/printout.h"
#include "report/script/fields.h"

/* Zero is the default. */
struct ep_script_options {
	struct ep_field_choice fields;
	bool hide_stacks, hide_inlined, full_paths;
	uint64_t max_stack;
	bool nanoseconds, relative_time, delta_time;
	bool header;
	bool task_records, mmap_records, switch_records, lost_records;
	bool namespace_records, cgroup_records, bpf_records;
};

/* Lists the first input to the open output, and commits that. Returns
 * ep_inputs_conclude()'s status, or -1 with *err filled. */
int ep_script_print(struct ep_inputs *inputs, const struct ep_script_options *options,
		    struct ep_printout *out, struct ep_error *err);
