/* An Elf made of sections that lie elsewhere in memory. libdw reads only whole ELF files, and finds
 * their sections by name, so this is how it is given a part of a file. */
#pragma once
#include <libelf.h>

#include "lib/base/buffer.h"

struct ep_view_section {
	const char *name;
	struct ep_bytes bytes; /* Borrowed for as long as the view is open. */
	uint64_t address;
};

/* Zero is closed. */
struct ep_elf_view {
	Elf *elf;
	ep_buffer headers;
};

/* The file is 64-bit and little-endian. Empty sections are left out. */
struct ep_elf_view ep_elf_view_open(uint16_t machine, const struct ep_view_section *sections,
				    size_t count);
void ep_elf_view_close(struct ep_elf_view *view); /* Leaves it zero. */
