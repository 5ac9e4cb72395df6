/* The DWARF of one file, in memory, joined to the dwz file that it shares with others. */
#pragma once
#include <elfutils/libdw.h>

#include "lib/symbol/search/search.h"

struct ep_debug_info {
	Dwarf *dwarf; /* NULL if it is damaged. */
	struct ep_elf *file;
	struct ep_debug_info *shared; /* dwz's supplement, */
	bool lacks_shared;	      /* unless it was not found. */
	EP_VEC(void *) inflated;
};

/* Reads all that it needs at once, and keeps no descriptor. */
struct ep_debug_info *ep_debug_info_load(const struct ep_elf *file, struct ep_search *search);
/* Leaves `dwarf` NULL, and keeps a descriptor to read sections with. */
struct ep_debug_info *ep_debug_info_load_sections(const struct ep_elf *file);
/* A section of such a file, inflated. */
struct ep_bytes ep_debug_section(const struct ep_elf *file, const char *name);
/* Only holds one section, inflated. Keeps no descriptor. */
struct ep_debug_info *ep_debug_info_load_one(const struct ep_elf *file, const char *name,
					     struct ep_bytes *bytes);
void ep_debug_info_free(struct ep_debug_info *info); /* Accepts NULL. */
