#include "lib/symbol/elf/frame_table.h"

#include <dwarf.h>

#define FORMAT_BITS 0x0f
#define SORTED_ENTRY_SIZE 8
#define LONGEST_AUGMENTATION 16

/* A CIE or an FDE. */
struct entry {
	struct ep_cursor body; /* What follows its ID. */
	bool is_cie;
	uint64_t cie_offset, next_offset;
};

static uint64_t take_number(const struct ep_frame_section *section, struct ep_cursor *c,
			    uint8_t encoding)
{
	switch (encoding & FORMAT_BITS) {
	case DW_EH_PE_absptr:
		return ep_cursor_number(c, section->address_size);
	case DW_EH_PE_uleb128:
		return ep_cursor_varint(c);
	case DW_EH_PE_sleb128:
		return ep_cursor_signed_varint(c);
	case DW_EH_PE_udata2:
		return ep_cursor_u16(c);
	case DW_EH_PE_sdata2:
		return ep_cursor_signed(c, 2);
	case DW_EH_PE_udata4:
		return ep_cursor_u32(c);
	case DW_EH_PE_sdata4:
		return ep_cursor_signed(c, 4);
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return ep_cursor_u64(c);
	default:
		ep_cursor_fail(c);
		return 0;
	}
}

static uint64_t take_address(const struct ep_frame_section *section, struct ep_cursor *c,
			     uint8_t encoding)
{
	uint64_t here = section->address + (uint64_t)(c->pos - section->bytes.data);
	bool is_relative = (encoding & ~FORMAT_BITS) == DW_EH_PE_pcrel;
	if (encoding & ~FORMAT_BITS && !is_relative)
		ep_cursor_fail(c);
	return take_number(section, c, encoding) + (is_relative ? here : 0);
}

uint64_t ep_fde_take_address(const struct ep_fde *fde, struct ep_cursor *c)
{
	return take_address(&fde->section, c, fde->address_encoding);
}

/* False at the section's end, which is an entry without an ID. */
static bool read_entry(const struct ep_frame_section *section, uint64_t offset, struct entry *entry)
{
	struct ep_cursor c = ep_cursor_over(section->bytes.data, section->bytes.size);
	ep_cursor_bytes(&c, offset);
	uint64_t size = ep_cursor_u32(&c);
	bool is_wide = size == UINT32_MAX;
	size = is_wide ? ep_cursor_u64(&c) : size;
	uint64_t id_offset = section->bytes.size - c.left;
	entry->body = ep_cursor_split(&c, size);
	entry->next_offset = id_offset + size;
	uint64_t id = is_wide ? ep_cursor_u64(&entry->body) : ep_cursor_u32(&entry->body);
	entry->is_cie = id == (!section->is_debug_frame ? 0 : is_wide ? UINT64_MAX : UINT32_MAX);
	entry->cie_offset = section->is_debug_frame ? id : id_offset - id;
	return !entry->body.overrun;
}

/* Each letter says what comes next in the data. Returns how the FDEs write addresses. */
static uint8_t take_augmentation(const struct ep_frame_section *section, const char *letters,
				 struct ep_cursor data, struct ep_fde *fde)
{
	uint8_t encoding = DW_EH_PE_absptr;
	for (; *letters; letters++) {
		if (*letters == 'R')
			encoding = ep_cursor_u8(&data);
		else if (*letters == 'L')
			ep_cursor_u8(&data);
		else if (*letters == 'P')
			take_number(section, &data, ep_cursor_u8(&data));
		fde->is_signal |= *letters == 'S';
	}
	return encoding;
}

static bool read_fde(const struct ep_frame_section *section, struct entry entry, struct ep_fde *fde)
{
	struct entry cie;
	if (entry.is_cie || !read_entry(section, entry.cie_offset, &cie) || !cie.is_cie)
		return false;
	struct ep_cursor *c = &cie.body;
	uint8_t version = ep_cursor_u8(c);
	if (!memchr(c->pos, 0, EP_MIN(c->left, LONGEST_AUGMENTATION)))
		return false;
	const char *letters = ep_cursor_string(c);
	bool has_data = *letters == 'z';
	if (*letters && !has_data && strcmp(letters, "S") != 0)
		return false;
	if (version >= 4)
		ep_cursor_u16(c); /* The sizes of an address and of a segment. */
	*fde = (struct ep_fde){ *section, .code_alignment = ep_cursor_varint(c) };
	fde->data_alignment = ep_cursor_signed_varint(c);
	fde->return_column = version == 1 ? ep_cursor_u8(c) : ep_cursor_varint(c);
	fde->address_encoding = take_augmentation(
		section, letters, ep_cursor_split(c, has_data ? ep_cursor_varint(c) : 0), fde);
	fde->initial_program = ep_cursor_bytes(c, c->left);

	c = &entry.body;
	fde->start = ep_fde_take_address(fde, c);
	fde->size = take_number(section, c, fde->address_encoding);
	if (has_data)
		ep_cursor_blob(c);
	fde->program = ep_cursor_bytes(c, c->left);
	return !cie.body.overrun && !c->overrun;
}

static int compare_places(const void *left, const void *right)
{
	const struct ep_fde_place *a = left, *b = right;
	return a->start != b->start ? EP_COMPARE(a->start, b->start)
				    : EP_COMPARE(b->offset, a->offset);
}

static void list_places(struct ep_frame_table *table)
{
	struct entry entry;
	struct ep_fde fde;
	/* Code that the linker discarded is left at address 0. */
	for (uint64_t offset = 0; read_entry(&table->section, offset, &entry);
	     offset = entry.next_offset)
		if (read_fde(&table->section, entry, &fde) && fde.start && fde.size)
			ep_vec_push(&table->places, { fde.start, offset });
	ep_vec_sort(&table->places, compare_places);
	table->has_places = true;
}

static inline const void *place_of(const struct ep_frame_table *table, size_t index)
{
	return table->has_places ? (const void *)&table->places.items[index]
				 : table->sorted.data + index * SORTED_ENTRY_SIZE;
}

static inline struct ep_fde_place place_at(const struct ep_frame_table *table, size_t index)
{
	if (table->has_places)
		return table->places.items[index];
	int32_t pair[2];
	memcpy(pair, place_of(table, index), sizeof(pair));
	return (struct ep_fde_place){ table->sorted_base + (uint64_t)(int64_t)pair[0],
				      table->sorted_base + (uint64_t)(int64_t)pair[1] -
					      table->section.address };
}

bool ep_frame_table_find(struct ep_frame_table *table, uint64_t address, struct ep_fde *fde)
{
	if (!table->sorted.size && !table->has_places)
		list_places(table);
	size_t count =
		table->has_places ? table->places.count : table->sorted.size / SORTED_ENTRY_SIZE;
	size_t last = 0; /* That starts at or before the address. */
	for (size_t half; (half = count / 2); count -= half) {
		ep_prefetch(place_of(table, last + half / 2));
		ep_prefetch(place_of(table, last + half + half / 2));
		last += place_at(table, last + half).start <= address ? half : 0;
	}
	struct entry entry;
	return count && read_entry(&table->section, place_at(table, last).offset, &entry) &&
	       read_fde(&table->section, entry, fde) && address - fde->start < fde->size;
}

struct ep_frame_table ep_frame_table_of_section(const struct ep_elf *file, const char *name)
{
	GElf_Shdr header = { 0 };
	struct ep_frame_table table = { .section.address_size = ep_elf_address_size(file) };
	if (file->header.e_ident[EI_DATA] == ELFDATA2LSB)
		table.section.bytes = ep_elf_section_bytes(file, name, &header);
	table.section.address = header.sh_addr;
	return table;
}

static struct ep_bytes bytes_at(const struct ep_elf *file, uint64_t offset, uint64_t size)
{
	Elf_Data *data = elf_getdata_rawchunk(file->elf, (int64_t)offset, size, ELF_T_BYTE);
	return data ? (struct ep_bytes){ data->d_buf, data->d_size } : (struct ep_bytes){ 0 };
}

/* .eh_frame_hdr, found as the loader would. */
static struct ep_frame_section find_header(const struct ep_elf *file)
{
	GElf_Phdr segment;
	for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++)
		if (segment.p_type == PT_GNU_EH_FRAME)
			return (struct ep_frame_section){
				bytes_at(file, segment.p_offset, segment.p_filesz), segment.p_vaddr,
				ep_elf_address_size(file)
			};
	return (struct ep_frame_section){ 0 };
}

/* Without section headers, nothing tells the table's size. */
static struct ep_bytes rest_of_segment(const struct ep_elf *file, uint64_t address)
{
	ep_segments segments = { 0 };
	struct ep_bytes bytes = { 0 };
	ep_elf_segments(file, &segments);
	ep_vec_for(segment, &segments) {
		uint64_t inside = address - segment->address;
		if (inside < segment->size && !bytes.size)
			bytes = bytes_at(file, segment->offset + inside, segment->size - inside);
	}
	ep_vec_free(&segments);
	return bytes;
}

struct ep_frame_table ep_frame_table_of_file(const struct ep_elf *file)
{
	struct ep_frame_table table = ep_frame_table_of_section(file, ".eh_frame");
	const struct ep_frame_section header = find_header(file);
	struct ep_cursor c = ep_cursor_over(header.bytes.data, header.bytes.size);
	if (file->header.e_ident[EI_DATA] != ELFDATA2LSB || ep_cursor_u8(&c) != 1)
		return table;
	uint8_t address_encoding = ep_cursor_u8(&c), count_encoding = ep_cursor_u8(&c),
		pair_encoding = ep_cursor_u8(&c);
	uint64_t address = take_address(&header, &c, address_encoding);
	if (!table.section.bytes.size && !c.overrun) {
		table.section.bytes = rest_of_segment(file, address);
		table.section.address = address;
	}
	uint64_t count = take_number(&header, &c, count_encoding);
	const uint8_t *pairs = ep_cursor_take(&c, count, SORTED_ENTRY_SIZE);
	if (!c.overrun && pair_encoding == (DW_EH_PE_datarel | DW_EH_PE_sdata4)) {
		table.sorted = (struct ep_bytes){ pairs, count * SORTED_ENTRY_SIZE };
		table.sorted_base = header.address;
	}
	return table;
}

void ep_frame_table_free(struct ep_frame_table *table)
{
	ep_vec_free(&table->places);
	*table = (struct ep_frame_table){ 0 };
}
