#include "lib/symbol/dwarf/lines.h"

#include <dwarf.h>

#include "lib/base/pool.h"
#include "lib/base/text.h"
#include "lib/symbol/demangle.h"
#include "lib/symbol/dwarf/line_table.h"

#define MAX_NESTING 512

/* A function, or a call inlined into one, that holds at least one of the addresses. */
struct scope {
	Dwarf_Die die;
	uint32_t parent; /* 1 + its index; 0 for a function. */
	bool described;
	const char *name, *parameters;
	struct ep_srcline call;
	uint32_t line; /* Where its function begins. */
};

/* What is known of one address. */
struct finding {
	bool answered;
	uint32_t innermost; /* 1 + the index of a scope, or 0. */
	bool has_row;
	uint32_t line;
	uint64_t file;
};

struct lookup {
	Dwarf *dwarf;
	struct ep_line_sections sections;
	struct ep_split_dwarf *split;
	const uint64_t *addresses;
	size_t count;
	ep_lines_callback *callback;
	void *context;
	bool damaged;
	struct finding *findings; /* By address. */
	size_t unanswered;
	struct ep_map visited; /* Units. */
	struct ep_pool strings;
	ep_buffer text;
	EP_VEC(struct ep_srcline) places;

	/* Of the current unit: */
	Dwarf_Die unit;
	const char *directory;
	Dwarf_Addr split_base; /* The skeleton's low_pc, if its split unit knows nothing of that. */
	ep_u32_vec held;       /* The indexes of its addresses. */
	size_t unclaimed;      /* How many of them are in no function yet. */
	EP_VEC(struct scope) scopes;
	struct ep_line_table table;
	struct ep_map
		entries; /* By address: the number of a function that names no line for itself. */
	size_t next_row_index; /* Where the last row's search ended. */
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
		if (lookup->findings[index].answered || lookup->findings[index].innermost != parent)
			continue;
		if (!number) {
			ep_vec_push(&lookup->scopes, { .die = *die, .parent = parent });
			number = (uint32_t)lookup->scopes.count;
		}
		lookup->findings[index].innermost = number;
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

static bool is_null_entry(const Dwarf_Die *die)
{
	return die->addr && !*(const uint8_t *)die->addr;
}

/* As dwarf_siblingof(), which would pass over the DIE's children again even if their end is known.
 * After the last sibling, the DIE is the null entry that follows it. */
static int next_sibling(Dwarf_Die *die, const uint8_t *children_end)
{
	Dwarf_Die last = *die;
	if (!children_end)
		return dwarf_siblingof(&last, die);
	Dwarf_Off size = (Dwarf_Off)(children_end + 1 - (const uint8_t *)last.addr);
	if (dwarf_offdie(dwarf_cu_getdwarf(last.cu), dwarf_dieoffset(&last) + size, die) &&
	    die->cu == last.cu)
		return is_null_entry(die);
	return dwarf_siblingof(&last, die);
}

/* Returns the null entry after the children, or NULL if it did not get there. */
static const uint8_t *walk(struct lookup *lookup, Dwarf_Die *outer, uint32_t scope, bool thorough,
			   int depth)
{
	Dwarf_Die die = { 0 };
	int ended = depth < MAX_NESTING ? dwarf_child(outer, &die) : -1;
	bool has_children = !ended;
	while (!ended && (scope || lookup->unclaimed)) {
		int tag = dwarf_tag(&die);
		uint32_t inner = 0;
		if (tag == DW_TAG_subprogram)
			inner = claim(lookup, &die, 0);
		else if (tag == DW_TAG_inlined_subroutine && scope)
			inner = claim(lookup, &die, scope);

		const uint8_t *children_end = NULL;
		if (inner)
			children_end = walk(lookup, &die, inner, thorough, depth + 1);
		else if (may_hold_functions(tag))
			children_end = walk(lookup, &die, scope, thorough, depth + 1);
		else if (thorough && may_hide_functions(tag))
			children_end = walk(lookup, &die, 0, thorough, depth + 1);
		if (scope || lookup->unclaimed)
			ended = next_sibling(&die, children_end);
	}
	lookup->damaged |= ended < 0;
	return ended > 0 && has_children && is_null_entry(&die) ? die.addr : NULL;
}

static const char *keep_text(struct lookup *lookup)
{
	uint32_t number = ep_pool_add(&lookup->strings, lookup->text.items, lookup->text.count);
	lookup->text.count = 0;
	return ep_pool_string(&lookup->strings, number);
}

/* Removes each "./", and each "../" with the directory before it: a build's may be gone. */
static void simplify(ep_buffer *path)
{
	char *text = ep_buffer_string(path);
	size_t size = 0, fixed = 0;
	for (const char *part = text, *next; *part; part = next) {
		size_t length = strcspn(part, "/");
		next = part + length + (part[length] != '\0');
		bool goes_up = ep_starts_with(part, "../");
		if (goes_up && size > fixed) {
			const char *slash = memrchr(text, '/', size - 1);
			size = slash ? (size_t)(slash + 1 - text) : 0;
		} else if (length && !ep_starts_with(part, "./")) {
			memmove(text + size, part, (size_t)(next - part));
			size += (size_t)(next - part);
			fixed = goes_up ? size : fixed;
		}
	}
	path->count = size;
}

/* A relative directory comes of a prefix map. That also rewrites the absolute paths of the sources,
 * which then begin as the directory does, and are not inside it. */
static bool is_inside(const char *directory, const char *path)
{
	size_t root = strcspn(directory, "/");
	return path[0] != '/' &&
	       (!root || strncmp(path, directory, root) != 0 || (path[root] && path[root] != '/'));
}

static const char *full_path(struct lookup *lookup, uint64_t number)
{
	if (number >= lookup->table.files.count)
		return NULL;
	struct ep_line_file file = lookup->table.files.items[number];
	if (!file.name || file.name[0] == '/')
		return file.name;
	const char *base = lookup->directory ?: "";
	bool is_rooted = *base && *base != '/' && !is_inside(base, file.name) &&
			 (!file.directory || strcmp(file.directory, base) == 0);
	if (*base && !is_rooted && is_inside(base, file.directory ?: file.name))
		ep_buffer_printf(&lookup->text, "%s/", base);
	if (file.directory && *file.directory && !is_rooted)
		ep_buffer_printf(&lookup->text, "%s/", file.directory);
	ep_buffer_text(&lookup->text, file.name);
	if (ep_buffer_string(&lookup->text)[0] != '/')
		simplify(&lookup->text);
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

/* The name is in lookup->text. The entry's own is "{closure#1}" or "{async_fn#0}". */
static void number_closure(struct lookup *lookup, const char *plain)
{
	const char *number = plain && *plain == '{' ? strchr(plain, '#') : NULL;
	if (!number || !ep_ends_with(ep_buffer_string(&lookup->text), EP_RUST_CLOSURE))
		return;
	lookup->text.count -= strlen(EP_RUST_CLOSURE);
	ep_buffer_printf(&lookup->text, "{closure#%lu}", strtoul(number + 1, NULL, 10));
}

static bool name_in_ada(struct lookup *lookup, struct scope *scope, const char *encoded)
{
	int language = dwarf_srclang(&lookup->unit);
	EP_AUTO_BUFFER ep_buffer number = { 0 };
	if ((language != DW_LANG_Ada83 && language != DW_LANG_Ada95) || !encoded ||
	    !ep_demangle_ada(&lookup->text, &number, encoded))
		return false;
	scope->name = keep_text(lookup);
	return true;
}

static void name_scope(struct lookup *lookup, struct scope *scope)
{
	Dwarf_Die *die = &scope->die;
	const char *mangled = string_of(die, DW_AT_linkage_name);
	if (!mangled)
		mangled = string_of(die, DW_AT_MIPS_linkage_name);
	const char *plain = string_of(die, DW_AT_name);
	if (name_in_ada(lookup, scope, plain))
		return;
	/* In C a linkage name is an assembler alias, such as glibc's __GI_memcpy. */
	if (!mangled || (plain && !ep_is_mangled(mangled))) {
		scope->name = plain ? ep_pool_string(&lookup->strings,
						     ep_pool_add_string(&lookup->strings, plain))
				    : "[unknown]";
		return;
	}
	ep_demangle(&lookup->text, mangled);
	number_closure(lookup, plain);
	scope->name = keep_text(lookup);
	ep_demangle_parameters(&lookup->text, mangled, scope->name);
	const char *parameters = keep_text(lookup);
	scope->parameters = *parameters == '(' ? parameters : NULL;
}

static void describe(struct lookup *lookup, struct scope *scope)
{
	if (scope->described)
		return;
	scope->described = true;
	name_scope(lookup, scope);
	Dwarf_Word file, line;
	if (number_of(&scope->die, DW_AT_call_line, &line))
		scope->call.line = (uint32_t)line;
	if (number_of(&scope->die, DW_AT_call_file, &file))
		scope->call.file = full_path(lookup, file);
}

/* Older Go does not say where a function begins, but its first instruction has that line. */
static void find_function_lines(struct lookup *lookup)
{
	ep_map_free(&lookup->entries);
	ep_vec_for(scope, &lookup->scopes) {
		Dwarf_Attribute attribute;
		Dwarf_Word line;
		Dwarf_Addr entry;
		if (!dwarf_formudata(dwarf_attr_integrate(&scope->die, DW_AT_decl_line, &attribute),
				     &line))
			scope->line = (uint32_t)line;
		else if (!scope->parent && dwarf_lowpc(&scope->die, &entry) == 0)
			*ep_map_at(&lookup->entries, entry) =
				(uint64_t)(scope - lookup->scopes.items) + 1;
	}
}

static void take_row(void *context, const struct ep_line_span *row)
{
	struct lookup *lookup = context;
	uint64_t function = lookup->entries.used ? ep_map_get(&lookup->entries, row->start) : 0;
	if (function)
		lookup->scopes.items[function - 1].line = row->line;
	const uint64_t *addresses = lookup->addresses;
	size_t index = lookup->next_row_index; /* Most rows go on where the last one ended. */
	if ((index && addresses[index - 1] >= row->start) ||
	    (index < lookup->count && addresses[index] < row->start))
		index = first_at_or_after(lookup, row->start);
	for (; index < lookup->count && addresses[index] < row->end; index++) {
		struct finding *found = &lookup->findings[index];
		found->has_row = true;
		found->file = row->file;
		found->line = row->line;
	}
	lookup->next_row_index = index;
}

static void read_rows(struct lookup *lookup)
{
	Dwarf_Word offset;
	ep_line_table_free(&lookup->table);
	if (number_of(&lookup->unit, DW_AT_stmt_list, &offset))
		lookup->damaged |= !ep_line_table_open(&lookup->table, &lookup->sections, offset,
						       lookup->directory) ||
				   !ep_line_table_run(&lookup->table, take_row, lookup);
}

static void answer(struct lookup *lookup, size_t index)
{
	struct finding *found = &lookup->findings[index];
	struct ep_srcline place = { 0 };
	if (found->has_row)
		place = (struct ep_srcline){ NULL, full_path(lookup, found->file), found->line };
	uint32_t innermost = found->innermost;
	if (found->answered || (!innermost && !place.file))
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
		place.function_line = scope->line;
		lookup->places.items[--level] = place;
		place = scope->call;
		number = scope->parent;
	}
	found->answered = true;
	lookup->unanswered--;
	lookup->callback(lookup->context, index, lookup->places.items, depth);
}

static void look_in_unit(struct lookup *lookup, bool is_skeleton)
{
	lookup->held.count = lookup->scopes.count = lookup->split_base = 0;
	struct overlap overlap = { &lookup->unit };
	for (size_t index; next_overlap(lookup, &overlap, &index);) {
		if (lookup->findings[index].answered)
			continue;
		ep_vec_push(&lookup->held, (uint32_t)index);
		lookup->findings[index] = (struct finding){ 0 };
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

	find_function_lines(lookup);
	read_rows(lookup);
	ep_vec_for(index, &lookup->held)
		answer(lookup, *index);
}

static void visit_unit(struct lookup *lookup, Dwarf_CU *unit)
{
	uint8_t type;
	if (dwarf_cu_info(unit, NULL, &type, &lookup->unit, NULL, NULL, NULL, NULL) < 0) {
		lookup->damaged = true;
		return;
	}
	if ((*ep_map_at(&lookup->visited, (uintptr_t)unit))++)
		return;
	if (type == DW_UT_compile || type == DW_UT_skeleton)
		look_in_unit(lookup, type == DW_UT_skeleton);
	lookup->damaged |= dwarf_tag(&lookup->unit) == DW_TAG_invalid;
}

static void visit_listed_units(struct lookup *lookup)
{
	Dwarf_Aranges *ranges;
	if (dwarf_getaranges(lookup->dwarf, &ranges, NULL) < 0)
		return;
	for (size_t i = 0; ranges && i < lookup->count; i++) {
		Dwarf_Off offset;
		Dwarf_Die die;
		if (!lookup->findings[i].answered &&
		    dwarf_getarangeinfo(dwarf_getarange_addr(ranges, lookup->addresses[i]), NULL,
					NULL, &offset) == 0 &&
		    dwarf_offdie(lookup->dwarf, offset, &die))
			visit_unit(lookup, die.cu);
	}
}

/* .debug_aranges leads straight to an address's unit, but not every compiler writes it. */
static void visit_units(struct lookup *lookup)
{
	visit_listed_units(lookup);
	Dwarf_CU *unit = NULL;
	int ended = 0;
	while (lookup->unanswered &&
	       !(ended = dwarf_get_units(lookup->dwarf, unit, &unit, NULL, NULL, NULL, NULL)))
		visit_unit(lookup, unit);
	lookup->damaged |= ended < 0;
}

bool ep_dwarf_lines(const struct ep_debug_info *info, struct ep_split_dwarf *split,
		    const uint64_t *addresses, size_t count, ep_lines_callback *callback,
		    void *context)
{
	struct lookup lookup = {
		.dwarf = info->dwarf,
		.sections = { ep_debug_section(info->file, ".debug_line"),
			      ep_debug_section(info->file, ".debug_line_str"),
			      ep_debug_section(info->file, ".debug_str"),
			      info->file->header.e_ident[EI_DATA] == ELFDATA2MSB },
		.split = split,
		.addresses = addresses,
		.count = count,
		.callback = callback,
		.context = context,
		.findings = ep_alloc_zeroed(count, sizeof(*lookup.findings)),
		.unanswered = count,
	};
	visit_units(&lookup);
	free(lookup.findings);
	ep_map_free(&lookup.visited);
	ep_map_free(&lookup.entries);
	ep_line_table_free(&lookup.table);
	ep_pool_free(&lookup.strings);
	ep_buffer_free(&lookup.text);
	ep_vec_free(&lookup.places);
	ep_vec_free(&lookup.held);
	ep_vec_free(&lookup.scopes);
	return !lookup.damaged;
}
