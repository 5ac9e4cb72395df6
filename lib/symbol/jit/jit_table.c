#include "lib/symbol/jit/jit_table.h"

#define SCALES 15 /* Cells of 128 bytes, 2 KiB, and so on up to half of all memory. */

#define MAX_REPEATS 1024 /* Of one name at one address. */

static unsigned cell_bits(unsigned scale)
{
	return 7 + 4 * scale;
}

static uint64_t cell_key(unsigned scale, uint64_t address)
{
	return address >> cell_bits(scale) << 4 | scale;
}

static void list_in_cell(struct ep_jit_table *table, uint64_t key, uint32_t code)
{
	uint64_t *number = ep_map_at(&table->cell_numbers, key);
	if (!*number) {
		ep_vec_push(&table->cells, { 0 });
		*number = table->cells.count;
	}
	ep_vec_push(&table->cells.items[*number - 1], code);
}

uint32_t ep_jit_table_add(struct ep_jit_table *table, uint64_t start, uint64_t size, uint64_t time,
			  struct ep_bytes name)
{
	if (!size || start + size < start || !name.size)
		return 0;
	uint32_t string = ep_pool_add(&table->names, name.data, EP_MIN(name.size, EP_MAX_JIT_NAME));
	ep_vec_push(&table->codes, { start, size, EP_MAX(time, ep_jit_table_last_time(table)),
				     ep_pool_string(&table->names, string) });
	uint32_t number = (uint32_t)table->codes.count;
	ep_vec_last(&table->codes)->known_by = time ? ep_jit_table_last_time(table) : UINT64_MAX;

	unsigned scale = 0;
	while (scale + 1 < SCALES && (size - 1) >> cell_bits(scale))
		scale++;
	table->used_scales |= 1u << scale;
	uint64_t first = cell_key(scale, start), last = cell_key(scale, start + size - 1);
	list_in_cell(table, first, number);
	if (last != first)
		list_in_cell(table, last, number);
	return number;
}

/* How many codes were there by that time. */
static uint32_t count_until(const struct ep_jit_table *table, uint64_t time)
{
	size_t low = 0, high = table->codes.count;
	if (ep_jit_table_last_time(table) <= time)
		return (uint32_t)high;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (table->codes.items[middle].time <= time)
			low = middle + 1;
		else
			high = middle;
	}
	return (uint32_t)low;
}

/* The highest code number up to `limit` that holds the address, or 0. */
static uint32_t newest(const struct ep_jit_table *table, uint64_t address, uint32_t limit)
{
	uint32_t best = 0;
	for (unsigned scale = 0; table->used_scales >> scale; scale++) {
		uint64_t number = ep_map_get(&table->cell_numbers, cell_key(scale, address));
		if (!number)
			continue;
		const ep_u32_vec *cell = &table->cells.items[number - 1];
		size_t low = 0, high = cell->count;
		while (low < high) {
			size_t middle = low + (high - low) / 2;
			if (cell->items[middle] <= limit)
				low = middle + 1;
			else
				high = middle;
		}
		while (low-- && cell->items[low] > best) {
			const struct ep_jit_code *code = &table->codes.items[cell->items[low] - 1];
			if (address - code->start < code->size)
				best = cell->items[low];
		}
	}
	return best;
}

const struct ep_jit_code *ep_jit_table_find(const struct ep_jit_table *table, uint64_t address,
					    uint64_t time)
{
	uint32_t number = newest(table, address, count_until(table, time));
	if (number && table->codes.items[number - 1].known_by <= time)
		return &table->codes.items[number - 1];
	/* All that came after the last one that was surely there must have its name. */
	const struct ep_jit_code *found = NULL;
	number = newest(table, address, UINT32_MAX);
	for (size_t count = 0; number; number = newest(table, address, number - 1)) {
		const struct ep_jit_code *code = &table->codes.items[number - 1];
		if ((found && found->name != code->name) || count++ == MAX_REPEATS)
			return NULL;
		found = code;
		if (code->known_by <= time)
			break;
	}
	return found;
}

void ep_jit_table_date(struct ep_jit_table *table, size_t count, uint64_t earliest, uint64_t latest)
{
	struct ep_jit_code *codes = table->codes.items;
	for (size_t i = count; i < table->codes.count; i++) {
		codes[i].time = EP_MAX(earliest, i ? codes[i - 1].time : 0);
		codes[i].known_by = latest;
	}
}

const struct ep_jit_line *ep_jit_code_line(const struct ep_jit_code *code, uint64_t address)
{
	size_t low = 0, high = code->lines ? code->lines->count : 0;
	while (low < high) {
		size_t middle = (low + high) / 2;
		if (code->lines->items[middle].offset <= address - code->start)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? &code->lines->items[low - 1] : NULL;
}

void ep_jit_table_free(struct ep_jit_table *table)
{
	ep_vec_for(cell, &table->cells)
		ep_vec_free(cell);
	ep_vec_free(&table->cells);
	ep_vec_free(&table->codes);
	ep_pool_free(&table->names);
	ep_map_free(&table->cell_numbers);
	table->used_scales = 0;
}
