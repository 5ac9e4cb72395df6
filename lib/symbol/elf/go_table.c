#include "lib/symbol/elf/go_table.h"

#include <gelf.h>

#include "lib/event/abi.h"

#define WORD_SIZE 8
#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1
#define INDEX_ENTRY_SIZE 8 /* Where the function starts, and where it is described. */
#define NAME_OFFSET 4
#define SP_PROGRAM_OFFSET 16
#define MAX_TEXT_PADDING 64

static Elf_Scn *find_section(Elf *elf, const char *wanted, GElf_Shdr *header)
{
	size_t names;
	if (elf_getshdrstrndx(elf, &names) != 0)
		return NULL;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		const char *name = gelf_getshdr(section, header)
					   ? elf_strptr(elf, names, header->sh_name)
					   : NULL;
		if (name && strcmp(name, wanted) == 0)
			return section;
	}
	return NULL;
}

static struct ep_cursor cursor_at(struct ep_bytes bytes, uint64_t offset)
{
	struct ep_cursor cursor = ep_cursor_over(bytes.data, bytes.size);
	ep_cursor_take(&cursor, offset, 1);
	return cursor;
}

static struct ep_bytes bytes_from(struct ep_bytes bytes, uint64_t offset)
{
	struct ep_cursor cursor = cursor_at(bytes, offset);
	return (struct ep_bytes){ cursor.pos, cursor.left };
}

static uint32_t u32_at(struct ep_bytes bytes, uint64_t offset)
{
	struct ep_cursor cursor = cursor_at(bytes, offset);
	return ep_cursor_u32(&cursor);
}

/* From the start of the text. The entry after the last function has the end. */
static uint32_t function_start(const struct ep_go_table *table, uint64_t index)
{
	return u32_at(table->functions, index * INDEX_ENTRY_SIZE);
}

/* The runtime's moduledata starts with the table's address, and has the range of the code. */
static uint64_t text_in_module(struct ep_words data, const struct ep_go_table *table,
			       uint64_t table_address)
{
	enum {
		MIN_PC = 20,
		MAX_PC,
		TEXT
	};
	for (size_t at = 0; at + TEXT < data.count; at++) {
		uint64_t text = ep_word(data, at + TEXT);
		if (ep_word(data, at) == table_address &&
		    ep_word(data, at + MIN_PC) == text + function_start(table, 0))
			return text;
	}
	return 0;
}

/* The header may leave the text's address out. If moduledata is to be filled in at run time too, it
 * is that of .text, provided that there is nothing but Go in there. */
static uint64_t find_text(Elf *elf, const struct ep_go_table *table, uint64_t table_address)
{
	GElf_Shdr text;
	Elf_Scn *module =
		find_section(elf, ".go.module", &text) ?: find_section(elf, ".noptrdata", &text);
	Elf_Data *data = module ? elf_rawdata(module, NULL) : NULL;
	uint64_t found =
		data && data->d_buf
			? text_in_module((struct ep_words){ data->d_buf, data->d_size / WORD_SIZE },
					 table, table_address)
			: 0;
	if (found)
		return found;
	if (!find_section(elf, ".text", &text) ||
	    text.sh_size - function_start(table, table->function_count) > MAX_TEXT_PADDING)
		return 0;
	return text.sh_addr;
}

struct ep_go_table ep_go_table_open(Elf *elf)
{
	GElf_Shdr header;
	Elf_Scn *section = find_section(elf, ".gopclntab", &header);
	if (!section)
		section = find_section(elf, ".data.rel.ro.gopclntab", &header);
	Elf_Data *data = section ? elf_rawdata(section, NULL) : NULL;
	if (!data || !data->d_buf)
		return (struct ep_go_table){ 0 };

	struct ep_bytes all = { data->d_buf, data->d_size };
	struct ep_cursor c = cursor_at(all, 0);
	struct ep_go_table table;
	uint32_t magic = ep_cursor_u32(&c);
	table.flags_offset = magic == MAGIC_1_18 ? 37 : 41;
	ep_cursor_u16(&c);
	table.pc_unit = ep_cursor_u8(&c);
	unsigned pointer_size = ep_cursor_u8(&c);
	table.function_count = ep_cursor_u64(&c);
	ep_cursor_u64(&c); /* The number of files. */
	table.text = ep_cursor_u64(&c);
	table.names = bytes_from(all, ep_cursor_u64(&c));
	ep_cursor_take(&c, 2, WORD_SIZE); /* The units and the files. */
	table.programs = bytes_from(all, ep_cursor_u64(&c));
	table.functions = bytes_from(all, ep_cursor_u64(&c));
	if (c.overrun || (magic != MAGIC_1_18 && magic != MAGIC_1_20) ||
	    pointer_size != WORD_SIZE ||
	    table.function_count >= table.functions.size / INDEX_ENTRY_SIZE)
		return (struct ep_go_table){ 0 };
	if (!table.text)
		table.text = find_text(elf, &table, header.sh_addr);
	return table.text ? table : (struct ep_go_table){ 0 };
}

static bool describe(const struct ep_go_table *table, uint64_t index, struct ep_go_function *out)
{
	struct ep_bytes record = bytes_from(table->functions,
					    u32_at(table->functions, index * INDEX_ENTRY_SIZE + 4));
	if (record.size <= table->flags_offset)
		return false;
	struct ep_cursor name = cursor_at(table->names, u32_at(record, NAME_OFFSET));
	uint32_t sp_program = u32_at(record, SP_PROGRAM_OFFSET);
	*out = (struct ep_go_function){
		.start = table->text + function_start(table, index),
		.end = table->text + function_start(table, index + 1),
		.name = ep_cursor_string(&name),
		.sp_program = cursor_at(table->programs, sp_program),
		.flags = record.data[table->flags_offset],
	};
	return sp_program != 0; /* C functions are listed without one. */
}

bool ep_go_table_find(const struct ep_go_table *table, uint64_t address, struct ep_go_function *out)
{
	uint64_t offset = address - table->text, low = 0, high = table->function_count;
	if (offset < function_start(table, low) || offset >= function_start(table, high))
		return false;
	while (high - low > 1) {
		uint64_t middle = low + (high - low) / 2;
		*(offset < function_start(table, middle) ? &high : &low) = middle;
	}
	return describe(table, low, out);
}
