/* Puts an interpreter's frames among the native ones of a stack. */
#pragma once
#include "lib/resolve/frames.h"

/* The native part of a stack, innermost first. */
struct ep_native_stack {
	const ep_u32_vec *frames;
	const struct ep_unwound_frame *unwound; /* One for each; NULL if it was not unwound. */
	enum ep_stack_state state;
};

/* Replaces *merged with both. Each call of the evaluation loop becomes the callee of the frames
 * that it runs. Returns the state of the result. */
enum ep_stack_state ep_merge_interp_frames(struct ep_frames *frames,
					   const struct ep_catalog *catalog,
					   struct ep_native_stack native, struct ep_bytes interp,
					   ep_u32_vec *merged);
