/* The rings of a set of descriptors: one for each CPU, or for each thread if the descriptors follow
 * it to any CPU, and a second one for events that overwrite. */
#pragma once
#include <poll.h>

#include "record/events/events.h"
#include "record/source/perf/ring.h"

struct ep_shared_ring {
	struct ep_ring ring;
	/* The descriptors that write to it and have not hung up. Polling one serves for all. */
	EP_VEC(int) writers;
};

/* Zero is empty. */
struct ep_rings {
	EP_VEC(struct ep_shared_ring) all;
	EP_VEC(struct pollfd) polled;
	struct ep_map numbers;	 /* Of the rings, from 1, by place and direction. */
	struct ep_map known_ids; /* By the IDs of the descriptors that have one. */
	bool overwrites;	 /* Some ring is backward. */
};

struct ep_ring_sizes {
	size_t forward, backward;
};

/* Gives the descriptors from `first` on their rings. Fails with EP_ERR_LIMIT if smaller rings might
 * do. Unmap the rings either way. */
int ep_rings_map(struct ep_rings *rings, const ep_descriptor_vec *descriptors, size_t first,
		 struct ep_ring_sizes sizes, struct ep_error *err);
/* The index of a descriptor's ring. */
size_t ep_rings_find(const struct ep_rings *rings, const struct ep_descriptor *descriptor);
void ep_rings_unmap(struct ep_rings *rings); /* Leaves it empty and usable. */

/* Sleeps until a ring passes its watermark, other_fd is readable, or the time is up. Returns false
 * once every task that the descriptors follow has ended. */
bool ep_rings_wait(struct ep_rings *rings, int other_fd, uint64_t timeout_ns);
