#include "lib/resolve/deferred.h"

/* One thread's samples from one stay in the kernel. */
struct ep_waiting {
	uint32_t tid;
	uint64_t cookie;
	ep_buffer samples;
	size_t taken;
	struct ep_words chain;
};

static void release(struct ep_deferred *deferred, struct ep_waiting *waiting)
{
	ep_map_remove(&deferred->waiting, waiting->tid);
	deferred->waiting_bytes -= waiting->samples.count;
	ep_vec_push(&deferred->released, waiting);
}

void ep_deferred_hold(struct ep_deferred *deferred, uint32_t tid, uint64_t cookie,
		      const struct ep_record *sample)
{
	struct ep_waiting *waiting = ep_map_get_pointer(&deferred->waiting, tid);
	if (waiting && waiting->cookie != cookie)
		release(deferred, waiting);
	if (!waiting || waiting->cookie != cookie) {
		waiting = ep_new(struct ep_waiting);
		*waiting = (struct ep_waiting){ .tid = tid, .cookie = cookie };
		ep_map_set_pointer(&deferred->waiting, tid, waiting);
	}
	ep_buffer_put(&waiting->samples, sample->data, sample->size);
	deferred->waiting_bytes += sample->size;
	if (deferred->waiting_bytes > EP_MAX_DEFERRED_BYTES)
		ep_deferred_release_all(deferred);
}

void ep_deferred_answer(struct ep_deferred *deferred, uint32_t tid, uint64_t cookie,
			struct ep_words chain)
{
	struct ep_waiting *waiting = ep_map_get_pointer(&deferred->waiting, tid);
	if (!waiting)
		return;
	if (waiting->cookie == cookie)
		waiting->chain = chain;
	release(deferred, waiting);
}

static int compare_tids(const void *left, const void *right)
{
	return EP_COMPARE(*(const uint32_t *)left, *(const uint32_t *)right);
}

void ep_deferred_release_all(struct ep_deferred *deferred)
{
	ep_u32_vec tids = { 0 };
	size_t position = 0;
	for (struct ep_map_slot entry; ep_map_next(&deferred->waiting, &position, &entry);)
		ep_vec_push(&tids, (uint32_t)entry.key);
	ep_vec_sort(&tids, compare_tids); /* The map's order differs from run to run. */
	ep_vec_for(tid, &tids)
		release(deferred, ep_map_get_pointer(&deferred->waiting, *tid));
	ep_vec_free(&tids);
}

bool ep_deferred_next(struct ep_deferred *deferred, struct ep_record *sample,
		      struct ep_words *chain)
{
	for (; deferred->next_released < deferred->released.count; deferred->next_released++) {
		struct ep_waiting *waiting = deferred->released.items[deferred->next_released];
		struct ep_cursor c = ep_cursor_over(waiting->samples.items + waiting->taken,
						    waiting->samples.count - waiting->taken);
		if (ep_record_next(&c, sample)) {
			waiting->taken += sample->size;
			*chain = waiting->chain;
			return true;
		}
		ep_buffer_free(&waiting->samples);
		free(waiting);
	}
	deferred->released.count = deferred->next_released = 0;
	return false;
}

void ep_deferred_free(struct ep_deferred *deferred)
{
	struct ep_record sample;
	struct ep_words chain;
	ep_deferred_release_all(deferred);
	while (ep_deferred_next(deferred, &sample, &chain))
		continue;
	ep_vec_free(&deferred->released);
	ep_map_free(&deferred->waiting);
}
