#include "lib/base/map.h"

#include "lib/base/alloc.h"

#define FIRST_CAPACITY 16

void ep_map_grow(struct ep_map *map)
{
	struct ep_map old = *map;
	map->capacity = old.capacity ? old.capacity * 2 : FIRST_CAPACITY;
	map->slots = ep_alloc_zeroed(map->capacity, sizeof(*map->slots));
	map->salt = old.capacity ? old.salt : (uintptr_t)map->slots;
	for (size_t i = 0; i < old.capacity; i++)
		if (old.slots[i].key)
			*ep_map_probe(map, old.slots[i].key) = old.slots[i];
	free(old.slots);
}

void ep_map_remove(struct ep_map *map, uint64_t key)
{
	if (!key)
		map->value_of_zero = 0;
	if (!key || !map->capacity || !ep_map_probe(map, key)->key)
		return;

	/* Pull back each later entry that a probe could no longer reach across the hole. */
	size_t mask = map->capacity - 1;
	size_t hole = (size_t)(ep_map_probe(map, key) - map->slots);
	for (size_t at = (hole + 1) & mask; map->slots[at].key; at = (at + 1) & mask) {
		size_t home = ep_map_home(map, map->slots[at].key);
		if (((at - home) & mask) >= ((at - hole) & mask)) {
			map->slots[hole] = map->slots[at];
			hole = at;
		}
	}
	map->slots[hole] = (struct ep_map_slot){ 0 };
	map->used--;
}

bool ep_map_next(const struct ep_map *map, size_t *position, struct ep_map_slot *entry)
{
	while (*position <= map->capacity) {
		size_t at = (*position)++;
		*entry = at < map->capacity ? map->slots[at]
					    : (struct ep_map_slot){ 0, map->value_of_zero };
		if (entry->value)
			return true;
	}
	return false;
}

void ep_map_free(struct ep_map *map)
{
	free(map->slots);
	*map = (struct ep_map){ 0 };
}
