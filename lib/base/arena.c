#include "lib/base/arena.h"

#include <string.h>

#define SMALLEST_BLOCK EP_KIB
#define LARGEST_BLOCK EP_MIB

struct ep_arena_block {
	struct ep_arena_block *previous;
	uint8_t bytes[];
};

static void add_block(struct ep_arena *arena, size_t at_least)
{
	size_t usual = EP_MIN(arena->bytes + SMALLEST_BLOCK, LARGEST_BLOCK);
	size_t size = EP_MAX(at_least, usual);
	struct ep_arena_block *block = ep_alloc(sizeof(*block) + size);
	block->previous = arena->blocks;
	*arena = (struct ep_arena){ block, block->bytes, size, arena->bytes + size };
}

void *ep_arena_alloc(struct ep_arena *arena, size_t size)
{
	size = EP_ALIGN8(size);
	if (size > arena->left || !arena->next)
		add_block(arena, size);
	void *memory = arena->next;
	arena->next += size;
	arena->left -= size;
	return memory;
}

char *ep_arena_copy(struct ep_arena *arena, const void *bytes, size_t size)
{
	char *copy = ep_arena_alloc(arena, size + 1);
	if (size)
		memcpy(copy, bytes, size);
	copy[size] = '\0';
	return copy;
}

void ep_arena_free(struct ep_arena *arena)
{
	while (arena->blocks) {
		struct ep_arena_block *block = arena->blocks;
		arena->blocks = block->previous;
		free(block);
	}
	*arena = (struct ep_arena){ 0 };
}
