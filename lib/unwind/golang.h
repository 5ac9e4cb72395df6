/* Rules from the table that the Go runtime walks its own stacks with. Unlike Go's .debug_frame it
 * survives stripping, needs no unpacking, and says which functions switch stacks. */
#pragma once
#include "lib/symbol/dso/dso.h"
#include "lib/symbol/elf/go_table.h"
#include "lib/unwind/arch.h"

bool ep_go_rule(const struct ep_arch *arch, const struct ep_go_table *table, uint64_t address,
		bool is_return, struct ep_rule *rule);

/* The start of the function that has the closure at this address in its body; 0 if there is none.
 */
uint64_t ep_go_closure_parent(struct ep_dso *dso, uint64_t address);
