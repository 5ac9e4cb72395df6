/* Many samples at once, for a reader that only sums them. */
#pragma once
#include "lib/event/sample.h"

struct ep_bundled {
	uint32_t pattern, stack;
	uint64_t period;
};

/* They are in no order with the records around them. Each is one of a few patterns, with a stack
 * and a period of its own. It has no time, address or optional field. */
struct ep_bundle {
	EP_VEC(struct ep_sample) patterns; /* One that no sample has may lack an event. */
	EP_VEC(struct ep_bundled) samples;
};
