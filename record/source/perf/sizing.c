#include "record/source/perf/sizing.h"

#include <unistd.h>

#include "lib/base/clock.h"

#define SAMPLE_BYTES 256	      /* A generous guess at a sample without its dump. */
#define EVENTS_PER_SECOND 4000000000u /* A guess at what a hardware counter can see. */
#define SWITCHES_PER_SECOND 4000      /* And at how often a busy CPU's threads block. */

#define SMALLEST_WANTED (512 * EP_KIB) /* What every user may lock for each CPU. */
#define BURST_RING (8 * EP_MIB)
#define LARGEST_RING (64 * EP_MIB)
#define ALL_RINGS (256 * EP_MIB)
#define SHARE_OF_MEMORY 32

/* A ring should hold this much time of samples. A larger one would slow the start, as the kernel
 * clears it. If a ring cannot be that large, dumps shrink until it holds the shorter time. */
#define WANTED_MS 60
#define LEAST_MS 30
#define OVERWRITE_MS 2000
#define LEAST_SAMPLES 30
#define BURST_SAMPLES 6000
/* Below this, dumps shrink only to keep LEAST_SAMPLES. */
#define USEFUL_DUMP (8 * EP_KIB)
#define SMALLEST_DUMP 512

/* 0 for an event that is sampled by hit count: no rate describes it. */
static uint64_t samples_per_second(const struct ep_evsel *evsel)
{
	const struct perf_event_attr *attr = &evsel->attr;
	if (ep_evsel_counts_time(evsel))
		return attr->freq ? attr->sample_freq : EP_NS_PER_SECOND / attr->sample_period + 1;
	if (evsel->flags & EP_EVSEL_TRACKING)
		return SWITCHES_PER_SECOND;
	if (attr->freq)
		return attr->sample_freq;
	bool by_hits = attr->type == PERF_TYPE_SOFTWARE || attr->type == PERF_TYPE_TRACEPOINT ||
		       attr->type == PERF_TYPE_BREAKPOINT;
	return by_hits ? 0 : EVENTS_PER_SECOND / attr->sample_period + 1;
}

static bool takes_samples(const struct ep_evsel *evsel)
{
	const struct perf_event_attr *attr = &evsel->attr;
	return attr->sample_period && !(evsel->flags & (EP_EVSEL_OFF_CPU | EP_EVSEL_WAKERS)) &&
	       !(attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_DUMMY);
}

struct ep_demand ep_demand_of(const struct ep_evlist *evlist)
{
	struct ep_demand demand = { 0 };
	ep_vec_for(evsel, &evlist->evsels) {
		const struct perf_event_attr *attr = &(*evsel)->attr;
		if (!takes_samples(*evsel))
			continue;
		uint64_t rate = EP_MIN(samples_per_second(*evsel), EP_NS_PER_SECOND);
		uint32_t dump =
			attr->sample_type & PERF_SAMPLE_STACK_USER ? attr->sample_stack_user : 0;
		demand.bytes_per_second += rate * (SAMPLE_BYTES + dump);
		demand.dumps_per_second += dump ? rate : 0;
		demand.largest_dump = EP_MAX(demand.largest_dump, dump);
		demand.bursts |= !rate;
		demand.burst_dumps |= !rate && dump;
		demand.overwrites |= attr->write_backward;
		demand.forward_samples |= !attr->write_backward;
	}
	return demand;
}

size_t ep_ring_size_within(uint64_t lockable_bytes, size_t ring_count)
{
	size_t page = (size_t)getpagesize(), size = page;
	while (2 * size + page <= lockable_bytes / ring_count && size <= SIZE_MAX / 4)
		size *= 2;
	return size;
}

size_t ep_ring_size_wanted(const struct ep_demand *demand, size_t ring_count, uint64_t memory)
{
	uint64_t wanted =
		demand->bytes_per_second / 1000 * (demand->overwrites ? OVERWRITE_MS : WANTED_MS);
	wanted = EP_MAX(wanted, (uint64_t)LEAST_SAMPLES * (SAMPLE_BYTES + demand->largest_dump));
	if (demand->bursts || demand->overwrites)
		wanted = EP_MAX(wanted, demand->burst_dumps ? LARGEST_RING : BURST_RING);

	uint64_t share = EP_MIN(ALL_RINGS, memory / SHARE_OF_MEMORY) / ring_count;
	size_t size = SMALLEST_WANTED;
	while (size < wanted && 2 * size <= EP_MIN(share, LARGEST_RING))
		size *= 2;
	return size;
}

static uint32_t dump_size_to_hold(size_t ring_size, uint64_t samples)
{
	size_t size = EP_MAX(ring_size / EP_MAX(samples, 1), USEFUL_DUMP);
	size = EP_MIN(size, ring_size / LEAST_SAMPLES);
	size = EP_MAX(size / SMALLEST_DUMP, 1) * SMALLEST_DUMP;
	return (uint32_t)EP_MIN(size, EP_MAX_DUMP_SIZE);
}

struct ep_sizing ep_sizing_for(const struct ep_demand *demand, size_t ring_size)
{
	/* Beside an overwriting ring, the other may carry only tasks and mappings. */
	size_t forward = demand->overwrites && !demand->forward_samples
				 ? EP_MIN(ring_size, SMALLEST_WANTED)
				 : ring_size;
	uint64_t held =
		demand->dumps_per_second * (demand->overwrites ? OVERWRITE_MS : LEAST_MS) / 1000;
	return (struct ep_sizing){
		.rings = { .forward = forward, .backward = ring_size },
		.wakeup_bytes = (uint32_t)EP_MIN(forward / (demand->bursts ? 8 : 4), 4 * EP_MIB),
		.dump_size = dump_size_to_hold(ring_size, held),
		.burst_dump_size =
			dump_size_to_hold(ring_size, demand->burst_dumps ? BURST_SAMPLES : held),
	};
}
