#include "lib/symbol/elf/elf_view.h"

static void put_headers(ep_buffer *out, uint16_t machine, const struct ep_view_section *sections,
			size_t count)
{
	/* Section 0 is reserved, and section 1 holds the names. */
	Elf64_Ehdr header = {
		.e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
			     EV_CURRENT },
		.e_type = ET_DYN,
		.e_machine = machine,
		.e_version = EV_CURRENT,
		.e_shoff = sizeof(header),
		.e_ehsize = sizeof(header),
		.e_shentsize = sizeof(Elf64_Shdr),
		.e_shnum = (uint16_t)(count + 2),
		.e_shstrndx = 1,
	};
	Elf64_Shdr names = { .sh_type = SHT_STRTAB,
			     .sh_offset = sizeof(header) + header.e_shnum * sizeof(names),
			     .sh_size = 1 };
	for (size_t i = 0; i < count; i++)
		names.sh_size += strlen(sections[i].name) + 1;
	ep_buffer_put(out, &header, sizeof(header));
	ep_buffer_put(out, &(Elf64_Shdr){ 0 }, sizeof(Elf64_Shdr));
	ep_buffer_put(out, &names, sizeof(names));

	uint32_t name = 1;
	for (size_t i = 0; i < count; name += (uint32_t)strlen(sections[i++].name) + 1) {
		Elf64_Shdr section = { .sh_name = sections[i].bytes.size ? name : 0,
				       .sh_type = SHT_PROGBITS,
				       .sh_addr = sections[i].address,
				       .sh_size = 1 };
		ep_buffer_put(out, &section, sizeof(section));
	}
	ep_buffer_u8(out, 0);
	for (size_t i = 0; i < count; i++)
		ep_buffer_put(out, sections[i].name, strlen(sections[i].name) + 1);
}

static void point_at(Elf_Data *data, struct ep_bytes bytes)
{
	if (!data)
		return;
	data->d_buf = (void *)bytes.data;
	data->d_size = bytes.size;
}

struct ep_elf_view ep_elf_view_open(uint16_t machine, const struct ep_view_section *sections,
				    size_t count)
{
	struct ep_elf_view view = { 0 };
	put_headers(&view.headers, machine, sections, count);
	elf_version(EV_CURRENT);
	view.elf = elf_memory((char *)view.headers.items, view.headers.count);
	/* libelf keeps one descriptor of each kind for a section, and gives it to every caller. */
	for (size_t i = 0; i < count; i++) {
		Elf_Scn *section = elf_getscn(view.elf, i + 2);
		point_at(elf_getdata(section, NULL), sections[i].bytes);
		point_at(elf_rawdata(section, NULL), sections[i].bytes);
	}
	return view;
}

void ep_elf_view_close(struct ep_elf_view *view)
{
	elf_end(view->elf);
	ep_buffer_free(&view->headers);
	view->elf = NULL;
}
