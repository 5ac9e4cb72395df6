/* The names that CPU vendors give to events, from libpfm4. It is loaded on first use, as that takes
 * milliseconds. This header includes no perf_event.h, since libpfm4 has its own. */
#pragma once
#include "lib/base/vec.h"

struct ep_vendor_encoding {
	uint32_t type;
	uint64_t config, config1, config2;
};

typedef EP_VEC(struct ep_vendor_encoding) ep_vendor_encodings;

/* NULL if the names can be had; else what is needed. */
const char *ep_vendor_events_problem(void);
/* Appends the encoding of "EVENT" or "EVENT.UNIT_MASK" for each PMU that has it. */
void ep_vendor_event_find(const char *name, ep_vendor_encodings *encodings);
/* Calls back with each name, in lower case. */
void ep_vendor_events_each(void (*callback)(void *context, const char *name,
					    const char *description),
			   void *context);
