#include "tests/fuzz/jit.h"

#include "tests/fuzz/fuzz.h"

#define MAX_LOOKUPS 16

static void parse_in_pieces(ep_jit_parser *parse, struct ep_jit_log *log, struct ep_bytes file,
			    size_t piece_size)
{
	for (size_t used = 0, written = 0; written < file.size;) {
		written = EP_MIN(written + piece_size, file.size);
		/* In memory of its own, so that a read past its end is caught. */
		EP_AUTO_FREE uint8_t *unread = ep_memdup(file.data + used, written - used);
		used += parse(log, (struct ep_bytes){ unread, written - used });
		ep_fuzz_require(used <= written);
	}
}

static void check_lookup(const struct ep_jit_table *table, uint64_t address, uint64_t time)
{
	const struct ep_jit_code *found = ep_jit_table_find(table, address, time), *last = NULL;
	ep_vec_for(code, &table->codes)
		if (address >= code->start && address - code->start < code->size &&
		    code->time <= time)
			last = code;
	if (last && last->known_by <= time) {
		ep_fuzz_require(found == last);
		return;
	}
	/* Without a sure time, it has a name only if no later code has another. */
	ep_fuzz_require(!found || address - found->start < found->size);
	ep_vec_for(code, &table->codes)
		if (found && code > found && address - code->start < code->size)
			ep_fuzz_require(code->name == found->name);
}

void ep_fuzz_jit_parser(ep_jit_parser *parse, const uint8_t *data, size_t size)
{
	if (!size)
		return;
	struct ep_bytes file = { data + 1, size - 1 };
	EP_CLEANUP(ep_jit_log_free) struct ep_jit_log whole = { 0 }, pieces = { 0 };
	parse(&whole, file);
	parse_in_pieces(parse, &pieces, file, 1 + data[0] + size / 64);
	ep_fuzz_require(whole.fault == pieces.fault);
	ep_fuzz_require(whole.table.codes.count == pieces.table.codes.count);
	for (size_t i = 0; i < EP_MIN(whole.table.codes.count, MAX_LOOKUPS); i++) {
		const struct ep_jit_code *a = &whole.table.codes.items[i],
					 *b = &pieces.table.codes.items[i];
		ep_fuzz_require(a->start == b->start && a->size == b->size && a->time == b->time &&
				strcmp(a->name, b->name) == 0);
		check_lookup(&whole.table, a->start, a->time);
		check_lookup(&whole.table, a->start + a->size - 1, UINT64_MAX);
		check_lookup(&whole.table, a->start + a->size, a->time - 1);
	}
}
