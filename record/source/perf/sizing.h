/* How large the rings and the stack dumps should be. A dump takes its full size in the ring however
 * shallow the stack is, so the two are chosen together. */
#pragma once
#include "record/source/perf/rings.h"

/* What the events will write to one ring. Zero is nothing. */
struct ep_demand {
	uint64_t bytes_per_second; /* At the largest dumps. */
	uint64_t dumps_per_second; /* Of events that are sampled at a rate. */
	uint32_t largest_dump;
	bool bursts, burst_dumps; /* Some event is sampled by hit count; and with a dump. */
	bool forward_samples, overwrites;
};

/* The attrs must be configured with the largest dumps that they may get. */
struct ep_demand ep_demand_of(const struct ep_evlist *evlist);

/* The size for each of ring_count rings, on a machine with this much memory. */
size_t ep_ring_size_wanted(const struct ep_demand *demand, size_t ring_count, uint64_t memory);
/* The largest size of which ring_count fit in this much locked memory; at least one page. */
size_t ep_ring_size_within(uint64_t lockable_bytes, size_t ring_count);

struct ep_sizing {
	struct ep_ring_sizes rings;
	uint32_t wakeup_bytes;
	uint32_t dump_size, burst_dump_size; /* For events whose size the user did not choose. */
};

struct ep_sizing ep_sizing_for(const struct ep_demand *demand, size_t ring_size);
