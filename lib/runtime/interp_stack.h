/* The frames of an interpreted language, as a sample carries them from the tracer to the resolver:
 * a header, then each frame, innermost first. */
#pragma once
#include "lib/base/buffer.h"
#include "lib/base/cursor.h"
#include "lib/event/stack_state.h"

struct ep_interp_header {
	uint8_t runtime; /* Its index in ep_runtimes. */
	uint8_t state;	 /* enum ep_stack_state: whether the outer frames are all there. */
	uint32_t count;
};

enum ep_interp_role {
	EP_INTERP_CALLED, /* By the next frame, in the same call of the evaluation loop. */
	EP_INTERP_ENTRY,  /* The first that its call of the loop ran. */
	EP_INTERP_REASON, /* No function: it says why the thread waits, and ends the whole stack. */
};

struct ep_interp_frame {
	enum ep_interp_role role;
	/* For an entry: an address inside the loop's native frame; 0 if unknown. */
	uint64_t stack_address;
	uint32_t first_line, line; /* 0 if unknown. */
	const char *name, *file;   /* A frame that did not check out has neither. */
	struct ep_bytes key;	   /* Set by taking it: equal for equal names and lines. */
};

/* Zero is empty. */
struct ep_interp_stack {
	ep_buffer bytes;
	struct ep_interp_header header;
	size_t last; /* Where the last frame starts. */
};

void ep_interp_stack_begin(struct ep_interp_stack *stack, uint8_t runtime);
void ep_interp_stack_add(struct ep_interp_stack *stack, const struct ep_interp_frame *frame);
/* Makes the last frame an entry, if it was called. */
void ep_interp_stack_mark_entry(struct ep_interp_stack *stack, uint64_t stack_address);
/* Empty if it has no frames. */
struct ep_bytes ep_interp_stack_end(struct ep_interp_stack *stack);

struct ep_interp_header ep_interp_take_header(struct ep_cursor *c);
struct ep_interp_frame ep_interp_take_frame(struct ep_cursor *c);
