/* With -gsplit-dwarf a unit's functions are in a .dwo file, or in the program's .dwp package. libdw
 * follows only the plain path to a .dwo, so here each unit becomes a small DWARF file of its own.
 */
#pragma once
#include "lib/symbol/dwarf/debug_info.h"
#include "lib/symbol/elf/elf_view.h"

/* Set the first three, and zero the rest. */
struct ep_split_dwarf {
	const struct ep_elf *skeletons; /* The file whose units point here. */
	const char *binary_path;
	const ep_string_vec *debug_dirs;
	char *missing; /* The first .dwo file that was not found, or NULL. */

	bool has_sought_package;
	struct ep_debug_info *package, *object;
	struct ep_elf_view view;
	Dwarf *dwarf;
};

/* Finds the skeleton's other half. It lasts until the next call. Its ranges may be relative to the
 * skeleton's low_pc. */
bool ep_split_dwarf_unit(struct ep_split_dwarf *split, Dwarf_Die *skeleton, Dwarf_Die *root);
void ep_split_dwarf_free(struct ep_split_dwarf *split);
