#include "lib/symbol/elf/sectionless.h"

#include <gelf.h>

#include "lib/base/cursor.h"
#include "lib/base/file.h"

#define MAX_IMAGE_SIZE (1024 * EP_MIB)
#define MAX_SEGMENTS 64

/* The numbers of the sections. One for each executable segment follows. */
enum {
	NAMES = 1,
	STRINGS,
	SYMBOLS,
	VERSIONS,
	PLT_RELOCATIONS,
	FIRST_TEXT,
};

static const char names[] = "\0.shstrtab\0.dynstr\0.dynsym\0.gnu.version\0.rela.plt\0.text";

struct restorer {
	ep_buffer *image;
	bool is_wide;
	size_t segment_count;
	GElf_Phdr segments[MAX_SEGMENTS];
	GElf_Phdr dynamic;
	size_t section_count;
	GElf_Shdr sections[FIRST_TEXT + MAX_SEGMENTS];
};

static size_t word_size(const struct restorer *r)
{
	return r->is_wide ? 8 : 4;
}

/* From an address to the end of the file; empty if nothing is loaded there. */
static struct ep_cursor cursor_at(const struct restorer *r, uint64_t address)
{
	struct ep_cursor c = ep_cursor_over(r->image->items, r->image->count);
	const GElf_Phdr *segment = r->segments, *end = segment + r->segment_count;
	while (segment < end && address - segment->p_vaddr >= segment->p_filesz)
		segment++;
	if (address && segment < end)
		ep_cursor_take(&c, address - segment->p_vaddr + segment->p_offset, 1);
	else
		ep_cursor_fail(&c);
	return c;
}

/* 0 if there is no such entry. */
static uint64_t dynamic_value(const struct restorer *r, uint64_t wanted)
{
	struct ep_cursor c = cursor_at(r, r->dynamic.p_vaddr);
	for (uint64_t tag; (tag = ep_cursor_number(&c, word_size(r))) != DT_NULL;) {
		uint64_t value = ep_cursor_number(&c, word_size(r));
		if (tag == wanted)
			return value;
	}
	return 0;
}

/* Only a hash table tells. GNU's has chains of consecutive symbols, each ending in an odd word. */
static uint64_t count_symbols(const struct restorer *r)
{
	struct ep_cursor c = cursor_at(r, dynamic_value(r, DT_HASH));
	ep_cursor_u32(&c);
	if (!c.overrun)
		return ep_cursor_u32(&c);
	c = cursor_at(r, dynamic_value(r, DT_GNU_HASH));
	uint32_t buckets = ep_cursor_u32(&c), first = ep_cursor_u32(&c);
	uint32_t filter_size = ep_cursor_u32(&c);
	ep_cursor_u32(&c);
	ep_cursor_take(&c, filter_size, word_size(r));
	uint64_t last = 0;
	while (buckets-- && !c.overrun) {
		uint32_t start = ep_cursor_u32(&c);
		last = EP_MAX(last, start);
	}
	if (last < first)
		return first;
	ep_cursor_take(&c, last - first, sizeof(uint32_t));
	while (!(ep_cursor_u32(&c) & 1) && !c.overrun)
		last++;
	return c.overrun ? 0 : last + 1;
}

/* If nothing is exported, GNU's table says nothing of the imported symbols. */
static uint64_t count_imports(const struct restorer *r)
{
	const GElf_Shdr *table = &r->sections[PLT_RELOCATIONS];
	uint64_t count = 0;
	for (size_t at = 0; r->is_wide && table->sh_size - at >= sizeof(Elf64_Rela);
	     at += sizeof(Elf64_Rela)) {
		Elf64_Rela relocation;
		memcpy(&relocation, r->image->items + table->sh_offset + at, sizeof(relocation));
		count = EP_MAX(count, ELF64_R_SYM(relocation.r_info) + 1);
	}
	return count;
}

static uint32_t name_of(size_t section)
{
	const char *name = names;
	for (size_t i = 0; i < EP_MIN(section, FIRST_TEXT); i++)
		name += strlen(name) + 1;
	return (uint32_t)(name - names);
}

/* The section stays null unless all of it is in the file. */
static bool describe(struct restorer *r, size_t number, GElf_Shdr header)
{
	struct ep_cursor c = cursor_at(r, header.sh_addr);
	if (c.overrun || !header.sh_size || header.sh_size > c.left)
		return false;
	header.sh_name = name_of(number);
	header.sh_flags |= SHF_ALLOC;
	header.sh_offset = (uint64_t)(c.pos - r->image->items);
	r->sections[number] = header;
	return true;
}

static bool describe_table(struct restorer *r, size_t number, uint32_t type, uint64_t tag,
			   uint64_t size, uint32_t link)
{
	return describe(r, number,
			(GElf_Shdr){ .sh_type = type,
				     .sh_addr = dynamic_value(r, tag),
				     .sh_size = size,
				     .sh_link = link });
}

static bool describe_tables(struct restorer *r)
{
	if (dynamic_value(r, DT_PLTREL) == DT_RELA)
		describe_table(r, PLT_RELOCATIONS, SHT_RELA, DT_JMPREL,
			       dynamic_value(r, DT_PLTRELSZ), SYMBOLS);
	uint64_t hashed = count_symbols(r), imported = count_imports(r);
	uint64_t count = EP_MAX(hashed, imported);
	describe_table(r, VERSIONS, SHT_GNU_versym, DT_VERSYM, count * sizeof(GElf_Versym),
		       SYMBOLS);
	return describe_table(r, STRINGS, SHT_STRTAB, DT_STRTAB, dynamic_value(r, DT_STRSZ), 0) &&
	       describe_table(r, SYMBOLS, SHT_DYNSYM, DT_SYMTAB,
			      count * (r->is_wide ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym)),
			      STRINGS);
}

/* Code may begin at address 0, with the file's header. */
static void describe_code(struct restorer *r)
{
	r->section_count = FIRST_TEXT;
	for (const GElf_Phdr *at = r->segments; at < r->segments + r->segment_count; at++)
		r->section_count +=
			at->p_flags & PF_X &&
			describe(r, r->section_count,
				 (GElf_Shdr){ .sh_type = SHT_PROGBITS,
					      .sh_flags = SHF_EXECINSTR,
					      .sh_addr = at->p_vaddr + 8 * !at->p_vaddr,
					      .sh_size = at->p_filesz - 8 * !at->p_vaddr });
}

/* They still have the numbers of the sections that are gone. */
static void renumber_symbols(struct restorer *r)
{
	const GElf_Shdr *table = &r->sections[SYMBOLS];
	size_t size = r->is_wide ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
	size_t section_at =
		r->is_wide ? offsetof(Elf64_Sym, st_shndx) : offsetof(Elf32_Sym, st_shndx);
	size_t value_at =
		r->is_wide ? offsetof(Elf64_Sym, st_value) : offsetof(Elf32_Sym, st_value);
	for (size_t at = 0; at < table->sh_size; at += size) {
		uint8_t *symbol = r->image->items + table->sh_offset + at;
		uint64_t value = ep_load(symbol + value_at, word_size(r));
		uint16_t section = SHN_ABS;
		for (size_t i = FIRST_TEXT; i < r->section_count; i++)
			if (value - r->sections[i].sh_addr < r->sections[i].sh_size)
				section = (uint16_t)i;
		if (ep_load(symbol + section_at, sizeof(section)) != SHN_UNDEF)
			memcpy(symbol + section_at, &section, sizeof(section));
	}
}

static void put_word(struct restorer *r, uint64_t value)
{
	ep_buffer_put(r->image, &value, word_size(r));
}

static void put_section(struct restorer *r, const GElf_Shdr *header)
{
	ep_buffer_u32(r->image, header->sh_name);
	ep_buffer_u32(r->image, header->sh_type);
	put_word(r, header->sh_flags);
	put_word(r, header->sh_addr);
	put_word(r, header->sh_offset);
	put_word(r, header->sh_size);
	ep_buffer_u32(r->image, header->sh_link);
	ep_buffer_u32(r->image, 0);
	put_word(r, 1); /* Its alignment, */
	put_word(r, 0); /* and the size of an entry. */
}

static void put_sections(struct restorer *r)
{
	ep_buffer *image = r->image;
	r->sections[NAMES] = (GElf_Shdr){ name_of(NAMES), SHT_STRTAB, .sh_offset = image->count,
					  .sh_size = sizeof(names) };
	ep_buffer_put(image, names, sizeof(names));
	uint64_t offset = (image->count + 7) / 8 * 8;
	ep_vec_resize(image, offset);
	for (size_t i = 0; i < r->section_count; i++)
		put_section(r, &r->sections[i]);

	/* The file's header ends in these. */
	uint16_t last[] = { r->is_wide ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr),
			    (uint16_t)r->section_count, NAMES };
	memcpy(image->items + (r->is_wide ? sizeof(Elf64_Ehdr) : sizeof(Elf32_Ehdr)) - sizeof(last),
	       last, sizeof(last));
	memcpy(image->items +
		       (r->is_wide ? offsetof(Elf64_Ehdr, e_shoff) : offsetof(Elf32_Ehdr, e_shoff)),
	       &offset, word_size(r));
}

bool ep_elf_restore_sections(Elf *elf, int fd, uint64_t size, ep_buffer *image)
{
	GElf_Ehdr header;
	if (!gelf_getehdr(elf, &header) || header.e_shoff || size > MAX_IMAGE_SIZE ||
	    size < sizeof(header) || header.e_ident[EI_DATA] != ELFDATA2LSB)
		return false;
	struct restorer r = { image, header.e_ident[EI_CLASS] == ELFCLASS64 };
	GElf_Phdr segment;
	for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
		if (segment.p_type == PT_DYNAMIC)
			r.dynamic = segment;
		else if (segment.p_type == PT_LOAD && r.segment_count < MAX_SEGMENTS)
			r.segments[r.segment_count++] = segment;
	}
	if (!r.dynamic.p_filesz)
		return false;
	ep_vec_resize(image, size);
	if (ep_pread_full(fd, image->items, size, 0) != (ssize_t)size || !describe_tables(&r))
		return false;
	describe_code(&r);
	renumber_symbols(&r);
	put_sections(&r);
	return true;
}
