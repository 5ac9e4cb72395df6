/* Rules from DWARF call frame information. */
#pragma once
#include "lib/symbol/elf/frame_table.h"
#include "lib/unwind/arch.h"

/* Runs the FDE's program as far as the address. False if it is malformed. Adds the rule's
 * expressions to the pool. *row_end gets the first address that may have another rule. */
bool ep_cfi_rule(const struct ep_arch *arch, const struct ep_fde *fde, uint64_t address,
		 struct ep_pool *expressions, struct ep_rule *rule, uint64_t *row_end);
