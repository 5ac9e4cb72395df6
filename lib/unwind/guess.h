/* Checks a rule that comes from no table against the stack itself. */
#pragma once
#include "lib/unwind/recover.h"

/* What has been seen of each JIT compiler's frames. Zero is empty. */
struct ep_conventions {
	struct ep_map seen; /* By object, and by region of its code. */
};

enum ep_verdict {
	EP_KEEP_RULE,
	EP_OWN_RECORD, /* The frame pointer is this frame's own, and so always is at this address.
			*/
	EP_FOLLOW_RECORD, /* The rule is wrong, and the frame pointer leads to the caller. */
	EP_SKIPS_CALLER,  /* The frame pointer leads on, but perhaps past the caller. */
	EP_NO_FRAME,	  /* The caller is where it is on entry to a function. */
};

/* For a rule that is inferred or assumed. `follows_record` says that the frame's stack pointer
 * comes from its callee's frame record, and so may be too low. */
enum ep_verdict ep_check_guess(struct ep_conventions *conventions, struct ep_recovery *recovery,
			       const struct ep_recovery_input *input,
			       const struct ep_frame_state *frame, bool follows_record);
