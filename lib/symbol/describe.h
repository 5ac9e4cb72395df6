/* What people are shown of a symbol. Beyond its own name, that depends on the rest of its table:
 * on its namesakes in other files, and on the other names of its code. */
#pragma once
#include "lib/base/buffer.h"
#include "lib/symbol/symbol.h"
#include "lib/symbol/symtab.h"

/* Holds the strings of one symbol at a time. Zero is empty. */
struct ep_symbol_texts {
	ep_buffer name, parameters, linkage_name, unit, folded;
};

/* Demangles the symbol. `symtab` is the sorted table that it may be from, or NULL. */
void ep_symbol_describe(struct ep_symbol *symbol, struct ep_symtab *symtab,
			struct ep_symbol_texts *texts);
void ep_symbol_texts_free(struct ep_symbol_texts *texts);
