/* The thread that feeds the queue's batches to the pipeline. All that can be slow happens here. */
#pragma once
#include <stdatomic.h>

#include "record/store/pipeline.h"
#include "record/store/queue.h"

struct ep_worker {
	struct ep_queue queue;
	struct ep_pipeline *pipeline; /* Borrowed. NULL unless the thread runs. */
	pthread_t thread;
	/* An eventfd that counts each END_RUN and FINISH that is done. Until the next batch, the
	 * thread then touches nothing that the pipeline borrows. */
	int idle_fd;

	/* For the other thread to look at: */
	atomic_bool failed; /* `error` says why. Batches are still taken, and thrown away. */
	atomic_bool full;
	atomic_bool wants_switch; /* Set once for each file. The other thread clears it. */
	struct ep_error error;
};

int ep_worker_start(struct ep_worker *worker, struct ep_pipeline *pipeline, size_t backlog_limit,
		    struct ep_error *err);
/* Waits for it to do what is queued. Accepts one that is zeroed or stopped. */
void ep_worker_stop(struct ep_worker *worker);
