/* When records are resolved and when the file is flushed. The program pushes our tables out of the
 * caches, so samples gather and are resolved many at a time. Times are by ep_now_ns(). */
#pragma once
#include "lib/base/clock.h"
#include "record/source/batch.h"

/* A kill loses what came since the last flush. Each flush ends a block, though, and small blocks
 * compress badly. */
#define EP_FLUSH_NS (700 * EP_NS_PER_MS)
#define EP_URGENT_FLUSH_NS (50 * EP_NS_PER_MS)
/* Samples gather until they reach one of these. */
#define EP_GATHER_NS (EP_FLUSH_NS / 4)
#define EP_GATHER_BYTES (4 * EP_MIB)
/* A queue that is further behind than this counts as full. It is well above EP_GATHER_NS. */
#define EP_LONGEST_BACKLOG_NS (400 * EP_NS_PER_MS)

/* Zero is the start of a recording. */
struct ep_batching {
	bool no_buffering;
	bool has_seen_losses; /* From then on nothing gathers: mappings must be checked soon. */
	uint64_t flush_at_ns; /* 0 if nothing waits for a flush. */
	uint64_t resolve_at_ns;
};

/* Whether a batch may stay in the queue until the store's deadline. `queued` includes it. */
bool ep_batching_may_queue(const struct ep_batch *batch, size_t queued, size_t backlog_limit);

/* The store has taken records in. `room` is the bytes left before a limit on the file's size. */
void ep_batching_took(struct ep_batching *batching, uint64_t room, uint64_t now);
/* After each batch: whether to resolve what has gathered, which is `held` bytes. */
bool ep_batching_should_resolve(struct ep_batching *batching, const struct ep_batch *batch,
				size_t held, uint64_t now);
bool ep_batching_should_flush(const struct ep_batching *batching, uint64_t now);
void ep_batching_flushed(struct ep_batching *batching);
/* When the store needs a batch, even an empty one. 0 if it can wait for ever. */
uint64_t ep_batching_deadline(const struct ep_batching *batching);
