/* Many samples at once, for a reader that only sums them. */
#pragma once
#include "lib/event/sample.h"

#define EP_BUNDLE_SIZE 1024 /* So many samples stay in the nearest cache. */

struct ep_bundled {
	uint32_t pattern, stack;
	int64_t period;
};

/* They are in no order with the records around them. Each is one of a few patterns, with a stack
 * and a period of its own. Its time, address and optional fields are not told. */
struct ep_bundle {
	EP_VEC(struct ep_sample) patterns; /* One that no sample has may lack an event. */
	EP_VEC(struct ep_bundled) samples;
	uint64_t first_time, last_time; /* 0 if the file states them itself. */
};

/* Whether a reader can do with bundles, given the PERF_SAMPLE_ bits that it does not use. */
static inline bool ep_bundles_suffice(uint64_t unused_fields)
{
	const uint64_t told = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID |
			      PERF_SAMPLE_TID | PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD |
			      PERF_SAMPLE_CALLCHAIN;
	return (unused_fields | told) == UINT64_MAX;
}

static inline void ep_bundle_clear(struct ep_bundle *bundle)
{
	bundle->patterns.count = bundle->samples.count = 0;
	bundle->first_time = bundle->last_time = 0;
}

static inline void ep_bundle_add(struct ep_bundle *bundle, const struct ep_sample *sample)
{
	const struct ep_sample *last =
		bundle->patterns.count ? ep_vec_last(&bundle->patterns) : NULL;
	if (!last || last->evsel != sample->evsel || last->id != sample->id ||
	    last->stream_id != sample->stream_id || last->pid != sample->pid ||
	    last->tid != sample->tid || last->cpu != sample->cpu || last->misc != sample->misc)
		ep_vec_push(&bundle->patterns, *sample);
	ep_vec_push(&bundle->samples,
		    { (uint32_t)bundle->patterns.count - 1, sample->stack, sample->period });
	if (!bundle->first_time || (sample->time && sample->time < bundle->first_time))
		bundle->first_time = sample->time;
	bundle->last_time = EP_MAX(bundle->last_time, sample->time);
}
