#include "lib/event/counts.h"

static size_t time_words(uint64_t read_format)
{
	return !!(read_format & PERF_FORMAT_TOTAL_TIME_ENABLED) +
	       !!(read_format & PERF_FORMAT_TOTAL_TIME_RUNNING);
}

static size_t words_per_value(uint64_t read_format)
{
	return 1 + !!(read_format & PERF_FORMAT_ID) + !!(read_format & EP_FORMAT_LOST);
}

struct ep_words ep_read_take(struct ep_cursor *c, uint64_t read_format)
{
	if (!(read_format & PERF_FORMAT_GROUP))
		return ep_cursor_words(c, time_words(read_format) + words_per_value(read_format));
	struct ep_cursor ahead = *c;
	uint64_t members = ep_cursor_u64(&ahead);
	if (members > c->left)
		ep_cursor_fail(c);
	return ep_cursor_words(c, 1 + time_words(read_format) +
					  members * words_per_value(read_format));
}

bool ep_read_get(struct ep_words reading, uint64_t read_format, size_t index,
		 struct ep_read_value *out)
{
	struct ep_cursor c = ep_cursor_over(reading.data, 8 * reading.count);
	uint64_t first = ep_cursor_u64(&c);
	bool group = read_format & PERF_FORMAT_GROUP;
	if (index >= (group ? first : 1))
		return false;
	out->enabled = read_format & PERF_FORMAT_TOTAL_TIME_ENABLED ? ep_cursor_u64(&c) : 0;
	out->running = read_format & PERF_FORMAT_TOTAL_TIME_RUNNING ? ep_cursor_u64(&c) : 0;
	ep_cursor_take(&c, index, 8 * words_per_value(read_format));
	out->value = group ? ep_cursor_u64(&c) : first;
	out->id = read_format & PERF_FORMAT_ID ? ep_cursor_u64(&c) : 0;
	out->lost = read_format & EP_FORMAT_LOST ? ep_cursor_u64(&c) : 0;
	return !c.overrun;
}
