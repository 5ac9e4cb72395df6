/* Rules from DWARF call frame information: .eh_frame or .debug_frame. */
#pragma once
#include <elfutils/libdw.h>

#include "lib/symbol/dso.h"
#include "lib/symbol/elf_view.h"
#include "lib/unwind/arch.h"

/* False if cfi is NULL or has no row for the address. Adds the rule's expressions to the pool.
 * row_end, which may be NULL, gets the first address that has another row. */
bool ep_cfi_rule(const struct ep_arch *arch, Dwarf_CFI *cfi, uint64_t address,
		 struct ep_pool *expressions, struct ep_rule *rule, uint64_t *row_end);

/* An object's extra table (ep_dso_extra_eh_frame), opened for libdw. Zero is none. */
struct ep_extra_cfi {
	Dwarf_CFI *cfi;
	struct ep_elf_view view;
};

struct ep_extra_cfi ep_extra_cfi_open(const struct ep_arch *arch, struct ep_dso *dso,
				      uint64_t address);
void ep_extra_cfi_close(struct ep_extra_cfi *extra);
