#include "lib/symbol/symtab.h"

#include "lib/base/text.h"

void ep_symtab_add(struct ep_symtab *symtab, struct ep_symtab_entry entry)
{
	if (entry.start < entry.end)
		ep_vec_push(&symtab->entries, entry);
}

/* Leading underscores mark a name as internal, except where a convention demands them. */
static size_t privacy(const char *name)
{
	if (ep_starts_with(name, "__vdso_") || ep_starts_with(name, "_Z"))
		return 0;
	return strspn(name, "_");
}

int ep_compare_aliases(const struct ep_symtab_entry *a, const struct ep_symtab_entry *b)
{
	if (a->unsized != b->unsized)
		return a->unsized ? 1 : -1;
	if (!a->name || !b->name)
		return !a->name - !b->name;
	int order = (a->binding == EP_BINDING_OBSOLETE) - (b->binding == EP_BINDING_OBSOLETE);
	if (!order)
		order = EP_COMPARE(privacy(a->name), privacy(b->name));
	if (!order)
		order = EP_COMPARE(b->binding, a->binding);
	if (!order)
		order = EP_COMPARE(strcspn(a->name, "@"), strcspn(b->name, "@"));
	return order ? order : strcmp(a->name, b->name);
}

/* A radix sort: with a compiler's 100,000 symbols, qsort() would be a recording's largest cost. */
static void sort_by_start(struct ep_symtab *symtab)
{
	typeof(symtab->entries) *entries = &symtab->entries, sorted = { 0 };
	uint64_t differing = 0;
	bool is_sorted = true;
	for (size_t i = 1; i < entries->count; i++) {
		differing |= entries->items[i].start ^ entries->items[0].start;
		is_sorted &= entries->items[i - 1].start <= entries->items[i].start;
	}
	for (unsigned shift = 0; !is_sorted && shift < 64 && differing >> shift; shift += 8) {
		size_t places[UINT8_MAX + 2] = { 0 };
		ep_vec_for(entry, entries)
			places[(uint8_t)(entry->start >> shift) + 1]++;
		for (size_t digit = 1; digit <= UINT8_MAX; digit++)
			places[digit] += places[digit - 1];
		ep_vec_reserve(&sorted, entries->count);
		ep_vec_for(entry, entries)
			sorted.items[places[(uint8_t)(entry->start >> shift)]++] = *entry;
		sorted.count = entries->count;
		typeof(sorted) unsorted = *entries;
		*entries = sorted;
		sorted = unsorted;
	}
	ep_vec_free(&sorted);
}

/* Takes the entries that share the next one's start, and returns the one that stands for them. */
static struct ep_symtab_entry join_aliases(struct ep_symtab *symtab, size_t *next)
{
	const struct ep_symtab_entry *entries = symtab->entries.items;
	struct ep_symtab_entry best = entries[*next];
	uint64_t sized_end = 0;
	const size_t first = *next;
	for (; *next < symtab->entries.count && entries[*next].start == best.start; ++*next) {
		const struct ep_symtab_entry *alias = &entries[*next];
		if (*next != first && ep_compare_aliases(alias, &best) < 0)
			best = *alias;
		sized_end = alias->unsized ? sized_end : EP_MAX(sized_end, alias->end);
	}
	for (const struct ep_symtab_entry *alias = entries + first; alias < entries + *next;
	     alias++)
		if (!alias->unsized && alias->name && alias->name != best.name &&
		    strcmp(alias->name, best.name) != 0)
			ep_vec_push(&symtab->aliases, *alias);
	best.end = EP_MAX(best.end, sized_end);
	return best;
}

/* From entry number - 1 outwards, the first that reaches the address, as 1 + its index; or 0. */
static size_t reaching(const struct ep_symtab_entry *entries, size_t number, uint64_t address)
{
	while (number && entries[number - 1].end <= address)
		number = entries[number - 1].outer;
	return number;
}

void ep_symtab_sort(struct ep_symtab *symtab)
{
	sort_by_start(symtab);
	struct ep_symtab_entry *kept = symtab->entries.items;
	size_t count = 0;
	for (size_t next = 0; next < symtab->entries.count;) {
		struct ep_symtab_entry entry = join_aliases(symtab, &next);
		if (count && kept[count - 1].unsized)
			kept[count - 1].end = EP_MIN(kept[count - 1].end, entry.start);
		entry.outer = (uint32_t)reaching(kept, count, entry.start);
		if (!entry.unsized || !entry.outer)
			kept[count++] = entry;
	}
	symtab->entries.count = count;
}

const struct ep_symtab_entry *ep_symtab_find(const struct ep_symtab *symtab, uint64_t address)
{
	const struct ep_symtab_entry *entries = symtab->entries.items;
	if (!symtab->entries.count || address < entries->start)
		return NULL;
	size_t last = 0; /* That starts at or before the address. */
	for (size_t count = symtab->entries.count, half; (half = count / 2); count -= half) {
		ep_prefetch(&entries[last + half / 2]);
		ep_prefetch(&entries[last + half + half / 2]);
		last += entries[last + half].start <= address ? half : 0;
	}
	size_t number = reaching(entries, last + 1, address);
	return number ? &entries[number - 1] : NULL;
}

void ep_symtab_free(struct ep_symtab *symtab)
{
	ep_vec_free(&symtab->entries);
	ep_vec_free(&symtab->aliases);
	ep_vec_free(&symtab->units);
	ep_map_free(&symtab->namesakes);
	ep_arena_free(&symtab->names);
}
