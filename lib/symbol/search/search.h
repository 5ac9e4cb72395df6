/* Finds binaries and debug files by their ID. Paths only say where to look. */
#pragma once
#include "lib/base/pool.h"
#include "lib/symbol/elf/elf_file.h"
#include "lib/symbol/search/paths.h"

/* Set the first two, and zero the rest. */
struct ep_search {
	struct ep_symbol_paths paths; /* Borrowed. */
	struct ep_notes *notes;

	struct ep_debuginfod *debuginfod;
	bool indexed;
	EP_VEC(struct ep_indexed_file) index; /* What the user's debug directories hold. */
};

struct ep_wanted {
	struct ep_object_id id;
	const char *path;	     /* Where the binary was. */
	const char *root;	     /* What to put before that path in a container; or NULL. */
	const struct ep_elf *binary; /* For its debug link; or NULL. */
	bool saw_other_build;	     /* Set by the search: a different file is at the path. */
	bool lacked_descriptors;     /* Set if a candidate could not be opened for that reason. */
};

/* Each gives a file that the caller owns, or NULL. */

struct ep_elf *ep_search_binary(struct ep_search *search, struct ep_wanted *wanted);
/* One with DWARF, or failing that with a .symtab. It may be an unstripped copy of the binary. */
struct ep_elf *ep_search_debug_file(struct ep_search *search, struct ep_wanted *wanted);
/* The dwz file that the debug file at linked_from calls `link`. */
struct ep_elf *ep_search_supplement(struct ep_search *search, const struct ep_object_id *id,
				    const char *link, const char *linked_from);

/* Where perf's cache would keep this item ("elf", "kallsyms") of the object; NULL without HOME. */
char *ep_perf_cache_path(const struct ep_object_id *id, const char *item);

void ep_search_free(struct ep_search *search);
