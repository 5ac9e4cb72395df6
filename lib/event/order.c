#include "lib/event/order.h"

#define FETCHED_BYTES (2 * EP_KIB)

/* A buffer, shared by the stretches that lie in it. */
struct chunk {
	ep_buffer bytes;
	size_t users;
};

/* Records that are in order already. Merging these costs far less than sorting records. */
struct stretch {
	uint64_t time; /* Of the next record. */
	uint64_t last_time;
	bool has_others; /* Than samples. */
	uint64_t arrival;
	struct ep_cursor rest;
	struct chunk *chunk;
};

struct ep_order {
	const struct ep_evlist *evlist;
	EP_VEC(struct stretch) heap;
	uint64_t arrivals;
	uint64_t newest, newest_last_round;
	uint64_t free_until, last_time;
	bool flushing;
	size_t stretches_with_others;
	uint64_t others_from; /* No record in those that is not a sample is older. */
	size_t held_bytes;
	struct chunk *lent; /* Holds the record that was returned last. */
};

struct ep_order *ep_order_new(const struct ep_evlist *evlist)
{
	struct ep_order *order = ep_new(struct ep_order);
	order->evlist = evlist;
	order->others_from = UINT64_MAX;
	return order;
}

static void release(struct ep_order *order, struct chunk *chunk)
{
	if (!chunk || --chunk->users)
		return;
	order->held_bytes -= chunk->bytes.count;
	ep_buffer_free(&chunk->bytes);
	free(chunk);
}

static uint64_t time_of(const struct ep_order *order, const struct ep_record *record)
{
	/* If only samples have times, sorting would move them past the mappings they need. */
	if (!order->evlist->evsels.items[0]->attr.sample_id_all)
		return 0;
	uint64_t time = ep_record_time(order->evlist, record);
	return time == UINT64_MAX ? 0 : time;
}

static bool goes_before(const struct stretch *a, const struct stretch *b)
{
	return a->time != b->time ? a->time < b->time : a->arrival < b->arrival;
}

static void heap_push(struct ep_order *order, struct stretch stretch)
{
	if (!stretch.rest.left)
		return;
	stretch.arrival = order->arrivals++;
	stretch.chunk->users++;
	order->stretches_with_others += stretch.has_others;
	size_t at = order->heap.count;
	ep_vec_push(&order->heap, stretch);
	struct stretch *heap = order->heap.items;
	for (; at && goes_before(&stretch, &heap[(at - 1) / 2]); at = (at - 1) / 2)
		heap[at] = heap[(at - 1) / 2];
	heap[at] = stretch;
}

static void heap_sift_down(struct ep_order *order)
{
	struct stretch *heap = order->heap.items;
	for (size_t at = 0, child = 1; child < order->heap.count; at = child, child = 2 * at + 1) {
		if (child + 1 < order->heap.count && goes_before(&heap[child + 1], &heap[child]))
			child++;
		if (!goes_before(&heap[child], &heap[at]))
			return;
		struct stretch sinking = heap[at];
		heap[at] = heap[child];
		heap[child] = sinking;
	}
}

bool ep_order_add(struct ep_order *order, ep_buffer *records, ep_record_preview *preview,
		  void *context)
{
	struct chunk *chunk = ep_new(struct chunk);
	*chunk = (struct chunk){ .bytes = *records, .users = 1 };
	*records = (ep_buffer){ 0 };
	order->held_bytes += chunk->bytes.count;

	struct ep_cursor c = ep_cursor_over(chunk->bytes.items, chunk->bytes.count);
	struct stretch stretch = { .chunk = chunk };
	struct ep_record record;
	for (uint64_t previous = 0; ep_record_next(&c, &record);) {
		ep_record_fetch_ahead(&record, &c);
		bool from_tool = ep_record_type_is_foreign(record.type);
		uint64_t time = from_tool ? 0 : time_of(order, &record);
		if (from_tool || time < previous) {
			heap_push(order, stretch);
			stretch.rest.left = 0;
		}
		if (record.type == EP_RECORD_FINISHED_ROUND) {
			order->free_until = order->newest_last_round;
			order->newest_last_round = order->newest;
		}
		if (from_tool)
			continue;
		if (!stretch.rest.left) {
			stretch.time = time;
			stretch.rest.pos = record.data;
			stretch.has_others = false;
		}
		if (record.type != PERF_RECORD_SAMPLE) {
			if (preview)
				preview(context, &record);
			stretch.has_others = true;
			order->others_from = EP_MIN(order->others_from, time);
		}
		stretch.rest.left += record.size;
		order->newest = EP_MAX(order->newest, time);
		stretch.last_time = previous = time;
	}
	heap_push(order, stretch);
	release(order, chunk);
	return !c.overrun;
}

void ep_order_flush(struct ep_order *order)
{
	order->flushing = order->heap.count > 0;
	order->newest = order->newest_last_round = order->free_until = 0;
}

uint64_t ep_order_time(const struct ep_order *order)
{
	return order->last_time;
}

size_t ep_order_bytes(const struct ep_order *order)
{
	return order->held_bytes + order->heap.count * sizeof(struct stretch);
}

static bool may_go(const struct ep_order *order, uint64_t time)
{
	return time <= order->free_until || order->flushing ||
	       ep_order_bytes(order) > EP_MAX_ORDER_BYTES;
}

/* Returns the stretch that is next, or NULL. */
static struct stretch *begin_turn(struct ep_order *order)
{
	release(order, order->lent);
	order->lent = NULL;
	return order->heap.count ? order->heap.items : NULL;
}

static void remove_top(struct ep_order *order)
{
	struct stretch *top = order->heap.items;
	order->stretches_with_others -= top->has_others;
	if (!order->stretches_with_others)
		order->others_from = UINT64_MAX;
	order->lent = top->chunk;
	*top = order->heap.items[--order->heap.count];
	order->flushing &= order->heap.count > 0;
}

bool ep_order_next_samples(struct ep_order *order, struct ep_cursor *samples)
{
	const struct stretch *top = begin_turn(order);
	if (!top || top->last_time >= order->others_from)
		return false;
	if (!may_go(order, top->last_time))
		return true;
	*samples = top->rest;
	order->last_time = top->time;
	remove_top(order);
	heap_sift_down(order);
	return true;
}

/* Records wait for two rounds, which is long enough to leave the cache. This asks for the start of
 * one, where a dump has its innermost frames, and for the header that follows it. */
static void fetch(const struct ep_record *record)
{
	for (size_t at = 0; at < EP_MIN(record->size, FETCHED_BYTES); at += EP_CACHE_LINE)
		ep_prefetch(record->data + at);
	ep_prefetch(record->data + record->size - 1);
	ep_prefetch(record->data + record->size);
}

bool ep_order_next(struct ep_order *order, struct ep_record *record)
{
	struct stretch *top = begin_turn(order);
	if (!top || !may_go(order, top->time))
		return false;

	order->last_time = top->time;
	ep_record_next(&top->rest, record);
	struct ep_cursor ahead = top->rest;
	struct ep_record following;
	if (ep_record_next(&ahead, &following)) {
		top->time = time_of(order, &following);
		fetch(&following);
	} else {
		remove_top(order);
	}
	heap_sift_down(order);
	return true;
}

void ep_order_free(struct ep_order *order)
{
	if (!order)
		return;
	release(order, order->lent);
	ep_vec_for(stretch, &order->heap)
		release(order, stretch->chunk);
	ep_vec_free(&order->heap);
	free(order);
}
