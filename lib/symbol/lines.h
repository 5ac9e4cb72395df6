/* Source lines and inlined calls from DWARF. */
#pragma once
#include "lib/symbol/dso.h"
#include "lib/symbol/split_dwarf.h"

/* As ep_dso_lines(). Only units that hold an address are read, each once. False if some of what
 * was read is damaged. */
bool ep_dwarf_lines(Dwarf *dwarf, struct ep_split_dwarf *split, const uint64_t *addresses,
		    size_t count, ep_lines_callback *callback, void *context);
