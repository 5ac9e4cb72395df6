/* Many small allocations that never move and are freed together. Zero is empty. */
#pragma once
#include "lib/base/alloc.h"

struct ep_arena {
	struct ep_arena_block *blocks;
	uint8_t *next;
	size_t left;
	size_t bytes; /* Taken from the system so far. */
};

/* Not zeroed; aligned to 8 bytes. */
EP_ALLOCATES void *ep_arena_alloc(struct ep_arena *arena, size_t size);
/* A copy of the bytes with a NUL after them. */
EP_ALLOCATES char *ep_arena_copy(struct ep_arena *arena, const void *bytes, size_t size);
void ep_arena_free(struct ep_arena *arena); /* Leaves it empty and usable. */
