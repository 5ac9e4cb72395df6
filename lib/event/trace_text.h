/* Tracepoint hits in their event's own wording, as tracefs and perf show them.
 *
 * That wording is a small C program, which libtraceevent interprets and trusts: a format from a
 * file can make it divide by zero, read anywhere or never end. So it runs in a child process, one
 * for a whole batch of hits. Where it fails or is absent, a hit is shown as its fields. */
#pragma once
#include "lib/base/error.h"
#include "lib/base/map.h"
#include "lib/event/tracepoint.h"

struct ep_trace_hit {
	const struct ep_tracepoint *tracepoint;
	struct ep_bytes raw;
	size_t text_start, text_end; /* In the batch's text, once it is worded. */
};

/* Zero is empty. */
struct ep_trace_batch {
	EP_VEC(struct ep_trace_hit) hits;
	ep_buffer text; /* Safe. */
	struct ep_arena raw;
	struct ep_map failed; /* The tracepoints that libtraceevent failed on. */
	unsigned failures;
};

/* Copies the data, and borrows the tracepoint until the batch is freed. */
void ep_trace_batch_add(struct ep_trace_batch *batch, const struct ep_tracepoint *tracepoint,
			struct ep_bytes raw);
/* Gives each hit its text. It costs a fork, so gather thousands first. */
void ep_trace_batch_format(struct ep_trace_batch *batch, struct ep_notes *notes);
void ep_trace_batch_clear(struct ep_trace_batch *batch); /* For the next hits. */
void ep_trace_batch_free(struct ep_trace_batch *batch);
