#include "lib/unwind/golang.h"

#include <gelf.h>

#include "lib/base/cursor.h"

#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1
#define INDEX_ENTRY_SIZE 8 /* Where the function starts, and where it is described. */
#define NAME_OFFSET 4
#define SP_PROGRAM_OFFSET 16
#define MAX_TEXT_PADDING 64

enum function_flag {
	TOP_FRAME = 1 << 0,
	WRITES_SP = 1 << 1,
};

struct function {
	uint64_t start;
	const char *name;
	uint32_t sp_program;
	uint8_t flags;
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

/* The header may leave the text's address to be filled in at run time. It is then that of .text, if
 * there is nothing but Go in there. */
static uint64_t find_text(Elf *elf, const struct ep_go_table *table)
{
	GElf_Shdr text;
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
	ep_cursor_take(&c, 2, EP_WORD_SIZE); /* The units and the files. */
	table.programs = bytes_from(all, ep_cursor_u64(&c));
	table.functions = bytes_from(all, ep_cursor_u64(&c));
	if (c.overrun || (magic != MAGIC_1_18 && magic != MAGIC_1_20) ||
	    pointer_size != EP_WORD_SIZE ||
	    table.function_count >= table.functions.size / INDEX_ENTRY_SIZE)
		return (struct ep_go_table){ 0 };
	if (!table.text)
		table.text = find_text(elf, &table);
	return table.text ? table : (struct ep_go_table){ 0 };
}

static bool find_function(const struct ep_go_table *table, uint64_t address, struct function *out)
{
	uint64_t offset = address - table->text, low = 0, high = table->function_count;
	if (offset < function_start(table, low) || offset >= function_start(table, high))
		return false;
	while (high - low > 1) {
		uint64_t middle = low + (high - low) / 2;
		*(offset < function_start(table, middle) ? &high : &low) = middle;
	}
	struct ep_bytes record =
		bytes_from(table->functions, u32_at(table->functions, low * INDEX_ENTRY_SIZE + 4));
	if (record.size <= table->flags_offset)
		return false;
	struct ep_cursor name = cursor_at(table->names, u32_at(record, NAME_OFFSET));
	*out = (struct function){
		.start = table->text + function_start(table, low),
		.name = ep_cursor_string(&name),
		.sp_program = u32_at(record, SP_PROGRAM_OFFSET),
		.flags = record.data[table->flags_offset],
	};
	return out->sp_program != 0; /* C functions are listed without one. */
}

/* How far the stack pointer is below where it was on entry, or -1. The program is a list of changes
 * to that value, each with the length of code that it holds for. */
static int32_t frame_size(const struct ep_go_table *table, const struct function *function,
			  uint64_t address)
{
	struct ep_cursor program = cursor_at(table->programs, function->sp_program);
	uint64_t size = UINT64_MAX, end = function->start;
	while (end <= address) {
		uint64_t change = ep_cursor_delta(&program);
		end += ep_cursor_varint(&program) * table->pc_unit;
		if (!change || program.overrun)
			return -1;
		size += change;
	}
	return size <= INT32_MAX ? (int32_t)size : -1;
}

static struct ep_rule plain_rule(const struct ep_arch *arch, int64_t size)
{
	bool is_linked = arch->has_link_register;
	int64_t return_offset = is_linked ? -size : -EP_WORD_SIZE;
	struct ep_rule rule = {
		.cfa = ep_location(EP_IS_REGISTER, arch->sp,
				   is_linked ? size : size + EP_WORD_SIZE),
		.return_address = is_linked && !size ? ep_location(EP_IS_REGISTER, arch->link, 0)
						     : ep_at_cfa(return_offset),
	};
	if (size) { /* The table does not say when the prologue has made the frame record. */
		rule.flags = EP_RULE_HAS_RECORD;
		ep_rule_save(&rule, arch->fp,
			     ep_location(EP_AT_CFA_IF_LINKED, 0, return_offset - EP_WORD_SIZE));
	}
	return rule;
}

/* Such a function moves to the thread's system stack. One with a frame record leads back to the
 * goroutine, unless it gives that up. The others are the first frame of that stack. */
static struct ep_rule switching_rule(const struct ep_arch *arch, const struct function *function,
				     int32_t size, bool is_return)
{
	if (size && strcmp(function->name, "runtime.mcall") != 0 &&
	    strcmp(function->name, "runtime.morestack") != 0)
		return ep_frame_pointer_rule(arch);
	/* If it was interrupted, nothing says which stack it is on. */
	return (struct ep_rule){ .flags = is_return ? EP_RULE_OUTERMOST : 0 };
}

bool ep_go_rule(const struct ep_arch *arch, const struct ep_go_table *table, uint64_t address,
		bool is_return, struct ep_rule *rule)
{
	struct function function;
	if (!find_function(table, address, &function))
		return false;
	int32_t size = frame_size(table, &function, address);
	if (size < 0)
		return false;
	if (function.flags & TOP_FRAME)
		*rule = (struct ep_rule){ .flags = EP_RULE_OUTERMOST };
	else if (function.flags & WRITES_SP)
		*rule = switching_rule(arch, &function, size, is_return);
	else
		*rule = plain_rule(arch, size);
	return true;
}
