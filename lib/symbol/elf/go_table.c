#include "lib/symbol/elf/go_table.h"

#include <gelf.h>

#include "lib/event/abi.h"

#define WORD_SIZE 8
#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1
#define INDEX_ENTRY_SIZE 8 /* Where the function starts, and where it is described. */
#define MAX_TEXT_PADDING 64
#define MAX_INLINE_DEPTH 128

/* In a function's record. Its lists of further programs and of data follow the flags' word. */
enum {
	NAME_OFFSET = 4,
	SP_PROGRAM_OFFSET = 16,
	FILE_PROGRAM_OFFSET = 20,
	LINE_PROGRAM_OFFSET = 24,
	PROGRAM_COUNT_OFFSET = 28,
	UNIT_OFFSET = 32,
	START_LINE_OFFSET = 36, /* From Go 1.20. */
	FLAGS_OFFSET_1_18 = 37,
	FLAGS_OFFSET_1_20 = 41,
	INLINE_PROGRAM = 2, /* The places in those lists. */
	INLINE_TREE = 3,
};

/* Words of moduledata. */
enum {
	MODULE_MIN_PC = 20,
	MODULE_TEXT = 22,
	MODULE_TYPES_1_18 = 35,
	MODULE_TYPES_1_20 = 37,
};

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

/* The runtime's moduledata, from its start; empty if it is filled in at run time. It begins with
 * the table's address, and has the range of the code. */
static struct ep_words find_module(Elf *elf, const struct ep_go_table *table)
{
	GElf_Shdr header;
	Elf_Scn *section = find_section(elf, ".go.module", &header)
				   ?: find_section(elf, ".noptrdata", &header);
	Elf_Data *data = section ? elf_rawdata(section, NULL) : NULL;
	struct ep_words words = { data ? data->d_buf : NULL,
				  data && data->d_buf ? data->d_size / WORD_SIZE : 0 };
	for (; words.count > MODULE_TEXT; words.data += WORD_SIZE, words.count--)
		if (ep_word(words, 0) == table->address &&
		    ep_word(words, MODULE_MIN_PC) ==
			    ep_word(words, MODULE_TEXT) + function_start(table, 0))
			return words;
	return (struct ep_words){ 0 };
}

/* The header may leave the text's address out. If moduledata is to be filled in at run time too, it
 * is that of .text, provided that there is nothing but Go in there. */
static uint64_t find_text(Elf *elf, const struct ep_go_table *table)
{
	struct ep_words module = find_module(elf, table);
	GElf_Shdr text;
	if (module.count)
		return ep_word(module, MODULE_TEXT);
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
	struct ep_go_table table = { .address = header.sh_addr };
	uint32_t magic = ep_cursor_u32(&c);
	table.flags_offset = magic == MAGIC_1_18 ? FLAGS_OFFSET_1_18 : FLAGS_OFFSET_1_20;
	ep_cursor_u16(&c);
	table.pc_unit = ep_cursor_u8(&c);
	unsigned pointer_size = ep_cursor_u8(&c);
	table.function_count = ep_cursor_u64(&c);
	ep_cursor_u64(&c); /* The number of files. */
	table.text = ep_cursor_u64(&c);
	table.names = bytes_from(all, ep_cursor_u64(&c));
	table.units = bytes_from(all, ep_cursor_u64(&c));
	table.files = bytes_from(all, ep_cursor_u64(&c));
	table.programs = bytes_from(all, ep_cursor_u64(&c));
	table.functions = bytes_from(all, ep_cursor_u64(&c));
	if (c.overrun || (magic != MAGIC_1_18 && magic != MAGIC_1_20) ||
	    pointer_size != WORD_SIZE ||
	    table.function_count >= table.functions.size / INDEX_ENTRY_SIZE)
		return (struct ep_go_table){ 0 };
	if (!table.text)
		table.text = find_text(elf, &table);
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
		.record = record,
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

int32_t ep_go_value_at(const struct ep_go_table *table, const struct ep_go_function *function,
		       struct ep_cursor program, uint64_t address)
{
	uint64_t value = UINT64_MAX, end = function->start;
	for (bool is_first = true; end <= address; is_first = false) {
		uint64_t change = ep_cursor_delta(&program);
		end += ep_cursor_varint(&program) * table->pc_unit;
		if ((!change && !is_first) || program.overrun)
			return -1;
		value += change;
	}
	return value <= INT32_MAX ? (int32_t)value : -1;
}

/* The bytes from the address that functions' data is counted from; none if that is not known. In
 * moduledata it follows the range of the types and the start of the read-only data. */
static struct ep_bytes find_function_data(Elf *elf, const struct ep_go_table *table)
{
	struct ep_words module = find_module(elf, table);
	size_t types =
		table->flags_offset == FLAGS_OFFSET_1_18 ? MODULE_TYPES_1_18 : MODULE_TYPES_1_20;
	if (module.count <= types + 3 || ep_word(module, types + 1) < ep_word(module, types))
		return (struct ep_bytes){ 0 };
	uint64_t address = ep_word(module, types + 3);
	GElf_Shdr header;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (!gelf_getshdr(section, &header) || !(header.sh_flags & SHF_ALLOC) ||
		    address - header.sh_addr >= header.sh_size)
			continue;
		Elf_Data *data = elf_rawdata(section, NULL);
		if (data && data->d_buf)
			return bytes_from((struct ep_bytes){ data->d_buf, data->d_size },
					  address - header.sh_addr);
	}
	return (struct ep_bytes){ 0 };
}

struct line_reader {
	struct ep_go_table table;
	struct ep_bytes function_data;
	struct ep_go_function function;
};

/* Runs the program that the function's record names at that offset. */
static int32_t value_at(const struct line_reader *r, uint64_t offset, uint64_t address)
{
	uint32_t program = u32_at(r->function.record, offset);
	return program ? ep_go_value_at(&r->table, &r->function,
					cursor_at(r->table.programs, program), address)
		       : -1;
}

static const char *string_at(struct ep_bytes strings, uint32_t offset)
{
	struct ep_cursor cursor = cursor_at(strings, offset);
	const char *text = ep_cursor_string(&cursor);
	return *text ? text : NULL;
}

static struct ep_srcline place_at(const struct line_reader *r, uint64_t address)
{
	int32_t file = value_at(r, FILE_PROGRAM_OFFSET, address);
	int32_t line = value_at(r, LINE_PROGRAM_OFFSET, address);
	if (file < 0 || line < 0)
		return (struct ep_srcline){ 0 };
	uint64_t number = u32_at(r->function.record, UNIT_OFFSET) + (uint64_t)file;
	return (struct ep_srcline){ NULL,
				    string_at(r->table.files, u32_at(r->table.units, 4 * number)),
				    (uint32_t)line };
}

/* If the address is in an inlined call, names that in *place and moves it to the call. */
static int leave_inlined_call(const struct line_reader *r, uint64_t *address,
			      struct ep_srcline *place)
{
	const struct ep_bytes record = r->function.record;
	uint64_t lists = r->table.flags_offset + 3, programs = u32_at(record, PROGRAM_COUNT_OFFSET);
	int32_t index =
		programs > INLINE_PROGRAM ? value_at(r, lists + 4 * INLINE_PROGRAM, *address) : -1;
	if (index < 0)
		return 0;
	bool is_old = r->table.flags_offset == FLAGS_OFFSET_1_18;
	uint64_t tree = u32_at(record, lists + 4 * (programs + INLINE_TREE));
	struct ep_cursor call = cursor_at(
		r->function_data, tree + (uint64_t)index * (is_old ? 20 : 16) + (is_old ? 12 : 4));
	uint32_t name = ep_cursor_u32(&call);
	*address = r->function.start + ep_cursor_u32(&call);
	place->function_line = is_old ? 0 : ep_cursor_u32(&call);
	place->function = string_at(r->table.names, name);
	/* A name starts after the end of another, unless the tree has been misread. */
	bool is_sound = !call.overrun && place->function && (!name || !place->function[-1]) &&
			*address < r->function.end;
	return is_sound ? 1 : -1;
}

/* Fills the end of `places`, and returns how many it used. */
static size_t find_places(const struct line_reader *r, uint64_t address,
			  struct ep_srcline places[MAX_INLINE_DEPTH])
{
	for (size_t depth = 1; depth <= MAX_INLINE_DEPTH; depth++) {
		struct ep_srcline *place = &places[MAX_INLINE_DEPTH - depth];
		*place = place_at(r, address);
		int inlined = leave_inlined_call(r, &address, place);
		if (inlined < 0 || !place->file)
			break;
		if (inlined)
			continue;
		place->function_line = r->table.flags_offset == FLAGS_OFFSET_1_18
					       ? place_at(r, r->function.start).line
					       : u32_at(r->function.record, START_LINE_OFFSET);
		return depth;
	}
	return 0;
}

void ep_go_lines(Elf *elf, const uint64_t *addresses, size_t count, ep_lines_callback *callback,
		 void *context)
{
	struct line_reader r = { ep_go_table_open(elf) };
	if (!r.table.function_count)
		return;
	r.function_data = find_function_data(elf, &r.table);
	struct ep_srcline places[MAX_INLINE_DEPTH];
	for (size_t i = 0; i < count; i++) {
		size_t depth = ep_go_table_find(&r.table, addresses[i], &r.function)
				       ? find_places(&r, addresses[i], places)
				       : 0;
		if (depth)
			callback(context, i, places + MAX_INLINE_DEPTH - depth, depth);
	}
}
