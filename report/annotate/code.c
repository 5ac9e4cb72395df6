#include "report/annotate/code.h"

#include <gelf.h>
#include <inttypes.h>

#include "lib/symbol/demangle.h"

struct ep_slot {
	const char *symbol; /* Mangled; NULL for an address in the object itself. */
	uint64_t address;
};

void ep_object_code_free(struct ep_object_code *code)
{
	ep_map_free(&code->sampled_functions);
	ep_map_free(&code->slots);
	ep_vec_free(&code->slot_targets);
	ep_map_free(&code->attachments);
	ep_vec_free(&code->wanted);
	ep_map_free(&code->line_numbers);
	ep_vec_free(&code->lines);
	ep_pool_free(&code->strings);
}

static bool is_this_object(const struct ep_object_code *code, uint32_t number)
{
	const struct ep_object *ours = &code->catalog->objects.items[code->object];
	const struct ep_object *other = &code->catalog->objects.items[number];
	return number == code->object ||
	       (ours->id.size && ours->id.size == other->id.size && ours->base == other->base &&
		memcmp(ours->id.bytes, other->id.bytes, ours->id.size) == 0);
}

void ep_object_code_init(struct ep_object_code *code, const struct ep_catalog *catalog,
			 uint32_t object, struct ep_dsos *dsos)
{
	struct ep_dso_info info = ep_catalog_object_info(catalog, object);
	*code = (struct ep_object_code){ catalog, object, ep_dsos_for_stored(dsos, &info) };
	ep_vec_for(attachment, &catalog->attachments)
		if (attachment->kind == EP_ATTACHED_CODE &&
		    is_this_object(code, attachment->object))
			*ep_map_at(&code->attachments, attachment->address) =
				(uint64_t)(attachment - catalog->attachments.items) + 1;
}

bool ep_object_code_read(struct ep_object_code *code, const struct ep_function *function,
			 ep_buffer *bytes)
{
	struct ep_bytes found = { 0 };
	if (!(code->catalog->objects.items[code->object].flags & EP_OBJECT_FILE_OFFSETS))
		found = ep_dso_code(code->dso, function->start, function->size);
	bool has_binary = found.size;
	uint64_t attached = ep_map_get(&code->attachments, function->start);
	if (attached)
		found = code->catalog->attachments.items[attached - 1].bytes;
	ep_buffer_put(bytes, found.data, EP_MIN(found.size, function->size));
	return has_binary;
}

void ep_object_code_want_line(struct ep_object_code *code, uint64_t address)
{
	uint64_t *number = ep_map_at(&code->line_numbers, address);
	if (*number)
		return;
	ep_vec_push(&code->wanted, address);
	ep_vec_push(&code->lines, { 0 });
	*number = code->lines.count;
}

static void take_places(void *context, size_t index, const struct ep_srcline *places, size_t depth)
{
	struct ep_object_code *code = context;
	if (!depth)
		return;
	const struct ep_srcline *inner = &places[depth - 1];
	code->lines.items[ep_map_get(&code->line_numbers, code->wanted.items[index]) - 1] =
		(struct ep_code_line){ ep_pool_add_string(&code->strings, inner->file), inner->line,
				       ep_pool_add_string(&code->strings,
							  depth > 1 ? inner->function : NULL) };
}

static int compare_addresses(const void *left, const void *right)
{
	return EP_COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

struct ep_code_line ep_object_code_line(struct ep_object_code *code, uint64_t address)
{
	ep_object_code_want_line(code, address);
	ep_vec_sort(&code->wanted, compare_addresses);
	ep_dso_lines(code->dso, code->wanted.items, code->wanted.count, take_places, code);
	code->wanted.count = 0;
	return code->lines.items[ep_map_get(&code->line_numbers, address) - 1];
}

const char *ep_object_code_machine(struct ep_object_code *code)
{
	GElf_Ehdr header;
	if (!gelf_getehdr(ep_dso_elf(code->dso), &header))
		return NULL;
	switch (header.e_machine) {
	case EM_X86_64:
		return "x86_64";
	case EM_386:
		return "i686";
	case EM_AARCH64:
		return "aarch64";
	default:
		return "another architecture";
	}
}

static void add_slots(struct ep_object_code *code, Elf *elf, Elf_Scn *section,
		      const GElf_Shdr *header)
{
	Elf_Scn *table = elf_getscn(elf, header->sh_link);
	Elf_Data *relocations = elf_getdata(section, NULL), *symbols = elf_getdata(table, NULL);
	GElf_Shdr table_header;
	GElf_Rela relocation;
	if (!gelf_getshdr(table, &table_header))
		return;
	for (int i = 0; gelf_getrela(relocations, i, &relocation); i++) {
		struct ep_slot slot = { .address = (uint64_t)relocation.r_addend };
		uint64_t type = GELF_R_TYPE(relocation.r_info);
		GElf_Sym symbol;
		if ((type == R_X86_64_GLOB_DAT || type == R_X86_64_JUMP_SLOT) &&
		    gelf_getsym(symbols, (int)GELF_R_SYM(relocation.r_info), &symbol))
			slot.symbol = elf_strptr(elf, table_header.sh_link, symbol.st_name);
		if (slot.symbol || type == R_X86_64_RELATIVE) {
			ep_vec_push(&code->slot_targets, slot);
			*ep_map_at(&code->slots, relocation.r_offset) = code->slot_targets.count;
		}
	}
}

/* Rust, and C built with -fno-plt, call through the GOT. Elsewhere a slot may be a variable. */
static void find_slots(struct ep_object_code *code)
{
	Elf *elf = ep_dso_elf(code->dso);
	GElf_Shdr header;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		size_t names;
		if (!gelf_getshdr(section, &header) || elf_getshdrstrndx(elf, &names) < 0)
			continue;
		const char *name = elf_strptr(elf, names, header.sh_name);
		if (name && strcmp(name, ".got") == 0) {
			code->got_start = header.sh_addr;
			code->got_size = header.sh_size;
		} else if (name && strcmp(name, ".rela.dyn") == 0 && !code->slot_targets.count) {
			add_slots(code, elf, section, &header);
		}
	}
}

static void make_indexes(struct ep_object_code *code)
{
	if (code->indexed)
		return;
	code->indexed = true;
	ep_vec_for(function, &code->catalog->functions)
		if (function->name && is_this_object(code, function->object))
			*ep_map_at(&code->sampled_functions, function->start) = function->name;
	find_slots(code);
}

void ep_object_code_name(struct ep_object_code *code, uint64_t address, ep_buffer *name)
{
	make_indexes(code);
	uint32_t sampled = (uint32_t)ep_map_get(&code->sampled_functions, address);
	struct ep_symbol symbol;
	if (sampled) {
		ep_buffer_text(name, ep_catalog_string(code->catalog, sampled));
	} else if (ep_dso_function(code->dso, address, &symbol) && symbol.name) {
		ep_dso_demangle(code->dso, &symbol);
		ep_buffer_text(name, symbol.name);
		if (address != symbol.start)
			ep_buffer_printf(name, "+0x%" PRIx64, address - symbol.start);
	}
}

void ep_object_code_name_slot(struct ep_object_code *code, uint64_t address, ep_buffer *name)
{
	make_indexes(code);
	uint64_t place = ep_map_get(&code->slots, address);
	if (!place || address - code->got_start >= code->got_size)
		return;
	const struct ep_slot *slot = &code->slot_targets.items[place - 1];
	if (slot->symbol)
		ep_demangle(name, slot->symbol);
	else
		ep_object_code_name(code, slot->address, name);
	if (name->count)
		ep_buffer_text(name, "@got");
}
