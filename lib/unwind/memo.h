/* A thread's outer frames seldom change between two samples. A memo holds those of its last stack,
 * with the words that led from each to its caller: where these are the same again, so are the
 * callers. */
#pragma once
#include "lib/base/vec.h"
#include "lib/unwind/frame.h"

struct ep_memo_frame {
	uint64_t pc, sp, fp;
	uint64_t address;	   /* The pc without a signature. */
	uint64_t pc_slot, fp_slot; /* Where its caller's are saved; 0 if they are not. */
};

/* Zero is empty. Clear it when the mappings change. */
struct ep_unwind_memo {
	EP_VEC(struct ep_memo_frame) frames; /* Outermost first. */
	size_t reused;			     /* How many of them the last stack took over. */
};

/* Drops the frames whose callers differ in this dump. */
void ep_memo_check(struct ep_unwind_memo *memo, const struct ep_stack_dump *dump);
/* Whether the frame is the memo's innermost, once those that lie below it have been dropped. */
bool ep_memo_meets(struct ep_unwind_memo *memo, const struct ep_arch *arch,
		   const struct ep_frame_state *frame);
/* False if the frame's caller depends on more than a memo holds. */
bool ep_memo_describe(const struct ep_arch *arch, const struct ep_rule *rule,
		      const struct ep_frame_state *frame, struct ep_memo_frame *described);
