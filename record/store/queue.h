/* Carries records from the thread that drains the rings to the one that stores them. Pushing never
 * waits: it is for the drain to look at the backlog, and to drop what has no room. */
#pragma once
#include <pthread.h>

#include "lib/base/buffer.h"
#include "lib/profile/recording.h"

/* What is to be done once a batch's records have been taken in. */
enum ep_action {
	EP_ACTION_NONE,
	EP_ACTION_BEGIN_RUN,	  /* Events are open, and report new tasks and mappings. */
	EP_ACTION_BEGIN_SAMPLING, /* At once, or after --delay. */
	EP_ACTION_FLUSH,
	EP_ACTION_SWITCH_FILE,
	EP_ACTION_END_RUN,
	EP_ACTION_FINISH,
};

/* One pass over the rings. Zero is empty. */
struct ep_batch {
	EP_VEC(ep_buffer) parts; /* Whole records. */
	size_t bytes;		 /* In all the parts. */
	bool has_only_samples;	 /* Others may name files that must be opened soon. */
	bool can_wait;		 /* Until the consumer's deadline, if it has one. */
	enum ep_action action;
	uint64_t time;	   /* Of the action, by the samples' clock. */
	ep_u64_vec lost;   /* By event, since the last batch that had any. */
	struct ep_run run; /* For EP_ACTION_END_RUN. */
	uint64_t pushed_ns;
	size_t backlog; /* The bytes that waited behind it when it was taken. */
	struct ep_batch *next;
};

/* Takes over the records, giving back any room to spare, and leaves *records empty. */
void ep_batch_add(struct ep_batch *batch, ep_buffer *records);
void ep_batch_free(struct ep_batch *batch);

#define EP_RECENT_RATES 4
/* Samples are put off until there are this many, or for a short time. */
#define EP_MOST_PUT_OFF_BYTES (4 * EP_MIB)

struct ep_queue {
	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct ep_batch *first, *last;
	size_t bytes;
	bool closed, has_deadline;
	/* How fast batches have been stored of late, in bytes a second. */
	uint64_t rates[EP_RECENT_RATES];
	size_t rate_count;
	uint64_t popped_ns, busy_ns, busy_bytes;
};

void ep_queue_init(struct ep_queue *queue);
void ep_queue_free(struct ep_queue *queue);

/* Takes over the batch, and leaves *batch empty. */
void ep_queue_push(struct ep_queue *queue, struct ep_batch *batch);
void ep_queue_close(struct ep_queue *queue);
/* In bytes, but at least `limit` if storing them would take so long that a kill would cost much
 * more than a flush's interval. */
size_t ep_queue_backlog(struct ep_queue *queue, size_t limit);

/* Waits for a batch, which the caller frees. It is empty if ep_now_ns() reached the deadline first;
 * 0 is none. Returns false once the queue is closed and empty. */
bool ep_queue_pop(struct ep_queue *queue, uint64_t deadline_ns, struct ep_batch *batch);
