/* Builds bytes; the counterpart of cursor.h. A vector (vec.h), so zero is empty. */
#pragma once
#include "lib/base/vec.h"

typedef EP_VEC(uint8_t) ep_buffer;

static inline void ep_buffer_put(ep_buffer *b, const void *bytes, size_t size)
{
	if (!size)
		return;
	ep_vec_reserve(b, b->count + size);
	memcpy(b->items + b->count, bytes, size);
	b->count += size;
}

static inline void ep_buffer_u8(ep_buffer *b, uint8_t value)
{
	ep_buffer_put(b, &value, sizeof(value));
}

static inline void ep_buffer_u16(ep_buffer *b, uint16_t value)
{
	ep_buffer_put(b, &value, sizeof(value));
}

static inline void ep_buffer_u32(ep_buffer *b, uint32_t value)
{
	ep_buffer_put(b, &value, sizeof(value));
}

static inline void ep_buffer_u64(ep_buffer *b, uint64_t value)
{
	ep_buffer_put(b, &value, sizeof(value));
}

static inline void ep_buffer_varint(ep_buffer *b, uint64_t value)
{
	ep_vec_reserve(b, b->count + 10);
	for (; value >= 0x80; value >>= 7)
		b->items[b->count++] = (uint8_t)(value | 0x80);
	b->items[b->count++] = (uint8_t)value;
}

/* Small differences of either sign become small numbers. */
static inline uint64_t ep_zigzag(uint64_t difference)
{
	return (difference << 1) ^ (0 - (difference >> 63));
}

static inline void ep_buffer_delta(ep_buffer *b, uint64_t difference)
{
	ep_buffer_varint(b, ep_zigzag(difference));
}

static inline void ep_buffer_blob(ep_buffer *b, const void *bytes, size_t size)
{
	ep_buffer_varint(b, size);
	ep_buffer_put(b, bytes, size);
}

/* Text, without its NUL. */
static inline void ep_buffer_text(ep_buffer *b, const char *text)
{
	ep_buffer_put(b, text, strlen(text));
}

void ep_buffer_printf(ep_buffer *b, const char *format, ...) EP_PRINTF(2);

/* The contents with a NUL after them, which is not counted. The buffer still owns them. */
static inline char *ep_buffer_string(ep_buffer *b)
{
	ep_vec_reserve(b, b->count + 1);
	b->items[b->count] = '\0';
	return (char *)b->items;
}

static inline void ep_buffer_free(ep_buffer *b)
{
	ep_vec_free(b);
}
#define EP_AUTO_BUFFER EP_CLEANUP(ep_buffer_free)

static inline void ep_buffer_swap(ep_buffer *a, ep_buffer *b)
{
	ep_buffer first = *a;
	*a = *b;
	*b = first;
}
