/* The step from a frame to its caller. */
#pragma once
#include "lib/unwind/frame.h"

enum ep_outcome ep_frame_cfa(const struct ep_step_context *context, const struct ep_rule *rule,
			     const struct ep_frame_state *frame, uint64_t *cfa);
/* Turns the frame into its caller. On failure it is left as it was. */
enum ep_outcome ep_frame_step(const struct ep_step_context *context, const struct ep_rule *rule,
			      struct ep_frame_state *frame);
