/* The exact set of the addresses that were sampled, so that only their frees are sent. It needs no
 * lock: only the thread that owns a block adds or removes it. */
#pragma once
#include "preload/preload.h"

#pragma GCC visibility push(hidden)

/* What a sample added to struct ep_heap_usage. */
struct block {
	float weight, live;
	uint32_t stratum;
};

/* Has a bit set for the hash of each address in the set, so that most frees cost one load. */
extern struct block_filter {
	_Atomic uint64_t *bits;
	size_t mask;
} block_filter;

/* Neighbours in the heap are neighbours here, so the program's own locality keeps it cached. */
FAST size_t filter_index(uintptr_t address)
{
	return (address >> 4 ^ (uint32_t)(address >> 24) * UINT32_C(0x9e3779b1)) &
	       block_filter.mask;
}

FAST bool may_be_sampled(const void *address)
{
	size_t index = filter_index((uintptr_t)address);
	return relaxed_load(&block_filter.bits[index / 64]) >> index % 64 & 1;
}

/* With takes_all, any address may be sampled. */
bool blocks_start(bool takes_all, bool has_fixed_interval);
void blocks_stop(void);
/* False if there is no room. */
bool blocks_add(uintptr_t address, struct block block);
/* False if it is not in the set. */
bool blocks_remove(uintptr_t address, struct block *block);

#pragma GCC visibility pop
