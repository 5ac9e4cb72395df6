/* Address ranges with names: add them all, sort once, then search. Zero is empty. */
#pragma once
#include "lib/base/arena.h"
#include "lib/base/map.h"
#include "lib/base/vec.h"

/* Of aliases that look equally public, the one with the highest binding is kept. */
enum ep_binding {
	EP_BINDING_OBSOLETE, /* An old version, kept for old programs. */
	EP_BINDING_LOCAL,
	EP_BINDING_WEAK,
	EP_BINDING_GLOBAL,
};

struct ep_symtab_entry {
	uint64_t start, end;
	const char *name; /* Mangled; may be NULL. */
	uint32_t outer;	  /* Set by sorting: 1 + the index of the entry that this starts inside. */
	uint32_t unit : 24; /* Of a static function: 1 + the index of its file in `units`; or 0. */
	uint32_t binding : 2; /* enum ep_binding */
	bool unsized : 1;     /* `end` is only a bound; sorting lowers it to the next start. */
	bool indirect : 1;    /* It returns the function to call. */
	bool plt : 1;	      /* A stub that jumps to the function of this name. */
};

#define EP_MAX_UNITS ((1u << 24) - 1)

struct ep_symtab {
	EP_VEC(struct ep_symtab_entry) entries, aliases; /* Sorting moves those out of `entries`. */
	EP_VEC(const char *) units;
	bool linker_folds; /* It was linked by one that can fold identical functions. */
	bool has_ada;
	bool is_whole; /* It has every symbol of its binary, and not only the exported ones. */
	struct ep_map namesakes; /* See describe.c. */
	struct ep_arena names;	 /* For whoever adds entries to keep their names in. */
};

void ep_symtab_add(struct ep_symtab *symtab, struct ep_symtab_entry entry);
/* Keeps the most useful of each set of aliases, and drops labels inside sized functions. */
void ep_symtab_sort(struct ep_symtab *symtab);
/* The innermost entry that holds the address, or NULL. */
const struct ep_symtab_entry *ep_symtab_find(const struct ep_symtab *symtab, uint64_t address);
void ep_symtab_free(struct ep_symtab *symtab); /* Leaves it empty and usable. */

/* Negative if a is the more useful name for one address. */
int ep_compare_aliases(const struct ep_symtab_entry *a, const struct ep_symtab_entry *b);
