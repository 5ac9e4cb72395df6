/* Reads untrusted bytes. A read past the end yields zeros and sets `overrun`, which stays set:
 * read a group of fields, then check once before using any. */
#pragma once
#include <string.h>

#include "lib/base/util.h"

struct ep_cursor {
	const uint8_t *pos;
	size_t left;
	bool overrun;
};

static inline struct ep_cursor ep_cursor_over(const void *bytes, size_t size)
{
	return (struct ep_cursor){ bytes ? bytes : "", size, false };
}

/* Also for a caller that finds a value which cannot be right. */
static inline void ep_cursor_fail(struct ep_cursor *c)
{
	c->overrun = true;
	c->left = 0;
}

/* Returns count items of size bytes each (size > 0), or NULL if they are not all there. */
static inline const uint8_t *ep_cursor_take(struct ep_cursor *c, uint64_t count, size_t size)
{
	if (count > c->left / size) { /* Divide: count * size could wrap. */
		ep_cursor_fail(c);
		return NULL;
	}
	const uint8_t *start = c->pos;
	c->pos += count * size;
	c->left -= count * size;
	return start;
}

/* Empty if they are not all there. */
static inline struct ep_bytes ep_cursor_bytes(struct ep_cursor *c, uint64_t size)
{
	const uint8_t *start = ep_cursor_take(c, size, 1);
	return (struct ep_bytes){ start ? start : (const uint8_t *)"", start ? size : 0 };
}

/* A cursor over the next size bytes. */
static inline struct ep_cursor ep_cursor_split(struct ep_cursor *c, uint64_t size)
{
	struct ep_bytes part = ep_cursor_bytes(c, size);
	return (struct ep_cursor){ part.data, part.size, c->overrun };
}

/* A little-endian number of 1 to 8 bytes, at any alignment. */
static inline uint64_t ep_load(const uint8_t *bytes, size_t size)
{
	uint64_t value = 0;
	memcpy(&value, bytes, size);
	return value;
}

static inline uint64_t ep_cursor_number(struct ep_cursor *c, size_t size)
{
	const uint8_t *bytes = ep_cursor_take(c, 1, size);
	return bytes ? ep_load(bytes, size) : 0;
}

static inline uint8_t ep_cursor_u8(struct ep_cursor *c)
{
	return (uint8_t)ep_cursor_number(c, 1);
}

static inline uint16_t ep_cursor_u16(struct ep_cursor *c)
{
	return (uint16_t)ep_cursor_number(c, 2);
}

static inline uint32_t ep_cursor_u32(struct ep_cursor *c)
{
	return (uint32_t)ep_cursor_number(c, 4);
}

static inline uint64_t ep_cursor_u64(struct ep_cursor *c)
{
	return ep_cursor_number(c, 8);
}

/* In two's complement. */
static inline uint64_t ep_extend_sign(uint64_t value, size_t bits)
{
	return bits && bits < 64 && value >> (bits - 1) ? value | UINT64_MAX << bits : value;
}

static inline uint64_t ep_cursor_signed(struct ep_cursor *c, size_t size)
{
	return ep_extend_sign(ep_cursor_number(c, size), 8 * size);
}

/* Unsigned LEB128. */
static inline uint64_t ep_cursor_varint(struct ep_cursor *c)
{
	uint64_t value = 0;
	for (unsigned shift = 0; shift < 64 && c->left; shift += 7) {
		uint8_t byte = *c->pos++;
		c->left--;
		value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return value;
	}
	ep_cursor_fail(c);
	return 0;
}

static inline uint64_t ep_cursor_signed_varint(struct ep_cursor *c)
{
	const uint8_t *start = c->pos;
	uint64_t value = ep_cursor_varint(c);
	return ep_extend_sign(value, 7 * (size_t)(c->pos - start));
}

/* To a place that is known to lie ahead, inside its bytes. */
static inline void ep_cursor_skip_to(struct ep_cursor *c, const uint8_t *place)
{
	c->left -= (size_t)(place - c->pos);
	c->pos = place;
}

/* For loops that have made sure beforehand that this many bytes are there. */
#define EP_SHORT_VARINT_SIZE 4

struct ep_short_varint {
	uint64_t value, size; /* Both are 0 if it is longer. */
};

/* For a column whose lengths cannot be predicted: they take no branch. */
static inline struct ep_short_varint ep_branchless_short_varint(const uint8_t *bytes)
{
	uint32_t word = (uint32_t)ep_load(bytes, EP_SHORT_VARINT_SIZE), ends = ~word & 0x80808080;
	if (!ends)
		return (struct ep_short_varint){ 0 };
	word &= ends ^ (ends - 1);
	word = (word & 0x007f007f) | (word & 0x7f007f00) >> 1;
	return (struct ep_short_varint){ (word & 0x3fff) | word >> 16 << 14,
					 (unsigned)__builtin_ctz(ends) / 8 + 1 };
}

static inline struct ep_short_varint ep_short_varint(const uint8_t *bytes)
{
	return *bytes < 0x80 ? (struct ep_short_varint){ *bytes, 1 }
			     : ep_branchless_short_varint(bytes);
}

static inline uint64_t ep_cursor_branchless_varint(struct ep_cursor *c)
{
	struct ep_short_varint found = { 0 };
	if (c->left >= EP_SHORT_VARINT_SIZE)
		found = ep_branchless_short_varint(c->pos);
	if (!found.size)
		return ep_cursor_varint(c);
	ep_cursor_skip_to(c, c->pos + found.size);
	return found.value;
}

static inline uint64_t ep_unzigzag(uint64_t zigzag)
{
	return (zigzag >> 1) ^ (0 - (zigzag & 1));
}

/* A zigzag varint: a difference, to be added modulo 2^64. */
static inline uint64_t ep_cursor_delta(struct ep_cursor *c)
{
	return ep_unzigzag(ep_cursor_varint(c));
}

/* A varint length, then that many bytes. */
static inline struct ep_bytes ep_cursor_blob(struct ep_cursor *c)
{
	return ep_cursor_bytes(c, ep_cursor_varint(c));
}

/* Text up to and past its NUL; "" if there is no NUL. */
static inline const char *ep_cursor_string(struct ep_cursor *c)
{
	size_t length = strnlen((const char *)c->pos, c->left);
	return (const char *)ep_cursor_bytes(c, length + 1).data;
}
