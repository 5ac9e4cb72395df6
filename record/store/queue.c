#include "record/store/queue.h"

#include "lib/base/clock.h"
#include "record/store/batching.h"

#define RATE_WINDOW_NS (100 * EP_NS_PER_MS)

void ep_queue_init(struct ep_queue *queue, size_t limit)
{
	*queue = (struct ep_queue){ .lock = PTHREAD_MUTEX_INITIALIZER, .limit = limit };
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
	queued->pushed_ns = ep_now_ns();
	pthread_mutex_lock(&queue->lock);
	*(queue->first ? &queue->last->next : &queue->first) = queued;
	queue->last = queued;
	queue->bytes += queued->bytes;
	bool can_wait =
		queue->has_deadline && ep_batching_may_queue(queued, queue->bytes, queue->limit);
	pthread_mutex_unlock(&queue->lock);
	if (!can_wait)
		pthread_cond_signal(&queue->changed);
}

void ep_queue_close(struct ep_queue *queue)
{
	pthread_mutex_lock(&queue->lock);
	queue->closed = true;
	pthread_mutex_unlock(&queue->lock);
	pthread_cond_signal(&queue->changed);
}

/* It uses the best recent rate, so that one pause, as for a large symbol table, drops no samples.
 */
static bool is_too_far_behind(const struct ep_queue *queue)
{
	uint64_t rate = 0;
	for (size_t i = 0; i < EP_RECENT_RATES; i++)
		rate = EP_MAX(rate, queue->rates[i]);
	return queue->rate_count >= EP_RECENT_RATES && queue->first &&
	       ep_now_ns() - queue->first->pushed_ns > EP_LONGEST_BACKLOG_NS &&
	       (double)queue->bytes * EP_NS_PER_SECOND > (double)rate * EP_LONGEST_BACKLOG_NS;
}

/* Call it when the batch that was taken last has been stored. */
static void measure_rate(struct ep_queue *queue)
{
	queue->busy_ns += queue->popped_ns ? ep_now_ns() - queue->popped_ns : 0;
	if (queue->busy_ns < RATE_WINDOW_NS)
		return;
	queue->rates[queue->rate_count++ % EP_RECENT_RATES] =
		(uint64_t)((double)queue->busy_bytes * EP_NS_PER_SECOND / (double)queue->busy_ns);
	queue->busy_ns = queue->busy_bytes = 0;
}

size_t ep_queue_backlog(struct ep_queue *queue)
{
	pthread_mutex_lock(&queue->lock);
	size_t bytes = is_too_far_behind(queue) ? EP_MAX(queue->bytes, queue->limit) : queue->bytes;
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
	measure_rate(queue);
	queue->has_deadline = deadline_ns;
	while (!queue->first && !queue->closed && await_change(queue, deadline_ns))
		;
	struct ep_batch *queued = queue->first;
	bool open = queued || !queue->closed;
	*batch = queued ? *queued : (struct ep_batch){ 0 };
	queue->first = batch->next;
	batch->backlog = queue->bytes -= batch->bytes;
	queue->busy_bytes += batch->bytes;
	queue->popped_ns = ep_now_ns();
	pthread_mutex_unlock(&queue->lock);
	free(queued);
	return open;
}
