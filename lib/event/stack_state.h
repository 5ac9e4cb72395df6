/* How far a sample's stack is known. */
#pragma once

#define EP_MAX_STACK_DEPTH 8192

/* Stored in files: never renumber. */
enum ep_stack_state {
	EP_STACK_COMPLETE,
	EP_STACK_TRUNCATED, /* The dump ran out, or the kernel's limit on depth was reached. */
	EP_STACK_BROKEN,    /* There was no usable rule, or a caller may be missing. */
	EP_STACK_ABSENT,    /* No callers were recorded. */
	EP_STACK_DAMAGED,   /* The callers' definitions were in a damaged block. */
	EP_STACK_STATES,
};
