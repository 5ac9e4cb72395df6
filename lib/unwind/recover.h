/* Of a blocked thread, /proc gives only the program counter and the stack pointer. This finds the
 * frame pointer or the link register that a rule needs, from the code and the stack. */
#pragma once
#include "lib/unwind/frame.h"
#include "lib/unwind/rules.h"

/* Remembers what it has read from code. Zero is empty. */
struct ep_recovery {
	struct ep_pool questions;
	struct ep_map answers; /* By the number of the question. */
	struct ep_pool lists;  /* Answers that are lists of addresses. */
};

struct ep_recovery_input {
	struct ep_rules *rules;
	const struct ep_unwind_input *sample;
	const struct ep_step_context *context;
	struct ep_code_place place; /* The frame's code, */
	const struct ep_rule *rule; /* and its rule, which is not in `rules`. */
};

/* Sets the register that the rule lacks. EP_UNUSABLE unless the evidence leaves one value. */
enum ep_outcome ep_recover(struct ep_recovery *recovery, const struct ep_recovery_input *input,
			   struct ep_frame_state *frame);
void ep_recovery_free(struct ep_recovery *recovery); /* Leaves it empty and usable. */
