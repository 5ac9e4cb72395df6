/* Holds samples whose user callchain the kernel sends later, in a record of its own. Zero is empty.
 */
#pragma once
#include "lib/event/record.h"

/* Past this, all that wait go on without their user part. */
#define EP_MAX_DEFERRED_BYTES (32 * EP_MIB)

struct ep_deferred {
	struct ep_map waiting; /* By tid. */
	size_t waiting_bytes;
	EP_VEC(struct ep_waiting *) released;
	size_t next_released;
};

/* Copies the sample. Earlier ones of the thread with another cookie will get no answer, and go. */
void ep_deferred_hold(struct ep_deferred *deferred, uint32_t tid, uint64_t cookie,
		      const struct ep_record *sample);
/* Releases the thread's samples. They get the chain, which is borrowed, if their cookie matches. */
void ep_deferred_answer(struct ep_deferred *deferred, uint32_t tid, uint64_t cookie,
			struct ep_words chain);
void ep_deferred_release_all(struct ep_deferred *deferred);
/* Yields the samples that may go. Each lasts until the next call. */
bool ep_deferred_next(struct ep_deferred *deferred, struct ep_record *sample,
		      struct ep_words *chain);
void ep_deferred_free(struct ep_deferred *deferred);
