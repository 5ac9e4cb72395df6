#include "record/store/queue.h"

#include "lib/base/clock.h"

void ep_batch_add(struct ep_batch *batch, ep_buffer *records)
{
	if (!records->count) {
		ep_buffer_free(records);
		return;
	}
	records->items = ep_realloc(records->items, records->count, 1);
	records->capacity = records->count;
	batch->bytes += records->count;
	ep_vec_push(&batch->parts, *records);
	*records = (ep_buffer){ 0 };
}

void ep_batch_free(struct ep_batch *batch)
{
	ep_vec_for(part, &batch->parts)
		ep_buffer_free(part);
	ep_vec_free(&batch->parts);
	ep_vec_free(&batch->lost);
	*batch = (struct ep_batch){ 0 };
}

void ep_queue_init(struct ep_queue *queue)
{
	*queue = (struct ep_queue){ .lock = PTHREAD_MUTEX_INITIALIZER };
	pthread_condattr_t monotonic;
	pthread_condattr_init(&monotonic);
	pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
	pthread_cond_init(&queue->changed, &monotonic);
	pthread_condattr_destroy(&monotonic);
}

void ep_queue_free(struct ep_queue *queue)
{
	ep_queue_close(queue);
	for (struct ep_batch batch; ep_queue_pop(queue, 0, &batch);)
		ep_batch_free(&batch);
}

void ep_queue_push(struct ep_queue *queue, struct ep_batch *batch)
{
	struct ep_batch *queued = ep_memdup(batch, sizeof(*batch));
	*batch = (struct ep_batch){ 0 };
	queued->next = NULL;
	pthread_mutex_lock(&queue->lock);
	*(queue->first ? &queue->last->next : &queue->first) = queued;
	queue->last = queued;
	queue->bytes += queued->bytes;
	pthread_mutex_unlock(&queue->lock);
	pthread_cond_signal(&queue->changed);
}

void ep_queue_close(struct ep_queue *queue)
{
	pthread_mutex_lock(&queue->lock);
	queue->closed = true;
	pthread_mutex_unlock(&queue->lock);
	pthread_cond_signal(&queue->changed);
}

size_t ep_queue_backlog(struct ep_queue *queue)
{
	pthread_mutex_lock(&queue->lock);
	size_t bytes = queue->bytes;
	pthread_mutex_unlock(&queue->lock);
	return bytes;
}

/* False once the deadline has passed. */
static bool await_change(struct ep_queue *queue, uint64_t deadline_ns)
{
	if (!deadline_ns)
		return pthread_cond_wait(&queue->changed, &queue->lock) == 0;
	struct timespec until = { (time_t)(deadline_ns / EP_NS_PER_SECOND),
				  (long)(deadline_ns % EP_NS_PER_SECOND) };
	return pthread_cond_timedwait(&queue->changed, &queue->lock, &until) == 0;
}

bool ep_queue_pop(struct ep_queue *queue, uint64_t deadline_ns, struct ep_batch *batch)
{
	pthread_mutex_lock(&queue->lock);
	while (!queue->first && !queue->closed && await_change(queue, deadline_ns))
		;
	struct ep_batch *queued = queue->first;
	bool open = queued || !queue->closed;
	*batch = queued ? *queued : (struct ep_batch){ 0 };
	queue->first = batch->next;
	queue->bytes -= batch->bytes;
	pthread_mutex_unlock(&queue->lock);
	free(queued);
	return open;
}
