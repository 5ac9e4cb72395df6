#include "lib/base/pool.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

uint32_t ep_pool_add(struct ep_pool *pool, const void *bytes, size_t size)
{
	if (!size)
		return 0;
	/* Different bytes with one hash take the next key. */
	for (uint64_t key = XXH3_64bits(bytes, size);; key++) {
		uint64_t *number = ep_map_at(&pool->numbers, key);
		if (!*number) {
			const char *copy = ep_arena_copy(&pool->arena, bytes, size);
			ep_vec_push(&pool->entries, { (const uint8_t *)copy, size });
			*number = pool->entries.count;
			return (uint32_t)*number;
		}
		struct ep_bytes known = ep_pool_get(pool, (uint32_t)*number);
		if (known.size == size && memcmp(known.data, bytes, size) == 0)
			return (uint32_t)*number;
	}
}

size_t ep_pool_bytes(const struct ep_pool *pool)
{
	return ep_vec_bytes(&pool->entries) + ep_map_bytes(&pool->numbers) + pool->arena.bytes;
}

void ep_pool_free(struct ep_pool *pool)
{
	ep_vec_free(&pool->entries);
	ep_map_free(&pool->numbers);
	ep_arena_free(&pool->arena);
}
