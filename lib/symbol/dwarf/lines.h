/* Source lines and inlined calls from DWARF. */
#pragma once
#include "lib/symbol/dwarf/debug_info.h"
#include "lib/symbol/dwarf/split_dwarf.h"
#include "lib/symbol/symbol.h"

/* As ep_dso_lines(). Only units that hold an address are read, each once. False if some of what
 * was read is damaged. */
bool ep_dwarf_lines(const struct ep_debug_info *info, struct ep_split_dwarf *split,
		    const uint64_t *addresses, size_t count, ep_lines_callback *callback,
		    void *context);
