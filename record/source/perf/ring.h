/* One of the kernel's ring buffers. Nothing else touches that memory. */
#pragma once
#include "lib/event/record.h"

struct ep_ring_span {
	uint64_t position;
	uint16_t size;
};

struct ep_ring {
	struct perf_event_mmap_page *control;
	const uint8_t *data;
	size_t size;   /* Of the data: a power of two. */
	int fd;	       /* Borrowed. */
	bool backward; /* The kernel overwrites its oldest records, and waits for no reader. */
	uint64_t read; /* The position that has been read up to. */
	uint64_t head; /* Where the kernel was when this read began. */
	size_t unread; /* At least the size of the records that it had then. */
	EP_VEC(struct ep_ring_span) spans; /* Backward: the records left, newest first. */
	ep_buffer joined;		   /* A record that wraps around the end. */
};

/* Returns 0, or -1 with errno set. */
int ep_ring_map(struct ep_ring *ring, int fd, size_t size, bool backward);
void ep_ring_unmap(struct ep_ring *ring);

/* A read yields the records that came since the last one, oldest first. Beginning pauses a
 * backward ring. Ending gives their room back to the kernel. */
void ep_ring_begin(struct ep_ring *ring);
/* The record's bytes last until the next call. */
bool ep_ring_next(struct ep_ring *ring, struct ep_record *record);
void ep_ring_end(struct ep_ring *ring);
/* Right after beginning: whether the kernel has overwritten records that were never read, and then
 * the oldest that is left, which stays to be read. */
bool ep_ring_was_overwritten(struct ep_ring *ring, struct ep_record *oldest);

/* A second reader of all that a forward ring holds now. Free its `joined`, and do not end it. */
struct ep_ring ep_ring_look_ahead(const struct ep_ring *ring);
bool ep_ring_next_but_samples(struct ep_ring *ring, struct ep_record *record);
