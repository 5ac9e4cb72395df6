/* The places in an ELF file that say where functions are. Each adds to a table, which the caller
 * sorts. */
#pragma once
#include "lib/symbol/elf/elf_file.h"
#include "lib/symbol/symtab.h"

/* .symtab, .dynsym and MiniDebugInfo. Of a kernel module, only the functions in .text.
 * False if they are damaged. */
bool ep_elf_add_symbols(const struct ep_elf *file, struct ep_symtab *symtab);
/* PLT stubs. The file's sorted symbols name those that lead to indirect functions. */
void ep_elf_add_plt(const struct ep_elf *file, struct ep_symtab *stubs,
		    const struct ep_symtab *symbols);

/* The address of a symbol of any type that the file defines, or 0. */
uint64_t ep_elf_symbol_address(const struct ep_elf *file, const char *name);
