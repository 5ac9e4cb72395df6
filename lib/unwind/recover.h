/* Of a blocked thread, /proc gives only the program counter and the stack pointer. This finds the
 * frame pointer or the link register that a rule needs, from the code and the stack. */
#pragma once
#include "lib/unwind/call_site.h"
#include "lib/unwind/frame.h"
#include "lib/unwind/rules.h"

/* Remembers what it has read from code. Zero is empty. */
struct ep_recovery {
	struct ep_pool questions;
	struct ep_map answers; /* By the number of the question. */
	struct ep_pool lists;  /* Answers that are lists of addresses. */
	/* Set where the caller that was found has several calls that fit: the start of its
	 * function. */
	uint64_t vague_caller;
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
/* Finds the code at an address that may be signed, and strips it. Returns as ep_code_finder. */
uint32_t *ep_find_caller(const struct ep_recovery_input *input, uint64_t *pc, bool is_return,
			 struct ep_code_place *place);
/* ep_call_match(), remembered. */
enum ep_call_match ep_recovery_match_call(struct ep_recovery *recovery, const struct ep_arch *arch,
					  const struct ep_code_place *call,
					  const struct ep_code_place *callee);
/* Finds the caller of a Go function that left its stack: it is what the call before `pc` entered,
 * or else the function whose closure is the callee. Returns the last byte of its call, as an
 * address in the frame's object; its own first byte if it has several such calls; or 0. */
uint64_t ep_recover_call(struct ep_recovery *recovery, const struct ep_recovery_input *input,
			 const struct ep_code_place *callee, uint64_t pc);
void ep_recovery_free(struct ep_recovery *recovery); /* Leaves it empty and usable. */
