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

static int compare_entries(const void *left, const void *right)
{
	const struct ep_symtab_entry *a = left, *b = right;
	return a->start != b->start ? EP_COMPARE(a->start, b->start) : ep_compare_aliases(a, b);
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
	ep_vec_sort(&symtab->entries, compare_entries);
	struct ep_symtab_entry *kept = symtab->entries.items;
	size_t count = 0;
	ep_vec_for(entry, &symtab->entries) {
		struct ep_symtab_entry *last = count ? &kept[count - 1] : NULL;
		if (last && last->start == entry->start) {
			if (!entry->unsized)
				last->end = EP_MAX(last->end, entry->end);
			continue;
		}
		if (last && last->unsized)
			last->end = EP_MIN(last->end, entry->start);
		entry->outer = (uint32_t)reaching(kept, count, entry->start);
		if (!entry->unsized || !entry->outer)
			kept[count++] = *entry;
	}
	symtab->entries.count = count;
}

const struct ep_symtab_entry *ep_symtab_find(const struct ep_symtab *symtab, uint64_t address)
{
	const struct ep_symtab_entry *entries = symtab->entries.items;
	size_t low = 0, high = symtab->entries.count;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (entries[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	size_t number = reaching(entries, low, address);
	return number ? &entries[number - 1] : NULL;
}

void ep_symtab_free(struct ep_symtab *symtab)
{
	ep_vec_free(&symtab->entries);
	ep_arena_free(&symtab->names);
}
