#include "lib/symbol/search/function_offset.h"

#include <errno.h>

#include "lib/symbol/demangle.h"
#include "lib/symbol/elf/elf_symbols.h"
#include "lib/symbol/search/search.h"

static void add_all_symbols(const struct ep_elf *file, struct ep_symtab *symbols)
{
	struct ep_search search = { 0 };
	struct ep_wanted wanted = { file->build_id, file->path, .binary = file };
	EP_AUTO_ELF struct ep_elf *debug_file =
		wanted.id.size ? ep_search_debug_file(&search, &wanted) : NULL;
	ep_search_free(&search);
	ep_elf_add_symbols(file, symbols);
	if (debug_file)
		ep_elf_add_symbols(debug_file, symbols);
}

static int offset_of(const struct ep_elf *file, uint64_t address, uint64_t *offset)
{
	ep_segments segments = { 0 };
	ep_elf_segments(file, &segments);
	int found = 0;
	ep_vec_for(segment, &segments) {
		if (segment->executable && address - segment->address < segment->size) {
			*offset = address - segment->address + segment->offset;
			found = 1;
		}
	}
	ep_vec_free(&segments);
	return found;
}

/* Leaves the function's name, as reports show it, in `shown`. */
static bool has_name(const struct ep_symtab_entry *entry, const char *name, ep_buffer *shown)
{
	shown->count = 0;
	ep_demangle(shown, entry->name);
	/* What the compiler moves out of a function is jumped to, not called. */
	return entry->binding != EP_BINDING_OBSOLETE &&
	       (strcmp(entry->name, name) == 0 ||
		(strcmp(ep_buffer_string(shown), name) == 0 && !strstr(entry->name, ".cold")));
}

static int fail_ambiguous(const char *name, const char *one, const char *other,
			  struct ep_error *err)
{
	EP_AUTO_FREE char *remedy = strcmp(one, other) == 0
					    ? ep_strdup("give one of them another name")
					    : ep_format("choose one, such as %s or %s", one, other);
	return ep_fail(err, EP_ERR_USAGE, 0, remedy, "several functions are called '%s'", name);
}

int ep_function_offset(const char *path, const char *name,
		       void (*see_other)(void *context, const char *name), void *context,
		       uint64_t *offset, struct ep_error *err)
{
	EP_AUTO_ELF struct ep_elf *file = ep_elf_open(path);
	if (!file)
		return ep_fail(err, EP_ERR_NOT_FOUND, errno,
			       "give the path of a program or a library", "cannot read %s", path);
	EP_CLEANUP(ep_symtab_free) struct ep_symtab symbols = { 0 };
	add_all_symbols(file, &symbols);
	EP_AUTO_BUFFER ep_buffer shown = { 0 };
	const struct ep_symtab_entry *found = NULL;
	ep_vec_for(entry, &symbols.entries) {
		if (!has_name(entry, name, &shown))
			see_other(context, ep_buffer_string(&shown));
		else if (found && found->start != entry->start)
			return fail_ambiguous(name, found->name, entry->name, err);
		else
			found = entry;
	}
	if (found && found->indirect)
		return ep_fail(err, EP_ERR_USAGE, 0,
			       "name the version that runs here, which a profile shows",
			       "'%s' only chooses among versions of itself, once", name);
	return found ? offset_of(file, found->start, offset) : 0;
}
