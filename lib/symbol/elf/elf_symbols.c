#include "lib/symbol/elf/elf_symbols.h"

#include <lzma.h>

#include "lib/base/buffer.h"
#include "lib/base/pool.h"
#include "lib/base/text.h"

#define MAX_MINI_DEBUG_INFO_SIZE (256 * EP_MIB)
#define VERSION_HIDDEN 0x8000

struct table {
	const struct ep_elf *file;
	Elf_Data *symbols, *versions;
	const char *names;
	size_t names_size;
	size_t only_section; /* 0 for all. */
	uint32_t unit;	     /* That the static symbols at hand are from. */
	struct ep_pool unit_names;
	ep_u32_vec unit_counts; /* By name. */
};

static enum ep_binding binding_of(const struct table *table, int index, const GElf_Sym *symbol)
{
	GElf_Versym version;
	const char *at = strchr(table->names + symbol->st_name, '@');
	if ((at && at[1] != '@') ||
	    (gelf_getversym(table->versions, index, &version) && version & VERSION_HIDDEN))
		return EP_BINDING_OBSOLETE;
	switch (GELF_ST_BIND(symbol->st_info)) {
	case STB_LOCAL:
		return EP_BINDING_LOCAL;
	case STB_WEAK:
		return EP_BINDING_WEAK;
	default:
		return EP_BINDING_GLOBAL;
	}
}

/* Assembly often leaves its functions without a type. Arm's $x and $d mark no function, and mold's
 * name$plt is left to the reader of PLTs. */
static bool names_code(const GElf_Sym *symbol, const char *name)
{
	int type = GELF_ST_TYPE(symbol->st_info);
	if (!name[0] || ep_ends_with(name, "$plt") || ep_ends_with(name, "$pltgot"))
		return false;
	if (type == STT_NOTYPE)
		return name[0] != '$' && !ep_starts_with(name, ".L");
	return type == STT_FUNC || type == STT_GNU_IFUNC;
}

/* The name of a file comes before its static symbols. It has no directory, so it may repeat. */
static void begin_unit(struct table *table, const char *name, struct ep_symtab *symtab)
{
	table->unit = 0;
	if (!name[0] || name[0] == '<' || symtab->units.count == EP_MAX_UNITS)
		return;
	uint32_t count =
		++*ep_vec_at(&table->unit_counts, ep_pool_add_string(&table->unit_names, name));
	EP_AUTO_FREE char *numbered = count > 1 ? ep_format("%.255s#%u", name, count) : NULL;
	ep_vec_push(&symtab->units,
		    numbered ? ep_arena_copy(&symtab->names, numbered, strlen(numbered)) : name);
	table->unit = (uint32_t)symtab->units.count;
}

/* A linker also makes hidden symbols local, and lists them under any file. */
static bool is_static(const GElf_Sym *symbol)
{
	return GELF_ST_BIND(symbol->st_info) == STB_LOCAL &&
	       GELF_ST_VISIBILITY(symbol->st_other) == STV_DEFAULT;
}

static bool add_symbol(struct table *table, int index, const GElf_Sym *symbol,
		       struct ep_symtab *symtab)
{
	if (symbol->st_name >= table->names_size)
		return false;
	const char *name = table->names + symbol->st_name;
	if (GELF_ST_TYPE(symbol->st_info) == STT_FILE)
		begin_unit(table, name, symtab);
	symtab->has_ada |= name[0] == '_' && name[1] == '_' && ep_starts_with(name, "__gnat_");
	GElf_Shdr section;
	if (symbol->st_shndx == SHN_UNDEF || !names_code(symbol, name) ||
	    (table->only_section && symbol->st_shndx != table->only_section) ||
	    !gelf_getshdr(elf_getscn(table->file->elf, symbol->st_shndx), &section) ||
	    !(section.sh_flags & SHF_EXECINSTR))
		return true;

	uint64_t thumb_bit = table->file->header.e_machine == EM_ARM;
	uint64_t start = symbol->st_value & ~thumb_bit;
	uint64_t bound = section.sh_addr + section.sh_size;
	if (start >= section.sh_addr)
		ep_symtab_add(symtab,
			      (struct ep_symtab_entry){
				      .start = start,
				      .end = symbol->st_size
						     ? EP_MIN(start + symbol->st_size, bound)
						     : bound,
				      .name = name,
				      .unit = is_static(symbol) ? table->unit : 0,
				      .binding = binding_of(table, index, symbol),
				      .unsized = !symbol->st_size,
				      .indirect = GELF_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC,
			      });
	return true;
}

static bool add_table(const struct ep_elf *file, const char *name, const char *versions,
		      struct ep_symtab *symtab)
{
	GElf_Shdr header;
	Elf_Scn *section = ep_elf_section(file, name, &header);
	if (!section)
		return true;
	Elf_Data *names = elf_getdata(elf_getscn(file->elf, header.sh_link), NULL);
	struct table table = { .file = file, .symbols = elf_getdata(section, NULL) };
	if (!table.symbols || !names || !names->d_buf)
		return false;
	table.names = ep_arena_copy(&symtab->names, names->d_buf, names->d_size);
	table.names_size = names->d_size;
	if (versions)
		table.versions = elf_getdata(ep_elf_section(file, versions, NULL), NULL);
	if (file->header.e_type == ET_REL)
		table.only_section = elf_ndxscn(ep_elf_section(file, ".text", NULL));

	bool whole = table.symbols->d_type == ELF_T_SYM;
	GElf_Sym symbol;
	for (int i = 0; gelf_getsym(table.symbols, i, &symbol); i++)
		whole &= add_symbol(&table, i, &symbol, symtab);
	ep_pool_free(&table.unit_names);
	ep_vec_free(&table.unit_counts);
	return whole;
}

static bool decompress_xz(struct ep_bytes packed, ep_buffer *out)
{
	lzma_stream stream = { .next_in = packed.data, .avail_in = packed.size };
	lzma_ret result = lzma_stream_decoder(&stream, MAX_MINI_DEBUG_INFO_SIZE, 0);
	while (result == LZMA_OK && out->count < MAX_MINI_DEBUG_INFO_SIZE) {
		ep_vec_reserve(out, out->count + 64 * EP_KIB);
		stream.next_out = out->items + out->count;
		stream.avail_out = out->capacity - out->count;
		result = lzma_code(&stream, LZMA_FINISH);
		out->count = stream.total_out;
	}
	lzma_end(&stream);
	return result == LZMA_STREAM_END;
}

/* An xz-compressed ELF file with the symbols that .dynsym lacks. */
static bool add_mini_debug_info(const struct ep_elf *file, struct ep_symtab *symtab)
{
	struct ep_bytes packed = ep_elf_section_bytes(file, ".gnu_debugdata", NULL);
	if (!packed.size)
		return true;
	EP_AUTO_BUFFER ep_buffer image = { 0 };
	if (!decompress_xz(packed, &image))
		return false;
	EP_AUTO_ELF struct ep_elf *inner =
		ep_elf_from_memory("", (struct ep_bytes){ image.items, image.count });
	return inner && add_table(inner, ".symtab", NULL, symtab);
}

/* All but GNU ld can, and all but that one sign their work. */
static bool linker_folds(const struct ep_elf *file)
{
	struct ep_bytes comment = ep_elf_section_bytes(file, ".comment", NULL);
	return ep_elf_section(file, ".note.gnu.gold-version", NULL) ||
	       (comment.size && (memmem(comment.data, comment.size, "Linker: ", 8) ||
				 memmem(comment.data, comment.size, "mold ", 5)));
}

bool ep_elf_add_symbols(const struct ep_elf *file, struct ep_symtab *symtab)
{
	symtab->linker_folds |= linker_folds(file);
	symtab->is_whole |= ep_elf_section(file, ".symtab", NULL) != NULL;
	bool whole = add_table(file, ".symtab", NULL, symtab);
	whole &= add_table(file, ".dynsym", ".gnu.version", symtab);
	whole &= add_mini_debug_info(file, symtab);
	return whole;
}

static uint64_t address_in(const struct ep_elf *file, const char *table, const char *name)
{
	GElf_Shdr header;
	Elf_Data *symbols = elf_getdata(ep_elf_section(file, table, &header), NULL);
	GElf_Sym symbol;
	for (int i = 0; gelf_getsym(symbols, i, &symbol); i++) {
		const char *found = elf_strptr(file->elf, header.sh_link, symbol.st_name);
		if (found && symbol.st_shndx != SHN_UNDEF && strcmp(found, name) == 0)
			return symbol.st_value;
	}
	return 0;
}

uint64_t ep_elf_symbol_address(const struct ep_elf *file, const char *name)
{
	return address_in(file, ".dynsym", name) ?: address_in(file, ".symtab", name);
}
