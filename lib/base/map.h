/* A hash map from one number to another. Zero is empty, and an absent key has the value 0.
 * For longer keys, number them with a pool (pool.h). */
#pragma once
#include "lib/base/util.h"

struct ep_map_slot {
	uint64_t key; /* 0 marks a free slot. */
	uint64_t value;
};

struct ep_map {
	struct ep_map_slot *slots;
	size_t capacity; /* 0 or a power of two. */
	size_t used;
	uint64_t value_of_zero;
	uint64_t salt; /* A randomised address, so that no file can be built to collide. */
};

static inline uint64_t ep_map_key(uint32_t high, uint32_t low)
{
	return (uint64_t)high << 32 | low;
}

/* From the top of the hash, so that keys keep their order and growing needs no random access. */
static inline size_t ep_map_home(const struct ep_map *map, uint64_t key)
{
	__uint128_t product = (__uint128_t)(key ^ map->salt) * 0x9e3779b97f4a7c15u;
	uint64_t hash = ((uint64_t)(product >> 64) ^ (uint64_t)product) * 0xa0761d6478bd642fu;
	return (size_t)((__uint128_t)hash * map->capacity >> 64);
}

/* The key's slot, or the free one where it would go. */
static inline struct ep_map_slot *ep_map_probe(const struct ep_map *map, uint64_t key)
{
	size_t at = ep_map_home(map, key);
	while (map->slots[at].key != key && map->slots[at].key)
		at = (at + 1) & (map->capacity - 1);
	return &map->slots[at];
}

static inline uint64_t ep_map_get(const struct ep_map *map, uint64_t key)
{
	if (!key)
		return map->value_of_zero;
	return map->capacity ? ep_map_probe(map, key)->value : 0;
}

static inline void ep_map_prefetch(const struct ep_map *map, uint64_t key)
{
	if (map->capacity)
		ep_prefetch(&map->slots[ep_map_home(map, key)]);
}

void ep_map_grow(struct ep_map *map);

/* The place of the key's value, added if need be. It lasts until the map is next changed. */
static inline uint64_t *ep_map_at(struct ep_map *map, uint64_t key)
{
	if (!key)
		return &map->value_of_zero;
	if (map->used * 3 >= map->capacity * 2)
		ep_map_grow(map);
	struct ep_map_slot *slot = ep_map_probe(map, key);
	map->used += !slot->key;
	slot->key = key;
	return &slot->value;
}

static inline void *ep_map_get_pointer(const struct ep_map *map, uint64_t key)
{
	return (void *)(uintptr_t)ep_map_get(map, key);
}

static inline void ep_map_set_pointer(struct ep_map *map, uint64_t key, const void *pointer)
{
	*ep_map_at(map, key) = (uintptr_t)pointer;
}

static inline size_t ep_map_bytes(const struct ep_map *map)
{
	return map->capacity * sizeof(*map->slots);
}

/* The same, unless it will soon grow: then it holds the old slots and twice as many new ones. */
static inline size_t ep_map_peak_bytes(const struct ep_map *map)
{
	return ep_map_bytes(map) * (map->used * 8 >= map->capacity * 5 ? 3 : 1);
}

void ep_map_remove(struct ep_map *map, uint64_t key);
/* Yields the entries whose value is not 0, in an order that differs from run to run.
 * Start with *position = 0. */
bool ep_map_next(const struct ep_map *map, size_t *position, struct ep_map_slot *entry);
/* For a map of pointers: `item`, a new variable, is each in turn. The map must not change. */
#define ep_map_for(type, item, map)                             \
	for (size_t position_ = 0, once_ = 1; once_; once_ = 0) \
		for (typeof(type) *(item); ((item) = ep_map_next_pointer(map, &position_));)

static inline void *ep_map_next_pointer(const struct ep_map *map, size_t *position)
{
	struct ep_map_slot entry;
	return ep_map_next(map, position, &entry) ? (void *)(uintptr_t)entry.value : NULL;
}

void ep_map_free(struct ep_map *map); /* Leaves it empty and usable. */
