/* Stripping leaves .eh_frame, which has one entry (FDE) for each function. libdw tells the range of
 * a row but not of its FDE, so the FDE's first two fields are read here. */
#include <dwarf.h>
#include <elfutils/libdw.h>

#include "lib/base/cursor.h"
#include "lib/base/map.h"
#include "lib/symbol/elf_symbols.h"

#define FORMAT_BITS 0x0f

static uint64_t read_encoded(struct ep_cursor *c, uint8_t encoding, size_t pointer_size)
{
	switch (encoding & FORMAT_BITS) {
	case DW_EH_PE_absptr:
		return ep_cursor_number(c, pointer_size);
	case DW_EH_PE_udata4:
		return ep_cursor_u32(c);
	case DW_EH_PE_sdata4:
		return (uint64_t)(int64_t)(int32_t)ep_cursor_u32(c);
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return ep_cursor_u64(c);
	default:
		ep_cursor_fail(c);
		return 0;
	}
}

/* How the FDEs of this CIE write addresses. */
static uint8_t address_encoding(const Dwarf_CIE *cie, size_t pointer_size)
{
	struct ep_cursor c = ep_cursor_over(cie->augmentation_data, cie->augmentation_data_size);
	for (const char *letter = cie->augmentation; *letter; letter++) {
		if (*letter == 'R')
			return ep_cursor_u8(&c);
		if (*letter == 'L')
			ep_cursor_u8(&c);
		if (*letter == 'P')
			read_encoded(&c, ep_cursor_u8(&c), pointer_size);
	}
	return DW_EH_PE_absptr;
}

static void add_range(struct ep_symtab *symtab, const Dwarf_FDE *fde, uint64_t fde_address,
		      uint8_t encoding, size_t pointer_size)
{
	struct ep_cursor c = ep_cursor_over(fde->start, (size_t)(fde->end - fde->start));
	uint64_t start = read_encoded(&c, encoding, pointer_size);
	uint64_t size = read_encoded(&c, encoding, pointer_size);
	if ((encoding & ~FORMAT_BITS) == DW_EH_PE_pcrel)
		start += fde_address;
	if (!c.overrun)
		ep_symtab_add(symtab, (struct ep_symtab_entry){ start, start + size });
}

static void add_ranges_in(const struct ep_elf *file, const char *section, struct ep_symtab *symtab)
{
	GElf_Shdr header;
	Elf_Data *data = elf_rawdata(ep_elf_section(file, section, &header), NULL);
	const uint8_t *ident = file->header.e_ident;
	if (!data || !data->d_buf || ident[EI_DATA] != ELFDATA2LSB)
		return;
	size_t pointer_size = ident[EI_CLASS] == ELFCLASS32 ? 4 : 8;
	struct ep_map encodings = { 0 }; /* By the CIE's offset. */
	Dwarf_CFI_Entry entry;
	for (Dwarf_Off at = 0, next; dwarf_next_cfi(ident, data, true, at, &next, &entry) == 0;
	     at = next) {
		if (dwarf_cfi_cie_p(&entry)) {
			*ep_map_at(&encodings, at) = address_encoding(&entry.cie, pointer_size);
			continue;
		}
		uint64_t offset = (uint64_t)(entry.fde.start - (const uint8_t *)data->d_buf);
		add_range(symtab, &entry.fde, header.sh_addr + offset,
			  (uint8_t)ep_map_get(&encodings, entry.fde.CIE_pointer), pointer_size);
	}
	ep_map_free(&encodings);
}

void ep_elf_add_frame_ranges(const struct ep_elf *file, struct ep_symtab *symtab)
{
	add_ranges_in(file, ".eh_frame", symtab);
	add_ranges_in(file, EP_BOLT_ORIGINAL_EH_FRAME, symtab);
}
