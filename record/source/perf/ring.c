#include "record/source/perf/ring.h"

#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

/* Pausing stops new records, but not one that another CPU is in the middle of. */
#define SETTLE_US 200

int ep_ring_map(struct ep_ring *ring, int fd, size_t size, bool backward)
{
	/* The kernel overwrites only a ring whose reader cannot store its position. */
	int protection = backward ? PROT_READ : PROT_READ | PROT_WRITE;
	uint8_t *memory = mmap(NULL, (size_t)getpagesize() + size, protection, MAP_SHARED, fd, 0);
	if (memory == MAP_FAILED)
		return -1;
	*ring = (struct ep_ring){ .control = (void *)memory,
				  .data = memory + getpagesize(),
				  .size = size,
				  .fd = fd,
				  .backward = backward };
	return 0;
}

void ep_ring_unmap(struct ep_ring *ring)
{
	munmap(ring->control, (size_t)getpagesize() + ring->size);
	ep_vec_free(&ring->spans);
	ep_buffer_free(&ring->joined);
}

/* Size 0 if no whole record starts there and ends by `end`. A header never wraps. */
static struct ep_ring_span span_at(const struct ep_ring *ring, uint64_t position, uint64_t end)
{
	struct perf_event_header header = { 0 };
	if (position != end)
		memcpy(&header, ring->data + (position & (ring->size - 1)), sizeof(header));
	bool whole = header.size % 8 == 0 && header.size <= end - position;
	return (struct ep_ring_span){ position, whole ? header.size : 0 };
}

/* A backward ring's head falls from 0, so its records can only be found from the newest on. */
static size_t list_backward(struct ep_ring *ring)
{
	uint64_t end = ring->head + EP_MIN(ring->read - ring->head, ring->size);
	for (struct ep_ring_span span = span_at(ring, ring->head, end); span.size;
	     span = span_at(ring, span.position + span.size, end))
		ep_vec_push(&ring->spans, span);
	return end - ring->head;
}

void ep_ring_begin(struct ep_ring *ring)
{
	if (ring->backward && ioctl(ring->fd, PERF_EVENT_IOC_PAUSE_OUTPUT, 1) == 0)
		usleep(SETTLE_US);
	ring->head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
	ring->unread = ring->backward ? list_backward(ring) : ring->head - ring->read;
}

static struct ep_ring_span next_span(struct ep_ring *ring)
{
	if (ring->backward)
		return ring->spans.count ? ring->spans.items[--ring->spans.count]
					 : (struct ep_ring_span){ 0 };
	struct ep_ring_span span = span_at(ring, ring->read, ring->head);
	ring->read += span.size;
	return span;
}

bool ep_ring_next(struct ep_ring *ring, struct ep_record *record)
{
	struct ep_ring_span span = next_span(ring);
	size_t offset = span.position & (ring->size - 1), to_end = ring->size - offset;
	const uint8_t *bytes = ring->data + offset;
	if (span.size > to_end) {
		ring->joined.count = 0;
		ep_buffer_put(&ring->joined, bytes, to_end);
		ep_buffer_put(&ring->joined, ring->data, span.size - to_end);
		bytes = ring->joined.items;
	}
	struct ep_cursor c = ep_cursor_over(bytes, span.size);
	return ep_record_next(&c, record);
}

bool ep_ring_was_overwritten(struct ep_ring *ring, struct ep_record *oldest)
{
	size_t count = ring->spans.count;
	bool was = ring->backward && ring->read - ring->head > ring->size &&
		   ep_ring_next(ring, oldest);
	ring->spans.count = count;
	return was;
}

struct ep_ring ep_ring_look_ahead(const struct ep_ring *ring)
{
	struct ep_ring ahead = {
		.control = ring->control, .data = ring->data, .size = ring->size, .read = ring->read
	};
	ep_ring_begin(&ahead);
	return ahead;
}

bool ep_ring_next_but_samples(struct ep_ring *ring, struct ep_record *record)
{
	while (ep_ring_next(ring, record))
		if (record->type != PERF_RECORD_SAMPLE)
			return true;
	return false;
}

void ep_ring_end(struct ep_ring *ring)
{
	ring->read = ring->head;
	ring->spans.count = 0;
	if (ring->backward)
		ioctl(ring->fd, PERF_EVENT_IOC_PAUSE_OUTPUT, 0);
	else
		__atomic_store_n(&ring->control->data_tail, ring->head, __ATOMIC_RELEASE);
}
