/* Carries records from the thread that drains the rings to the one that stores them. Pushing never
 * waits: it is for the drain to look at the backlog, and to drop what has no room. */
#pragma once
#include <pthread.h>

#include "record/source/batch.h"

#define EP_RECENT_RATES 4

struct ep_queue {
	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct ep_batch *first, *last;
	size_t bytes, limit;
	bool closed, has_deadline;
	/* How fast batches have been stored of late, in bytes a second. */
	uint64_t rates[EP_RECENT_RATES];
	size_t rate_count;
	uint64_t popped_ns, busy_ns, busy_bytes;
};

/* limit is the backlog at which the sources drop samples. */
void ep_queue_init(struct ep_queue *queue, size_t limit);
void ep_queue_free(struct ep_queue *queue);

/* Takes over the batch, and leaves *batch empty. */
void ep_queue_push(struct ep_queue *queue, struct ep_batch *batch);
void ep_queue_close(struct ep_queue *queue);
/* In bytes, but at least the limit if storing them would take so long that a kill would cost much
 * more than a flush's interval. */
size_t ep_queue_backlog(struct ep_queue *queue);

/* Waits for a batch, which the caller frees. It is empty if ep_now_ns() reached the deadline first;
 * 0 is none. Returns false once the queue is closed and empty. */
bool ep_queue_pop(struct ep_queue *queue, uint64_t deadline_ns, struct ep_batch *batch);
