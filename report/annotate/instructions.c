/* A function's instructions, each with its target, cost and line. */
#include <inttypes.h>

#include "report/annotate/rows.h"

static const char *name_target(struct ep_row_maker *maker, const struct ep_decoded *decoded,
			       struct ep_map *jumped_to)
{
	EP_AUTO_BUFFER ep_buffer name = { 0 };
	uint64_t offset = decoded->target - maker->annotation->start;
	if (decoded->refers == EP_REFERS_TO_DATA) {
		ep_object_code_name_slot(maker->code, decoded->target, &name);
	} else if (decoded->refers == EP_REFERS_TO_CODE && offset &&
		   offset < maker->annotation->size) {
		ep_buffer_printf(&name, "+0x%" PRIx64, offset);
		*ep_map_at(jumped_to, decoded->target) = true;
	} else if (decoded->refers == EP_REFERS_TO_CODE) {
		ep_object_code_name(maker->code, decoded->target, &name);
	}
	return ep_rows_keep(maker, ep_buffer_string(&name));
}

void ep_instructions_decode(struct ep_row_maker *maker, struct ep_disassembler *disassembler,
			    struct ep_bytes code)
{
	EP_CLEANUP(ep_map_free) struct ep_map jumped_to = { 0 };
	struct ep_decoded decoded;
	for (size_t at = 0; at < code.size; at += decoded.size) {
		uint64_t address = maker->annotation->start + at;
		ep_disassemble(disassembler, (struct ep_bytes){ code.data + at, code.size - at },
			       address, &decoded);
		struct ep_annotation_row row = { EP_ROW_INSTRUCTION, .address = address };
		row.text = ep_rows_keep(maker, decoded.text);
		row.target = name_target(maker, &decoded, &jumped_to);
		ep_vec_push(&maker->instructions, { row });
	}
	ep_vec_for(listed, &maker->instructions)
		listed->row.is_jumped_to = ep_map_get(&jumped_to, listed->row.address);
	maker->decoded_size = code.size;
}

static uint32_t keep_raw(struct ep_row_maker *maker, const char *text)
{
	return ep_pool_add_string(&maker->annotation->strings, text);
}

static void add_site(struct ep_row_maker *maker, struct ep_listed_instruction *listed,
		     const struct ep_site *site)
{
	const struct ep_catalog *catalog = maker->catalog;
	const struct ep_location *at =
		&catalog->locations.items[catalog->frames.items[site->frame].location];
	ep_cost_add(&listed->row.cost, site->cost);
	if (at->file && !listed->place.file)
		listed->place = (struct ep_file_line){
			keep_raw(maker, ep_catalog_string(catalog, at->file)), at->line,
			keep_raw(maker, ep_catalog_string(catalog, at->function))
		};
}

static int compare_instructions(const void *left, const void *right)
{
	const struct ep_listed_instruction *a = left, *b = right;
	return EP_COMPARE(a->row.address, b->row.address);
}

void ep_instructions_add_costs(struct ep_row_maker *maker)
{
	size_t decoded = maker->instructions.count, at = 0;
	for (size_t i = 0; i < maker->sites.count; i++) {
		const struct ep_site *site = &maker->sites.items[i];
		if (site->address - maker->annotation->start < maker->decoded_size) {
			while (at + 1 < decoded &&
			       maker->instructions.items[at + 1].row.address <= site->address)
				at++;
			add_site(maker, &maker->instructions.items[at], site);
			continue;
		}
		if (!i || site[-1].address != site->address)
			ep_vec_push(&maker->instructions,
				    { { EP_ROW_INSTRUCTION, .text = "", .address = site->address,
					.target = "" } });
		add_site(maker, ep_vec_last(&maker->instructions), site);
	}
	ep_vec_sort(&maker->instructions, compare_instructions);
}

void ep_instructions_want_lines(struct ep_row_maker *maker)
{
	ep_vec_for(listed, &maker->instructions)
		ep_object_code_want_line(maker->code, listed->row.address);
}

void ep_instructions_add_lines(struct ep_row_maker *maker)
{
	const struct ep_pool *strings = &maker->code->strings;
	ep_instructions_want_lines(maker);
	ep_vec_for(listed, &maker->instructions) {
		struct ep_code_line line = ep_object_code_line(maker->code, listed->row.address);
		if (!line.file)
			continue;
		struct ep_file_line place = {
			keep_raw(maker, ep_pool_string(strings, line.file)), line.line,
			keep_raw(maker, ep_pool_string(strings, line.inlined))
		};
		*ep_map_at(&maker->trusted_files, place.file) = true;
		if (!listed->place.file)
			listed->place = place;
	}
}
