#include "preload/blocks.h"

#define FILTER_BITS EP_MIB
/* An address lies in one of this many slots from its home on. All are searched, so a removal
 * leaves no mark. */
#define WINDOW 24
/* Adaptive intervals fill less than half of the first table, for a heap of any size. The second
 * takes what finds its window full. */
#define USUAL_SLOTS (UINT64_C(1) << 18)
#define SPARE_SLOTS_IF_FIXED (UINT64_C(1) << 24)
/* Values of a count: it stays for ever; its bit is being cleared. */
#define STUCK (UINT8_MAX - 1)
#define CLEARING UINT8_MAX

struct table {
	_Atomic uintptr_t *addresses;
	struct block *blocks;
	size_t homes;
	atomic_bool is_used;
};

static _Atomic uint64_t only_word;
struct block_filter block_filter = { &only_word };
static _Atomic uint8_t *counts; /* Of the addresses behind each bit. NULL if all are sampled. */
static struct table tables[2];

static bool map_table(struct table *table, size_t homes)
{
	size_t slots = homes + WINDOW;
	table->addresses = map_wiped(slots * (sizeof(uintptr_t) + sizeof(struct block)));
	if (!table->addresses)
		return false;
	table->blocks = (struct block *)(table->addresses + slots);
	table->homes = homes;
	return true;
}

bool blocks_start(bool takes_all, bool has_fixed_interval)
{
	if (!map_table(&tables[0], USUAL_SLOTS))
		return false;
	map_table(&tables[1], has_fixed_interval ? SPARE_SLOTS_IF_FIXED : USUAL_SLOTS);
	only_word = takes_all;
	uint8_t *memory = takes_all ? NULL : map_wiped(FILTER_BITS / 8 + FILTER_BITS);
	if (memory) {
		block_filter = (struct block_filter){ (_Atomic uint64_t *)memory, FILTER_BITS - 1 };
		counts = (_Atomic uint8_t *)memory + FILTER_BITS / 8;
	}
	return takes_all || memory;
}

void blocks_stop(void)
{
	if (relaxed_load(&only_word))
		only_word = 0;
}

static bool enter_filter(uintptr_t address)
{
	size_t index = filter_index(address);
	uint8_t count = relaxed_load(&counts[index]);
	while (count < STUCK && !atomic_compare_exchange_weak(&counts[index], &count, count + 1))
		;
	if (count != CLEARING)
		atomic_fetch_or(&block_filter.bits[index / 64], UINT64_C(1) << index % 64);
	return count != CLEARING;
}

static void leave_filter(uintptr_t address)
{
	size_t index = filter_index(address);
	uint8_t count = relaxed_load(&counts[index]);
	while (count < STUCK && !atomic_compare_exchange_weak(&counts[index], &count,
							      count > 1 ? count - 1 : CLEARING))
		;
	if (count > 1)
		return;
	atomic_fetch_and(&block_filter.bits[index / 64], ~(UINT64_C(1) << index % 64));
	atomic_store_explicit(&counts[index], 0, memory_order_release);
}

/* A page's blocks share a run of homes, so a small heap touches few pages of the table. */
static size_t home_of(const struct table *table, uintptr_t address)
{
	uint64_t hash = (address >> 12) * UINT64_C(0x9e3779b97f4a7c15);
	return ((hash >> (table == tables ? 32 : 40)) + (address >> 4) % 256 * 2) &
	       (table->homes - 1);
}

static bool add_to(struct table *table, uintptr_t address, struct block block)
{
	for (size_t at = home_of(table, address), end = at + WINDOW; table->homes && at < end;
	     at++) {
		if (!atomic_compare_exchange_strong(&table->addresses[at], &(uintptr_t){ 0 },
						    address))
			continue;
		table->blocks[at] = block;
		if (!relaxed_load(&table->is_used))
			table->is_used = true;
		return true;
	}
	return false;
}

static bool remove_from(struct table *table, uintptr_t address, struct block *block)
{
	if (!relaxed_load(&table->is_used))
		return false;
	for (size_t at = home_of(table, address), end = at + WINDOW; at < end; at++) {
		if (relaxed_load(&table->addresses[at]) != address)
			continue;
		*block = table->blocks[at];
		atomic_store_explicit(&table->addresses[at], 0, memory_order_release);
		return true;
	}
	return false;
}

bool blocks_add(uintptr_t address, struct block block)
{
	if (counts && !enter_filter(address))
		return false;
	if (add_to(&tables[0], address, block) || add_to(&tables[1], address, block))
		return true;
	if (counts)
		leave_filter(address);
	return false;
}

bool blocks_remove(uintptr_t address, struct block *block)
{
	if (!remove_from(&tables[0], address, block) && !remove_from(&tables[1], address, block))
		return false;
	if (counts)
		leave_filter(address);
	return true;
}
