/* Text with gaps for what is cheap only in bulk: frames, whose source lines are looked up together,
 * and the wording of tracepoints. */
#pragma once
#include <stdio.h>

#include "lib/event/trace_text.h"
#include "report/script/frame_text.h"

struct ep_gap {
	size_t position; /* In the text. */
	enum ep_gap_kind {
		EP_GAP_FRAME,
		EP_GAP_STACK,
		EP_GAP_TRACE,
	} kind;
	uint32_t number; /* Of the frame, the node or the hit. */
	uint32_t style;	 /* See frame_text.h. A stack's may have EP_DRAFT_STACK_END too. */
};

/* Ends a stack that is not whole with a frame that says so. */
#define EP_DRAFT_STACK_END EP_FRAME_STYLES

/* Set max_stack and what `frames` needs, and zero the rest. */
struct ep_draft {
	ep_buffer text;
	EP_VEC(struct ep_gap) gaps;
	uint64_t max_stack;
	struct ep_frame_texts frames;
	struct ep_trace_batch traces;
	ep_buffer filled;
};

static inline void ep_draft_gap(struct ep_draft *draft, enum ep_gap_kind kind, uint32_t number,
				uint32_t style)
{
	ep_vec_push(&draft->gaps, { draft->text.count, kind, number, style });
}

void ep_draft_trace(struct ep_draft *draft, const struct ep_tracepoint *tracepoint,
		    struct ep_bytes raw);
/* Writes the text with its gaps filled, and empties the draft. */
void ep_draft_write(struct ep_draft *draft, FILE *out, struct ep_notes *notes);
void ep_draft_free(struct ep_draft *draft);
