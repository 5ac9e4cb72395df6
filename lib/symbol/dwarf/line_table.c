#include "lib/symbol/dwarf/line_table.h"

#include <dwarf.h>

#define LONG_LENGTH_FOLLOWS UINT32_MAX
#define OLDEST_VERSION 2
#define NEWEST_VERSION 5
#define LAST_OPCODE UINT8_MAX

struct header {
	const struct ep_line_sections *sections;
	struct ep_cursor c;
	size_t offset_size;
};

/* A directory or a file. */
struct entry {
	const char *path;
	uint64_t directory;
};

static uint64_t take_number(struct ep_cursor *c, size_t size, bool big_endian)
{
	uint64_t value = ep_cursor_number(c, size);
	return big_endian ? __builtin_bswap64(value) >> (64 - 8 * size) : value;
}

static uint64_t take_field(struct header *h, size_t size)
{
	return take_number(&h->c, size, h->sections->big_endian);
}

static const char *take_string_in(struct header *h, struct ep_bytes section)
{
	uint64_t offset = take_field(h, h->offset_size);
	bool ends = offset < section.size && !section.data[section.size - 1];
	return ends ? (const char *)section.data + offset : NULL;
}

/* Sets whichever of the two the form holds. */
static void take_value(struct header *h, uint64_t form, const char **text, uint64_t *number)
{
	switch (form) {
	case DW_FORM_string:
		*text = ep_cursor_string(&h->c);
		break;
	case DW_FORM_line_strp:
		*text = take_string_in(h, h->sections->line_str);
		break;
	case DW_FORM_strp:
		*text = take_string_in(h, h->sections->str);
		break;
	case DW_FORM_udata:
		*number = ep_cursor_varint(&h->c);
		break;
	case DW_FORM_data1:
		*number = take_field(h, 1);
		break;
	case DW_FORM_data2:
		*number = take_field(h, 2);
		break;
	case DW_FORM_data4:
		*number = take_field(h, 4);
		break;
	case DW_FORM_data8:
		*number = take_field(h, 8);
		break;
	case DW_FORM_data16:
		ep_cursor_take(&h->c, 1, 16);
		break;
	case DW_FORM_block:
		ep_cursor_blob(&h->c);
		break;
	default:
		ep_cursor_fail(&h->c);
	}
}

static void add_entry(struct ep_line_table *table, struct entry entry, bool is_file)
{
	if (!is_file) {
		ep_vec_push(&table->directories, { entry.path });
		return;
	}
	bool has_directory = entry.directory < table->directories.count;
	ep_vec_push(&table->files,
		    { entry.path,
		      has_directory ? table->directories.items[entry.directory].name : NULL });
}

/* From version 5, a list begins with the contents and forms of its entries' fields. */
static void take_described_list(struct ep_line_table *table, struct header *h, bool of_files)
{
	unsigned fields = ep_cursor_u8(&h->c);
	const struct ep_cursor description = h->c;
	for (unsigned i = 0; i < 2 * fields; i++)
		ep_cursor_varint(&h->c);
	for (uint64_t count = ep_cursor_varint(&h->c); fields && count && !h->c.overrun; count--) {
		struct ep_cursor described = description;
		struct entry entry = { 0 }, other;
		for (unsigned i = 0; i < fields; i++) {
			uint64_t content = ep_cursor_varint(&described);
			take_value(h, ep_cursor_varint(&described),
				   content == DW_LNCT_path ? &entry.path : &other.path,
				   content == DW_LNCT_directory_index ? &entry.directory
								      : &other.directory);
		}
		add_entry(table, entry, of_files);
	}
}

/* Before that, entry 0 is not written, and an empty name ends the list. */
static void take_plain_lists(struct ep_line_table *table, struct header *h,
			     const char *unit_directory)
{
	add_entry(table, (struct entry){ unit_directory }, false);
	for (const char *path; *(path = ep_cursor_string(&h->c));)
		add_entry(table, (struct entry){ path }, false);
	add_entry(table, (struct entry){ 0 }, true);
	for (const char *path; *(path = ep_cursor_string(&h->c));) {
		add_entry(table, (struct entry){ path, ep_cursor_varint(&h->c) }, true);
		ep_cursor_varint(&h->c); /* Its time, */
		ep_cursor_varint(&h->c); /* and its size. */
	}
}

bool ep_line_table_open(struct ep_line_table *table, const struct ep_line_sections *sections,
			uint64_t offset, const char *unit_directory)
{
	*table = (struct ep_line_table){ 0 };
	struct header h = { sections, ep_cursor_over(sections->line.data, sections->line.size), 4 };
	ep_cursor_bytes(&h.c, offset);
	uint64_t length = take_field(&h, h.offset_size);
	if (length == LONG_LENGTH_FOLLOWS)
		length = take_field(&h, h.offset_size = 8);
	h.c = ep_cursor_split(&h.c, length);
	uint64_t version = take_field(&h, 2);
	if (version >= 5)
		take_field(&h, 2); /* The sizes of addresses and segments. */
	length = take_field(&h, h.offset_size);
	struct ep_cursor unit = h.c;
	h.c = ep_cursor_split(&unit, length);
	table->program = ep_cursor_bytes(&unit, unit.left);

	table->big_endian = sections->big_endian;
	table->instruction_size = ep_cursor_u8(&h.c);
	take_field(&h, version >= 4 ? 2 : 1); /* Only for VLIW machines, and for debuggers. */
	table->line_base = (int8_t)ep_cursor_u8(&h.c);
	table->line_range = ep_cursor_u8(&h.c);
	table->opcode_base = ep_cursor_u8(&h.c);
	table->operand_counts = ep_cursor_bytes(&h.c, table->opcode_base - UINT64_C(1));
	if (version >= 5) {
		take_described_list(table, &h, false);
		take_described_list(table, &h, true);
	} else {
		take_plain_lists(table, &h, unit_directory);
	}
	if (!h.c.overrun && table->line_range && version >= OLDEST_VERSION &&
	    version <= NEWEST_VERSION)
		return true;
	ep_line_table_free(table);
	return false;
}

/* The state machine's registers, as far as they matter here. */
struct machine {
	struct ep_line_span next; /* Its end is not used. */
	struct ep_line_span last; /* The row before, if the sequence has begun. */
	bool has_begun, is_discarded;
};

enum effect {
	NO_ROW,
	ROW,
	LAST_ROW,
};

static enum effect run_extended(struct ep_cursor *c, bool big_endian, uint64_t *address)
{
	struct ep_cursor operands = ep_cursor_split(c, ep_cursor_varint(c));
	uint8_t opcode = ep_cursor_u8(&operands);
	if (opcode == DW_LNE_set_address && operands.left && operands.left <= sizeof(*address))
		*address = take_number(&operands, operands.left, big_endian);
	return opcode == DW_LNE_end_sequence ? LAST_ROW : NO_ROW;
}

static enum effect run_opcode(const struct ep_line_table *table, struct ep_cursor *c,
			      struct ep_line_span *row)
{
	unsigned opcode = ep_cursor_u8(c), size = table->instruction_size;
	if (opcode >= table->opcode_base) {
		opcode -= table->opcode_base;
		row->start += (uint64_t)(opcode / table->line_range) * size;
		row->line += (uint32_t)table->line_base + opcode % table->line_range;
		return ROW;
	}
	switch (opcode) {
	case 0:
		return run_extended(c, table->big_endian, &row->start);
	case DW_LNS_copy:
		return ROW;
	case DW_LNS_advance_pc:
		row->start += ep_cursor_varint(c) * size;
		break;
	case DW_LNS_advance_line:
		row->line += (uint32_t)ep_cursor_signed_varint(c);
		break;
	case DW_LNS_set_file:
		row->file = ep_cursor_varint(c);
		break;
	case DW_LNS_const_add_pc:
		row->start +=
			(uint64_t)((LAST_OPCODE - table->opcode_base) / table->line_range) * size;
		break;
	case DW_LNS_fixed_advance_pc:
		row->start += take_number(c, 2, table->big_endian);
		break;
	default:
		for (unsigned left = table->operand_counts.data[opcode - 1]; left; left--)
			ep_cursor_varint(c);
	}
	return NO_ROW;
}

bool ep_line_table_run(const struct ep_line_table *table,
		       void (*callback)(void *context, const struct ep_line_span *span),
		       void *context)
{
	const struct machine fresh = { .next = { .file = 1, .line = 1 } };
	struct machine m = fresh;
	struct ep_cursor c = ep_cursor_over(table->program.data, table->program.size);
	while (c.left) {
		enum effect effect = run_opcode(table, &c, &m.next);
		if (effect == NO_ROW)
			continue;
		m.last.end = m.next.start;
		/* Linkers move the code that they discard to 0, 1 or -1, where it covers real code.
		 */
		if (!m.has_begun)
			m.is_discarded = m.next.start <= 1 || m.next.start == UINT64_MAX;
		else if (!m.is_discarded && m.last.start < m.last.end)
			callback(context, &m.last);
		m.last = m.next;
		m.has_begun = true;
		if (effect == LAST_ROW)
			m = fresh;
	}
	return !c.overrun;
}

void ep_line_table_free(struct ep_line_table *table)
{
	ep_vec_free(&table->directories);
	ep_vec_free(&table->files);
	*table = (struct ep_line_table){ 0 };
}
