#include "lib/symbol/lines.h"

#include <dwarf.h>

#include "lib/base/pool.h"
#include "lib/symbol/demangle.h"

#define MAX_NESTING 512

/* A function, or a call inlined into one, that holds at least one of the addresses. */
struct scope {
	Dwarf_Die die;
	uint32_t parent; /* 1 + its index; 0 for a function. */
	bool described;
	const char *name, *parameters;
	struct ep_source_place call;
};

struct lookup {
	struct ep_split_dwarf *split;
	const uint64_t *addresses;
	size_t count;
	ep_lines_callback *callback;
	void *context;
	bool damaged;
	bool *answered;	     /* By address. */
	uint32_t *innermost; /* By address: 1 + the index of a scope, or 0. */
	struct ep_pool strings;
	ep_buffer text;
	EP_VEC(struct ep_source_place) places;

	/* Of the current unit: */
	Dwarf_Die unit;
	const char *directory;
	Dwarf_Addr split_base; /* The skeleton's low_pc, if its split unit knows nothing of that. */
	ep_u32_vec held;       /* The indexes of its addresses. */
	size_t unclaimed;      /* How many of them are in no function yet. */
	EP_VEC(struct scope) scopes;
};

/* Walks the addresses that lie in a DIE's ranges. Set `die`, and zero the rest. */
struct overlap {
	Dwarf_Die *die;
	ptrdiff_t offset;
	Dwarf_Addr base, end;
	size_t next;
};

static size_t first_at_or_after(const struct lookup *lookup, uint64_t address)
{
	size_t low = 0, high = lookup->count;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (lookup->addresses[middle] < address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static bool next_overlap(struct lookup *lookup, struct overlap *overlap, size_t *index)
{
	while (overlap->next == lookup->count || lookup->addresses[overlap->next] >= overlap->end) {
		Dwarf_Addr start;
		overlap->offset = dwarf_ranges(overlap->die, overlap->offset, &overlap->base,
					       &start, &overlap->end);
		if (overlap->offset <= 0)
			return false;
		if (start < lookup->split_base && dwarf_hasattr(overlap->die, DW_AT_ranges)) {
			start += lookup->split_base;
			overlap->end += lookup->split_base;
		}
		/* Linkers move the code that they discard to 0 or 1, where it covers real code. */
		overlap->next = start > 1 ? first_at_or_after(lookup, start) : lookup->count;
	}
	*index = overlap->next++;
	return true;
}

/* Makes the DIE the innermost scope of the addresses that it and its parent hold. Returns its
 * number, or 0 if there are none. */
static uint32_t claim(struct lookup *lookup, Dwarf_Die *die, uint32_t parent)
{
	uint32_t number = 0;
	struct overlap overlap = { die };
	for (size_t index; next_overlap(lookup, &overlap, &index);) {
		if (lookup->answered[index] || lookup->innermost[index] != parent)
			continue;
		if (!number) {
			ep_vec_push(&lookup->scopes, { .die = *die, .parent = parent });
			number = (uint32_t)lookup->scopes.count;
		}
		lookup->innermost[index] = number;
		lookup->unclaimed -= !parent && lookup->unclaimed;
	}
	return number;
}

static bool may_hold_functions(int tag)
{
	return tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_lexical_block ||
	       tag == DW_TAG_try_block || tag == DW_TAG_catch_block;
}

/* Lambdas, local classes and nested functions are defined inside other functions and types. Those
 * are most of a unit, so they are entered only on a second, thorough walk. */
static bool may_hide_functions(int tag)
{
	return tag == DW_TAG_subprogram || tag == DW_TAG_class_type ||
	       tag == DW_TAG_structure_type || tag == DW_TAG_union_type ||
	       tag == DW_TAG_enumeration_type || tag == DW_TAG_interface_type;
}

static void walk(struct lookup *lookup, Dwarf_Die *outer, uint32_t scope, bool thorough, int depth)
{
	Dwarf_Die die;
	int ended = depth < MAX_NESTING ? dwarf_child(outer, &die) : -1;
	for (; !ended && (scope || lookup->unclaimed); ended = dwarf_siblingof(&die, &die)) {
		int tag = dwarf_tag(&die);
		uint32_t inner = 0;
		if (tag == DW_TAG_subprogram)
			inner = claim(lookup, &die, 0);
		else if (tag == DW_TAG_inlined_subroutine && scope)
			inner = claim(lookup, &die, scope);

		if (inner)
			walk(lookup, &die, inner, thorough, depth + 1);
		else if (may_hold_functions(tag))
			walk(lookup, &die, scope, thorough, depth + 1);
		else if (thorough && may_hide_functions(tag))
			walk(lookup, &die, 0, thorough, depth + 1);
	}
	lookup->damaged |= ended < 0;
}

static const char *keep_text(struct lookup *lookup)
{
	uint32_t number = ep_pool_add(&lookup->strings, lookup->text.items, lookup->text.count);
	lookup->text.count = 0;
	return ep_pool_string(&lookup->strings, number);
}

static const char *full_path(struct lookup *lookup, const char *file)
{
	if (!file || file[0] == '/' || !lookup->directory || lookup->directory[0] != '/')
		return file;
	ep_buffer_printf(&lookup->text, "%s/%s", lookup->directory, file);
	return keep_text(lookup);
}

static const char *string_of(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static bool number_of(Dwarf_Die *die, unsigned name, Dwarf_Word *value)
{
	Dwarf_Attribute attribute;
	return dwarf_formudata(dwarf_attr(die, name, &attribute), value) == 0;
}

static void name_scope(struct lookup *lookup, struct scope *scope)
{
	Dwarf_Die *die = &scope->die;
	const char *mangled = string_of(die, DW_AT_linkage_name);
	if (!mangled)
		mangled = string_of(die, DW_AT_MIPS_linkage_name);
	const char *plain = string_of(die, DW_AT_name);
	/* In C a linkage name is an assembler alias, such as glibc's __GI_memcpy. */
	if (!mangled || (plain && !ep_is_mangled(mangled))) {
		scope->name = plain ? ep_pool_string(&lookup->strings,
						     ep_pool_add_string(&lookup->strings, plain))
				    : "[unknown]";
		return;
	}
	ep_demangle(&lookup->text, mangled);
	scope->name = keep_text(lookup);
	ep_demangle_parameters(&lookup->text, mangled, scope->name);
	scope->parameters = keep_text(lookup);
}

static void describe(struct lookup *lookup, struct scope *scope)
{
	if (scope->described)
		return;
	scope->described = true;
	name_scope(lookup, scope);
	Dwarf_Word file, line;
	Dwarf_Files *files;
	if (number_of(&scope->die, DW_AT_call_line, &line))
		scope->call.line = (uint32_t)line;
	if (number_of(&scope->die, DW_AT_call_file, &file) &&
	    dwarf_getsrcfiles(&lookup->unit, &files, NULL) == 0)
		scope->call.file = full_path(lookup, dwarf_filesrc(files, file, NULL, NULL));
}

static struct ep_source_place line_at(struct lookup *lookup, uint64_t address)
{
	Dwarf_Line *row = dwarf_getsrc_die(&lookup->unit, address);
	int line = 0;
	if (!row || dwarf_lineno(row, &line) < 0)
		return (struct ep_source_place){ 0 };
	return (struct ep_source_place){ .file = full_path(lookup, dwarf_linesrc(row, NULL, NULL)),
					 .line = (uint32_t)line };
}

static void answer(struct lookup *lookup, size_t index)
{
	struct ep_source_place place = line_at(lookup, lookup->addresses[index]);
	uint32_t innermost = lookup->innermost[index];
	if (lookup->answered[index] || (!innermost && !place.file))
		return;
	size_t depth = !innermost;
	for (uint32_t number = innermost; number; number = lookup->scopes.items[number - 1].parent)
		depth++;
	ep_vec_resize(&lookup->places, depth);
	lookup->places.items[0] = place;
	for (size_t level = depth, number = innermost; number;) {
		struct scope *scope = &lookup->scopes.items[number - 1];
		describe(lookup, scope);
		place.function = scope->name;
		place.parameters = scope->parameters;
		lookup->places.items[--level] = place;
		place = scope->call;
		number = scope->parent;
	}
	lookup->answered[index] = true;
	lookup->callback(lookup->context, index, lookup->places.items, depth);
}

static void look_in_unit(struct lookup *lookup, bool is_skeleton)
{
	lookup->held.count = lookup->scopes.count = lookup->split_base = 0;
	struct overlap overlap = { &lookup->unit };
	for (size_t index; next_overlap(lookup, &overlap, &index);) {
		if (lookup->answered[index])
			continue;
		ep_vec_push(&lookup->held, (uint32_t)index);
		lookup->innermost[index] = 0;
	}
	lookup->damaged |= overlap.offset < 0;
	if (!lookup->held.count)
		return;

	Dwarf_Die root = lookup->unit, split;
	if (is_skeleton && ep_split_dwarf_unit(lookup->split, &lookup->unit, &split)) {
		root = split;
		dwarf_lowpc(&lookup->unit, &lookup->split_base);
	}
	lookup->directory = string_of(&lookup->unit, DW_AT_comp_dir);
	lookup->unclaimed = lookup->held.count;
	walk(lookup, &root, 0, false, 0);
	walk(lookup, &root, 0, true, 0);

	Dwarf_Lines *rows;
	size_t row_count;
	lookup->damaged |= dwarf_hasattr(&lookup->unit, DW_AT_stmt_list) &&
			   dwarf_getsrclines(&lookup->unit, &rows, &row_count) < 0;
	ep_vec_for(index, &lookup->held)
		answer(lookup, *index);
}

bool ep_dwarf_lines(Dwarf *dwarf, struct ep_split_dwarf *split, const uint64_t *addresses,
		    size_t count, ep_lines_callback *callback, void *context)
{
	struct lookup lookup = {
		.split = split,
		.addresses = addresses,
		.count = count,
		.callback = callback,
		.context = context,
		.answered = ep_alloc_zeroed(count, sizeof(*lookup.answered)),
		.innermost = ep_alloc_zeroed(count, sizeof(*lookup.innermost)),
	};
	Dwarf_CU *unit = NULL;
	uint8_t type;
	int ended;
	while (!(ended = dwarf_get_units(dwarf, unit, &unit, NULL, &type, &lookup.unit, NULL))) {
		if (type == DW_UT_compile || type == DW_UT_skeleton)
			look_in_unit(&lookup, type == DW_UT_skeleton);
		lookup.damaged |= !lookup.unit.addr || dwarf_tag(&lookup.unit) == DW_TAG_invalid;
	}
	free(lookup.answered);
	free(lookup.innermost);
	ep_pool_free(&lookup.strings);
	ep_buffer_free(&lookup.text);
	ep_vec_free(&lookup.places);
	ep_vec_free(&lookup.held);
	ep_vec_free(&lookup.scopes);
	return ended > 0 && !lookup.damaged;
}
