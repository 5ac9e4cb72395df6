/* The functions that a JIT compiler has announced, in order. Unlike a symtab it can be searched
 * while it grows, and knows what was at an address when. Zero is empty. */
#pragma once
#include "lib/base/pool.h"

#define EP_MAX_JIT_NAME 4096 /* Longer names are cut. */

struct ep_jit_unwind_table {
	uint32_t offset; /* From the end of the code, once that is rounded up to 8 bytes. */
	uint32_t size;
	uint8_t eh_frame[];
};

struct ep_jit_line {
	uint32_t offset, line; /* From this far into the code, up to the next one. */
	const char *file;
};

struct ep_jit_lines {
	size_t count;
	struct ep_jit_line items[]; /* By offset. */
};

struct ep_jit_code {
	uint64_t start, size;
	uint64_t time;	  /* From when it was there; 0 if that is not known. */
	const char *name; /* Lasts as long as the table. */
	const struct ep_jit_unwind_table *unwind_table; /* The same; NULL if it came with none. */
	const struct ep_jit_lines *lines;		/* The same again. */
	uint64_t known_by; /* When it was surely there. It may have come at any moment since `time`.
			    */
};

struct ep_jit_table {
	EP_VEC(struct ep_jit_code) codes; /* Code number n is codes.items[n - 1]. */
	struct ep_pool names;		  /* And files, and tables of both kinds. */
	/* Memory is cut into cells at several scales. Code is listed in the one or two cells that
	 * it touches at the scale of its own size. */
	EP_VEC(ep_u32_vec) cells;
	struct ep_map cell_numbers;
	uint32_t used_scales;
};

/* Returns its number, or 0 if it has no name or no bytes. Time never runs backwards: one that is
 * earlier than the last is raised to it. */
uint32_t ep_jit_table_add(struct ep_jit_table *table, uint64_t start, uint64_t size, uint64_t time,
			  struct ep_bytes name);
/* The code that was at the address at that time; NULL if there was none, or if it could be either
 * of two. A runtime may announce code after it has begun to run, so later code is taken if no other
 * was ever there. It lasts until the table next grows. */
const struct ep_jit_code *ep_jit_table_find(const struct ep_jit_table *table, uint64_t address,
					    uint64_t time);
/* Says that the codes after the first `count` came at some time between these two. */
void ep_jit_table_date(struct ep_jit_table *table, size_t count, uint64_t earliest,
		       uint64_t latest);
/* NULL if the address has none. */
const struct ep_jit_line *ep_jit_code_line(const struct ep_jit_code *code, uint64_t address);
void ep_jit_table_free(struct ep_jit_table *table); /* Leaves it empty and usable. */

static inline uint64_t ep_jit_table_last_time(const struct ep_jit_table *table)
{
	return table->codes.count ? ep_vec_last(&table->codes)->time : 0;
}
