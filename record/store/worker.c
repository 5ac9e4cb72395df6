#include "record/store/worker.h"

#include <errno.h>
#include <sys/eventfd.h>

#include "lib/base/file.h"
#include "record/process/priority.h"

/* Enough to keep up beside a few dozen busy threads for each CPU. */
#define PRIORITY_STEPS 15

static void *work(void *argument)
{
	struct ep_worker *worker = argument;
	struct ep_pipeline *pipeline = worker->pipeline;
	const struct ep_files *files = ep_pipeline_files(pipeline);
	ep_priority_raise(PRIORITY_STEPS, false);
	bool switch_asked = false;
	struct ep_batch batch;
	for (uint64_t deadline = 0; ep_queue_pop(&worker->queue, deadline, &batch);) {
		if (!worker->failed && ep_pipeline_take(pipeline, &batch, &worker->error) < 0)
			worker->failed = true;
		deadline = worker->failed ? 0 : ep_pipeline_deadline(pipeline);
		worker->full = !ep_files_room_to_stop(files);
		if (batch.action == EP_ACTION_SWITCH_FILE)
			switch_asked = false;
		else if (!switch_asked && !ep_files_room_to_switch(files))
			worker->wants_switch = switch_asked = true;
		if (batch.action == EP_ACTION_END_RUN || batch.action == EP_ACTION_FINISH)
			eventfd_write(worker->idle_fd, 1);
		ep_batch_free(&batch);
	}
	return NULL;
}

int ep_worker_start(struct ep_worker *worker, struct ep_pipeline *pipeline, size_t backlog_limit,
		    struct ep_error *err)
{
	*worker = (struct ep_worker){ .pipeline = pipeline,
				      .idle_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK) };
	int cause = errno;
	ep_queue_init(&worker->queue, backlog_limit);
	if (worker->idle_fd >= 0 && !(cause = pthread_create(&worker->thread, NULL, work, worker)))
		return 0;
	ep_close(&worker->idle_fd);
	worker->pipeline = NULL;
	return ep_fail(err, EP_ERR_SYSTEM, cause,
		       "check the limits on processes, memory and open files (ulimit -a)",
		       "cannot start a thread");
}

void ep_worker_stop(struct ep_worker *worker)
{
	if (!worker->pipeline)
		return;
	ep_queue_close(&worker->queue);
	pthread_join(worker->thread, NULL);
	ep_queue_free(&worker->queue);
	ep_close(&worker->idle_fd);
	worker->pipeline = NULL;
}
