/* Small things that every file needs. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Kernel records are used in place, and files hold them little-endian. */
_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "evprof needs a little-endian host");

#define EP_ARRAY_LEN(array) (sizeof(array) / sizeof((array)[0]))
#define EP_MIN(a, b) ((a) < (b) ? (a) : (b))
#define EP_MAX(a, b) ((a) > (b) ? (a) : (b))
#define EP_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
#define EP_ALIGN8(size) (((size) + 7) & ~(size_t)7)

#define EP_CACHE_LINE 64
#define EP_KIB ((size_t)1 << 10)
#define EP_MIB ((size_t)1 << 20)

#define EP_PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
/* Calls release(&variable) when the variable leaves its scope. */
#define EP_CLEANUP(release) __attribute__((cleanup(release)))

/* Bytes that belong to someone else. */
struct ep_bytes {
	const uint8_t *data;
	size_t size;
};

/* Asks for memory that will soon be needed. gcc takes a function that only does so for one without
 * effects, and drops its calls; the empty statement prevents that. */
static inline void ep_prefetch(const void *address)
{
	__builtin_prefetch(address);
	__asm__ volatile("");
}

/* Sums of untrusted weights stick at the maximum instead of wrapping to something plausible. */
static inline uint64_t ep_add_saturating(uint64_t a, uint64_t b)
{
	return a + b < a ? UINT64_MAX : a + b;
}

/* The same for signed ones. INT64_MIN is never reached, so a sum can be negated. */
static inline int64_t ep_add_signed(int64_t a, int64_t b)
{
	int64_t sum;
	if (__builtin_add_overflow(a, b, &sum) || sum == INT64_MIN)
		return a < 0 || b < 0 ? -INT64_MAX : INT64_MAX;
	return sum;
}

static inline int64_t ep_to_signed(uint64_t value)
{
	return value > INT64_MAX ? INT64_MAX : (int64_t)value;
}

static inline uint64_t ep_magnitude(int64_t value)
{
	return value < 0 ? -(uint64_t)value : (uint64_t)value;
}

static inline double ep_percent(uint64_t part, uint64_t whole)
{
	return whole ? 100.0 * (double)part / (double)whole : 0.0;
}
