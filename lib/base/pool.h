/* Numbers strings, or any other keys, in order of first appearance: equal bytes, equal number.
 * Number 0 is always the empty string. Zero is empty. */
#pragma once
#include "lib/base/arena.h"
#include "lib/base/map.h"
#include "lib/base/vec.h"

struct ep_pool {
	EP_VEC(struct ep_bytes) entries; /* Number n is entries.items[n - 1]. */
	struct ep_map numbers;		 /* By hash. */
	struct ep_arena arena;
};

uint32_t ep_pool_add(struct ep_pool *pool, const void *bytes, size_t size);

static inline uint32_t ep_pool_add_string(struct ep_pool *pool, const char *text)
{
	return text ? ep_pool_add(pool, text, strlen(text)) : 0;
}

/* The bytes are aligned to 8, end in a NUL that is not counted, and last as long as the pool. */
static inline struct ep_bytes ep_pool_get(const struct ep_pool *pool, uint32_t number)
{
	return number ? pool->entries.items[number - 1]
		      : (struct ep_bytes){ (const uint8_t *)"", 0 };
}

static inline const char *ep_pool_string(const struct ep_pool *pool, uint32_t number)
{
	return (const char *)ep_pool_get(pool, number).data;
}

/* One more than the highest number. */
static inline size_t ep_pool_count(const struct ep_pool *pool)
{
	return pool->entries.count + 1;
}

size_t ep_pool_bytes(const struct ep_pool *pool);
void ep_pool_free(struct ep_pool *pool); /* Leaves it empty and usable. */
