/* Names PLT stubs. Linkers lay them out in many ways, so each stub is decoded: it jumps through a
 * GOT slot, and the slot's relocation names the target. */
#include "lib/base/cursor.h"
#include "lib/base/map.h"
#include "lib/symbol/elf/elf_symbols.h"

#ifndef R_AARCH64_IRELATIVE /* musl's elf.h lacks it. */
#define R_AARCH64_IRELATIVE 1032
#endif

#define MAX_STUB_SIZE 24
#define USUAL_STUB_SIZE 16

/* The slot that a stub at this address jumps through, or 0 if no stub starts here. */
typedef uint64_t stub_decoder(struct ep_cursor code, uint64_t address);

static bool skip(struct ep_cursor *code, const char *bytes)
{
	size_t size = strlen(bytes);
	return code->left >= size && memcmp(code->pos, bytes, size) == 0 &&
	       ep_cursor_take(code, size, 1);
}

static uint64_t decode_x86_64(struct ep_cursor code, uint64_t address)
{
	const uint8_t *start = code.pos;
	skip(&code, "\xf3\x0f\x1e\xfa"); /* endbr64 */
	if (skip(&code, "\x41\xbb"))	 /* mov $index, %r11d */
		ep_cursor_u32(&code);
	skip(&code, "\xf2");	      /* bnd */
	if (!skip(&code, "\xff\x25")) /* jmp *slot(%rip) */
		return 0;
	int32_t distance = (int32_t)ep_cursor_u32(&code);
	return address + (uint64_t)(code.pos - start) + (uint64_t)(int64_t)distance;
}

static uint64_t decode_aarch64(struct ep_cursor code, uint64_t address)
{
	if (skip(&code, "\x5f\x24\x03\xd5")) /* bti c */
		address += 4;
	uint32_t adrp = ep_cursor_u32(&code), ldr = ep_cursor_u32(&code);
	/* adrp x16, page; ldr x17, [x16, offset] */
	if ((adrp & 0x9f00001f) != 0x90000010 || (ldr & 0xffc003ff) != 0xf9400211)
		return 0;
	uint64_t pages = (adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3), sign = 1 << 20;
	return ((address >> 12) + (pages ^ sign) - sign) * 4096 + (ldr >> 10 & 0xfff) * 8;
}

static const struct architecture {
	uint16_t machine;
	stub_decoder *decode;
	size_t alignment, shortest_stub;
	uint32_t jump_slot, global_data, indirect; /* Relocation types. */
} architectures[] = {
	{ EM_X86_64, decode_x86_64, 8, 8, R_X86_64_JUMP_SLOT, R_X86_64_GLOB_DAT,
	  R_X86_64_IRELATIVE },
	{ EM_AARCH64, decode_aarch64, 4, 16, R_AARCH64_JUMP_SLOT, R_AARCH64_GLOB_DAT,
	  R_AARCH64_IRELATIVE },
};

struct plt_reader {
	const struct ep_elf *file;
	const struct architecture *architecture;
	struct ep_symtab *stubs;
	const struct ep_symtab *symbols;
	struct ep_map targets; /* Names, by slot. */
};

static const char *target_of(const struct plt_reader *reader, const GElf_Rela *relocation,
			     Elf_Scn *symbols)
{
	uint32_t type = GELF_R_TYPE(relocation->r_info);
	if (type == reader->architecture->indirect) {
		const struct ep_symtab_entry *chooser =
			ep_symtab_find(reader->symbols, (uint64_t)relocation->r_addend);
		return chooser ? chooser->name : NULL;
	}
	GElf_Shdr header;
	GElf_Sym symbol;
	if ((type != reader->architecture->jump_slot &&
	     type != reader->architecture->global_data) ||
	    !gelf_getshdr(symbols, &header) ||
	    !gelf_getsym(elf_getdata(symbols, NULL), (int)GELF_R_SYM(relocation->r_info), &symbol))
		return NULL;
	return elf_strptr(reader->file->elf, header.sh_link, symbol.st_name);
}

static void read_targets(struct plt_reader *reader, Elf_Scn *section, const GElf_Shdr *header)
{
	Elf_Data *relocations = elf_getdata(section, NULL);
	Elf_Scn *symbols = elf_getscn(reader->file->elf, header->sh_link);
	GElf_Rela relocation;
	for (int i = 0; gelf_getrela(relocations, i, &relocation); i++) {
		const char *name = target_of(reader, &relocation, symbols);
		if (name && name[0] && relocation.r_offset)
			ep_map_set_pointer(&reader->targets, relocation.r_offset, name);
	}
}

static void add_stubs(struct plt_reader *reader, const char *section)
{
	const struct architecture *architecture = reader->architecture;
	GElf_Shdr header;
	struct ep_bytes code = ep_elf_section_bytes(reader->file, section, &header);
	size_t size = reader->file->restored.count ? USUAL_STUB_SIZE : MAX_STUB_SIZE;
	for (size_t at = 0; at < code.size;) {
		uint64_t address = header.sh_addr + at;
		uint64_t slot = architecture->decode(ep_cursor_over(code.data + at, code.size - at),
						     address);
		const char *name = ep_map_get_pointer(&reader->targets, slot);
		if (!name && reader->file->restored.count)
			slot = 0; /* Among all the code, it may be a tail call. */
		/* A stub without a name still ends the one before it. */
		if (slot)
			ep_symtab_add(reader->stubs,
				      (struct ep_symtab_entry){
					      .start = address,
					      .end = address + EP_MIN(size, code.size - at),
					      .name = name ? ep_arena_copy(&reader->stubs->names,
									   name, strlen(name))
							   : NULL,
					      .binding = EP_BINDING_GLOBAL,
					      .unsized = true,
					      .plt = true,
				      });
		at += slot ? architecture->shortest_stub : architecture->alignment;
	}
}

void ep_elf_add_plt(const struct ep_elf *file, struct ep_symtab *stubs,
		    const struct ep_symtab *symbols)
{
	struct plt_reader reader = { .file = file, .stubs = stubs, .symbols = symbols };
	for (size_t i = 0; i < EP_ARRAY_LEN(architectures); i++)
		if (architectures[i].machine == file->header.e_machine)
			reader.architecture = &architectures[i];
	if (!reader.architecture)
		return;

	GElf_Shdr header;
	for (Elf_Scn *scn = NULL; (scn = elf_nextscn(file->elf, scn));)
		if (gelf_getshdr(scn, &header) && header.sh_type == SHT_RELA &&
		    header.sh_flags & SHF_ALLOC)
			read_targets(&reader, scn, &header);
	static const char *const sections[] = { ".plt", ".plt.sec", ".plt.got", ".iplt" };
	for (size_t i = 0; i < EP_ARRAY_LEN(sections); i++)
		add_stubs(&reader, sections[i]);
	if (file->restored.count)
		add_stubs(&reader, ".text");
	ep_map_free(&reader.targets);
}
