/* Builds a recording and its catalog from another tool's file. Equal entries get one number and
 * equal stacks one sum, so memory follows what is distinct. */
#pragma once
#include "format/input_format.h"

#define EP_NO_THREAD UINT32_MAX

/* What tells one sum from another. */
struct ep_sum_key {
	uint32_t event, stack, comm, pid, tid;
	uint32_t labels; /* Their text, in the builder's pool. */
};

struct ep_stack_sum {
	struct ep_sum_key key;
	int64_t samples, period;
};

/* Set `context`, and zero the rest. */
struct ep_builder {
	struct ep_format_context context;
	EP_VEC(struct ep_stack_sum) sums;
	struct ep_pool labels;

	struct ep_pool keys; /* Of objects, functions, locations and frames. */
	ep_u32_vec by_key;
	struct ep_pool sum_keys;
	ep_u32_vec node_slots; /* A hash table of node numbers. */
};

/* Adds an event whose samples have stacks. */
struct ep_evsel *ep_builder_add_event(struct ep_builder *builder, const char *name,
				      struct ep_measure measure);

/* Each returns an entry's number in the catalog. */
uint32_t ep_builder_string(struct ep_builder *builder, const char *text);
/* Its kind follows from its path, unless info has one. Without a path it is the unknown object. */
uint32_t ep_builder_object(struct ep_builder *builder, struct ep_dso_info info);
uint32_t ep_builder_function(struct ep_builder *builder, struct ep_function function);
uint32_t ep_builder_location(struct ep_builder *builder, struct ep_location location);
uint32_t ep_builder_frame(struct ep_builder *builder, struct ep_frame frame);
uint32_t ep_builder_node(struct ep_builder *builder, uint32_t parent, uint32_t frame);
/* The stack of a sample for which the file has no frame at all. */
uint32_t ep_builder_no_stack(struct ep_builder *builder);
/* Puts frames, which are innermost first, under the root of a state. */
uint32_t ep_builder_stack(struct ep_builder *builder, enum ep_stack_state state,
			  const ep_u32_vec *frames);

void ep_builder_add_sum(struct ep_builder *builder, struct ep_stack_sum sum);
/* Fails once the entries are more than a file of its size has any use for. */
int ep_builder_check_size(const struct ep_builder *builder, struct ep_error *err);
/* Frees what only adding needs. */
void ep_builder_finish(struct ep_builder *builder);
void ep_builder_free(struct ep_builder *builder);

/* The state that a name such as [truncated] stands for; EP_STACK_COMPLETE for any other. */
enum ep_stack_state ep_state_of_marker(const char *name);
