/* Waits on their way from a reader: each gets its waker, and is cut to the times that were chosen.
 */
#pragma once
#include "lib/event/sample.h"
#include "lib/profile/recording.h"

/* Zero keeps waits whole. */
struct ep_wait_cutter {
	const ep_windows *windows; /* Borrowed; NULL or empty for all. */
	struct ep_sample rest, piece;
	bool has_rest;
	struct ep_map waker_numbers; /* 1 + the index, by the thread that was woken. */
	EP_VEC(struct ep_waker) wakers;
};

/* Takes any sample. Returns it, or what stands for it until the next call. */
const struct ep_sample *ep_wait_cutter_take(struct ep_wait_cutter *cutter,
					    const struct ep_sample *sample);
/* The next piece of that sample, if it lay in several ranges; else NULL. */
const struct ep_sample *ep_wait_cutter_next(struct ep_wait_cutter *cutter);
void ep_wait_cutter_free(struct ep_wait_cutter *cutter);
