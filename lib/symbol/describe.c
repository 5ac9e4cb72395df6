#include "lib/symbol/describe.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "lib/base/pool.h"
#include "lib/base/text.h"
#include "lib/symbol/demangle.h"
#include "lib/symbol/stem.h"

#define RUST_HASH_SIZE 16
#define MAX_ALIASES 4096 /* That are looked at, of one function. */

/* Static namesakes. A function's owner is its unit, or else the whole binary. */

#define GLOBAL (EP_MAX_UNITS + 1)
#define SEVERAL (EP_MAX_UNITS + 2)
#define ANY_OWNER 0

static const char *unit_name(const struct ep_symtab *symtab, uint32_t unit)
{
	return unit ? symtab->units.items[unit - 1] : "";
}

/* Most names have no dot, and a table may have 100,000. */
static size_t stem_length(const char *name)
{
	size_t length = strcspn(name, ".");
	return name[length] ? ep_function_stem_length(name) : length;
}

static bool is_copy(const struct ep_symtab_entry *entry)
{
	return entry->name[stem_length(entry->name)];
}

/* In C++ only what is static by its own mangling can: many units may copy one inline function.
 * Rust's symbols are unique. */
static bool may_have_namesakes(const struct ep_symtab_entry *entry)
{
	const char *name = entry->name;
	if (!name || name[0] != '_' || (name[1] != 'Z' && name[1] != 'R'))
		return name;
	if (!entry->unit || name[1] == 'R')
		return false;
	if (name[2] == 'L' || strstr(name, "_GLOBAL__N_"))
		return true;
	const char *hash = strstr(name, "17h");
	return !is_copy(entry) &&
	       (!hash || strspn(hash + strlen("17h"), "0123456789abcdef") != RUST_HASH_SIZE);
}

/* The key of its stem's owners; or, given an owner, of whether that has the function itself. */
static uint64_t stem_key(const struct ep_symtab_entry *entry, uint32_t owner)
{
	return XXH3_64bits(entry->name, stem_length(entry->name)) + owner;
}

/* A compiler's copies and pieces are static even if their function is not. */
static uint32_t owner_of(const struct ep_symtab *symtab, const struct ep_symtab_entry *entry)
{
	if (entry->unit && is_copy(entry) &&
	    !ep_map_get(&symtab->namesakes, stem_key(entry, entry->unit)) &&
	    ep_map_get(&symtab->namesakes, stem_key(entry, GLOBAL)))
		return GLOBAL;
	return entry->unit ?: GLOBAL;
}

static void note_owner(struct ep_symtab *symtab, const struct ep_symtab_entry *entry)
{
	uint32_t owner = owner_of(symtab, entry);
	uint64_t *known = ep_map_at(&symtab->namesakes, stem_key(entry, ANY_OWNER));
	*known = !*known || *known == owner ? owner : SEVERAL;
}

/* Only the stems of static functions are kept. */
static void find_namesakes(struct ep_symtab *symtab)
{
	struct ep_map *namesakes = &symtab->namesakes;
	*ep_map_at(namesakes, 0) = true; /* So that it is not empty. */
	EP_CLEANUP(ep_map_free) struct ep_map stems = { 0 };
	ep_vec_for(entry, &symtab->entries)
		if (entry->unit && may_have_namesakes(entry))
			*ep_map_at(&stems, stem_key(entry, ANY_OWNER)) = true;
	ep_u32_vec sharing = { 0 };
	ep_vec_for(entry, &symtab->entries) {
		if (!may_have_namesakes(entry) || !ep_map_get(&stems, stem_key(entry, ANY_OWNER)))
			continue;
		ep_vec_push(&sharing, (uint32_t)(entry - symtab->entries.items));
		if (!is_copy(entry))
			*ep_map_at(namesakes, stem_key(entry, entry->unit ?: GLOBAL)) = true;
	}
	ep_vec_for(index, &sharing)
		note_owner(symtab, &symtab->entries.items[*index]);
	ep_vec_free(&sharing);
}

static void put_unit(ep_buffer *out, struct ep_symtab *symtab, const struct ep_symtab_entry *entry)
{
	if (!symtab->units.count || !may_have_namesakes(entry))
		return;
	if (!symtab->namesakes.used)
		find_namesakes(symtab);
	if (ep_map_get(&symtab->namesakes, stem_key(entry, ANY_OWNER)) != SEVERAL)
		return;
	uint32_t owner = owner_of(symtab, entry);
	ep_buffer_text(out, owner == GLOBAL ? "global" : unit_name(symtab, owner));
}

/* Folded functions. */

static bool is_ordinary(const struct ep_symtab_entry *entry)
{
	return entry->name[0] != '_' && entry->binding != EP_BINDING_WEAK;
}

/* Nothing in a symbol table says why two names have one address. C libraries give their functions
 * second names that are weak or reserved. Other languages have no way to ask for any. */
static bool may_be_folded(const struct ep_symtab *symtab, const struct ep_symtab_entry *entry,
			  const struct ep_symtab_entry *alias)
{
	if (alias->binding == EP_BINDING_OBSOLETE || alias->indirect || alias->end != entry->end)
		return false;
	if (ep_is_mangled(entry->name) && ep_is_mangled(alias->name))
		return true;
	return symtab->linker_folds && is_ordinary(entry) && is_ordinary(alias);
}

static const struct ep_symtab_entry *first_alias(const struct ep_symtab *symtab, uint64_t start)
{
	size_t low = 0, high = symtab->aliases.count;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (symtab->aliases.items[middle].start < start)
			low = middle + 1;
		else
			high = middle;
	}
	return symtab->aliases.items + low;
}

/* Replaces the text with a name and its parameters, and returns the length of the name. */
static size_t set_signature(ep_buffer *text, const char *mangled)
{
	EP_AUTO_BUFFER ep_buffer name = { 0 };
	ep_demangle(&name, mangled);
	size_t length = ep_function_stem_length(ep_buffer_string(&name));
	text->count = 0;
	ep_buffer_put(text, name.items, length);
	ep_demangle_parameters(text, mangled, ep_buffer_string(&name));
	return length;
}

static void put_folded(ep_buffer *out, const struct ep_symtab *symtab,
		       const struct ep_symtab_entry *entry, const char *name)
{
	if (!symtab->aliases.count)
		return;
	EP_CLEANUP(ep_pool_free) struct ep_pool seen = { 0 };
	EP_AUTO_BUFFER ep_buffer text = { 0 };
	size_t others = 0;
	const struct ep_symtab_entry *alias = first_alias(symtab, entry->start);
	size_t left = EP_MIN((size_t)(ep_vec_last(&symtab->aliases) + 1 - alias), MAX_ALIASES);
	for (; left-- && alias->start == entry->start; alias++) {
		if (!may_be_folded(symtab, entry, alias))
			continue;
		set_signature(&text, entry->name);
		ep_pool_add(&seen, text.items, text.count);
		size_t length = set_signature(&text, alias->name), known = ep_pool_count(&seen);
		if (ep_pool_add(&seen, text.items, text.count) < known || others++)
			continue;
		bool is_overload = length == strlen(name) && !memcmp(text.items, name, length);
		ep_buffer_put(out, text.items,
			      is_overload && text.items[length] == '(' ? text.count : length);
	}
	if (others > 1)
		ep_buffer_printf(out, " and %zu more", others - 1);
}

void ep_symbol_describe(struct ep_symbol *symbol, struct ep_symtab *symtab,
			struct ep_symbol_texts *texts)
{
	ep_buffer *name = &texts->name, *parameters = &texts->parameters;
	name->count = parameters->count = texts->linkage_name.count = 0;
	texts->unit.count = texts->folded.count = 0;
	const struct ep_symtab_entry *entry = symtab ? ep_symtab_find(symtab, symbol->start) : NULL;
	entry = entry && entry->name == symbol->name ? entry : NULL;

	bool may_be_ada =
		entry && symtab->has_ada && !ep_ends_with(unit_name(symtab, entry->unit), ".c");
	if (!may_be_ada || !ep_demangle_ada(name, parameters, symbol->name)) {
		ep_demangle(name, symbol->name);
		ep_buffer_text(name, symbol->is_stub ? "@plt" : "");
		ep_demangle_parameters(parameters, symbol->name, ep_buffer_string(name));
	}
	if (entry) {
		/* They take room in a recording, and a linker has no use for only a few of them. */
		if (symtab->is_whole)
			ep_buffer_put(&texts->linkage_name, entry->name, strcspn(entry->name, "@"));
		if (strcmp(ep_buffer_string(&texts->linkage_name), ep_buffer_string(name)) == 0)
			texts->linkage_name.count = 0;
		put_unit(&texts->unit, symtab, entry);
		put_folded(&texts->folded, symtab, entry, ep_buffer_string(name));
	}
	*symbol = (struct ep_symbol){
		symbol->start,
		symbol->size,
		ep_buffer_string(name),
		ep_buffer_string(parameters),
		.linkage_name = ep_buffer_string(&texts->linkage_name),
		.unit = ep_buffer_string(&texts->unit),
		.folded = ep_buffer_string(&texts->folded),
	};
}

void ep_symbol_texts_free(struct ep_symbol_texts *texts)
{
	ep_buffer_free(&texts->name);
	ep_buffer_free(&texts->parameters);
	ep_buffer_free(&texts->linkage_name);
	ep_buffer_free(&texts->unit);
	ep_buffer_free(&texts->folded);
}
