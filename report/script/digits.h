/* Padded numbers without printf, which would take most of the time of a listing. */
#pragma once
#include "lib/base/buffer.h"

static inline void ep_put_padded(ep_buffer *out, const char *text, size_t length, size_t width,
				 char filler)
{
	size_t padding = width > length ? width - length : 0;
	ep_vec_reserve(out, out->count + padding + length);
	memset(out->items + out->count, filler, padding);
	memcpy(out->items + out->count + padding, text, length);
	out->count += padding + length;
}

static inline void ep_put_digits(ep_buffer *out, uint64_t value, unsigned base, size_t width,
				 char filler)
{
	char digits[20];
	size_t start = sizeof(digits);
	do
		digits[--start] = "0123456789abcdef"[value % base];
	while (value /= base);
	ep_put_padded(out, digits + start, sizeof(digits) - start, width, filler);
}

static inline void ep_put_decimal(ep_buffer *out, uint64_t value, size_t width)
{
	ep_put_digits(out, value, 10, width, ' ');
}

static inline void ep_put_hex(ep_buffer *out, uint64_t value, size_t width)
{
	ep_put_digits(out, value, 16, width, ' ');
}

/* A pid or tid, which is -1 where there is none. */
static inline void ep_put_task(ep_buffer *out, uint32_t id, size_t width)
{
	if (id == UINT32_MAX)
		ep_put_padded(out, "-1", 2, width, ' ');
	else
		ep_put_decimal(out, id, width);
}
