/* The kernel's perf_event interface, with what Linux 5.15's header lacks. */
#pragma once
#include <linux/perf_event.h>

#include "lib/base/cursor.h"

#define EP_FORMAT_LOST (1u << 4)
#define EP_BRANCH_COUNTERS (1u << 19)
#define EP_RECORD_CALLCHAIN_DEFERRED 22
#define EP_CONTEXT_USER_DEFERRED ((uint64_t)-640)
#define EP_MISC_LOST_SAMPLES_BPF (1u << 15)

/* A record's layout is unknown if it has a bit outside these. */
#define EP_KNOWN_SAMPLE_TYPES ((UINT64_C(1) << 25) - 1)
#define EP_KNOWN_READ_FORMATS ((UINT64_C(1) << 5) - 1)

/* Types from here on are made by tools, and have no trailer. */
#define EP_RECORD_FIRST_TOOL_TYPE 64
/* Ends a pass over all rings. See order.h. */
#define EP_RECORD_FINISHED_ROUND 68
/* evprof's own. They have trailers, as the kernel's do. */
#define EP_RECORD_ARGV 0x4500
#define EP_RECORD_THREAD_TIME 0x4501
#define EP_RECORD_HEAP 0x4502

/* Those of other tools have no trailer, and no place in time. */
static inline bool ep_record_type_is_foreign(uint32_t type)
{
	return type >= EP_RECORD_FIRST_TOOL_TYPE &&
	       (type < EP_RECORD_ARGV || type > EP_RECORD_HEAP);
}

#define EP_RECORD_HEADER_SIZE 8

/* 64-bit words inside a record, at any alignment. */
struct ep_words {
	const uint8_t *data;
	size_t count;
};

static inline uint64_t ep_word(struct ep_words words, size_t index)
{
	return ep_load(words.data + 8 * index, 8);
}

/* Empty if they are not all there. */
static inline struct ep_words ep_cursor_words(struct ep_cursor *c, uint64_t count)
{
	const uint8_t *data = ep_cursor_take(c, count, 8);
	return (struct ep_words){ data, data ? count : 0 };
}
