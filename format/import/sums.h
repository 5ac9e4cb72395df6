/* What a file of summed stacks holds. pprof.c and folded.c fill it in, and source.c yields it as
 * samples. */
#pragma once
#include "format/input_format.h"

struct ep_stack_sum {
	uint32_t event, stack, comm, pid, tid;
	uint64_t samples, period;
};

/* Set `context`, and zero the rest. */
struct ep_sums {
	struct ep_format_context context;
	EP_VEC(struct ep_stack_sum) all;
	struct ep_map functions, frames, nodes;
};

/* Each reads a whole file, and returns 0, or -1 with *err filled. pprof's returns 1, and adds
 * nothing, if the bytes are not of its format. */
int ep_import_pprof(struct ep_sums *sums, struct ep_bytes bytes, struct ep_error *err);
int ep_import_folded(struct ep_sums *sums, struct ep_bytes text, struct ep_error *err);
/* Whether the text, which may be only a file's start, begins as folded stacks do. */
bool ep_looks_folded(struct ep_bytes text);

/* Adds an event whose samples have stacks, and returns its index. */
uint32_t ep_sums_add_event(struct ep_sums *sums, const char *name, bool counts_time);
uint32_t ep_sums_add_object(struct ep_sums *sums, struct ep_dso_info info);
/* These give equal entries one number. The name is a string of the catalog. */
uint32_t ep_sums_function(struct ep_sums *sums, uint32_t object, uint32_t name);
uint32_t ep_sums_node(struct ep_sums *sums, uint32_t parent, uint32_t frame);
/* The state that a name such as [truncated] stands for; EP_STACK_COMPLETE for any other. */
enum ep_stack_state ep_state_of_marker(const char *name);
void ep_sums_free(struct ep_sums *sums);
