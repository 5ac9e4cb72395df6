/* Rules from DWARF call frame information: .eh_frame or .debug_frame. */
#pragma once
#include <elfutils/libdw.h>

#include "lib/base/pool.h"
#include "lib/unwind/arch.h"

/* False if cfi is NULL or has no row for the address. Adds the rule's expressions to the pool. */
bool ep_cfi_rule(const struct ep_arch *arch, Dwarf_CFI *cfi, uint64_t address,
		 struct ep_pool *expressions, struct ep_rule *rule);
