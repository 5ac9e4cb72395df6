#include "lib/symbol/kernel/kallsyms.h"

#include <fcntl.h>
#include <unistd.h>

#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/symbol/kernel/kallsyms_cache.h"
#include "lib/symbol/text_scan.h"

#define CHUNK_SIZE (16 * EP_KIB)
#define PAGE_SIZE_AT_LEAST 4096
/* No sizes are listed. A function reaches to the next symbol, unless that is further than this. */
#define MAX_FUNCTION_SIZE (128 * EP_KIB)

struct ep_kallsyms {
	int fd;		/* -1 at the end. */
	bool in_order;	/* The core kernel comes first, by address, so reading can stop early. */
	ep_buffer text; /* Read, and not yet parsed. */
	uint64_t text_start, stext_start;
	/* A symbol that is not code is here without a name: it ends the function before it. */
	struct ep_symtab core, modules;
	struct ep_kallsyms_cache cache;
	bool has_sought_cache;
	struct ep_symtab_entry found;
};

struct ep_kallsyms *ep_kallsyms_open(const char *path)
{
	struct ep_kallsyms *kallsyms = ep_new(struct ep_kallsyms);
	kallsyms->fd = ep_open_regular(AT_FDCWD, path, 0);
	kallsyms->in_order = strcmp(path, EP_RUNNING_KALLSYMS) == 0;
	return kallsyms;
}

void ep_kallsyms_free(struct ep_kallsyms *kallsyms)
{
	if (!kallsyms)
		return;
	ep_close(&kallsyms->fd);
	ep_buffer_free(&kallsyms->text);
	ep_symtab_free(&kallsyms->core);
	ep_symtab_free(&kallsyms->modules);
	ep_kallsyms_cache_close(&kallsyms->cache);
	free(kallsyms);
}

static bool is_word(struct ep_bytes word, const char *text)
{
	return word.size == strlen(text) && memcmp(word.data, text, word.size) == 0;
}

/* The linker's marks at the ends of sections share an address with a real function. */
static bool is_marker(const char *name)
{
	return name[0] == '_' && (ep_ends_with(name, "text") || ep_ends_with(name, "text_start") ||
				  ep_ends_with(name, "text_end"));
}

static enum ep_binding binding_of(char type, const char *name)
{
	if (is_marker(name))
		return EP_BINDING_OBSOLETE;
	return type == 'T' ? EP_BINDING_GLOBAL : type == 't' ? EP_BINDING_LOCAL : EP_BINDING_WEAK;
}

static void add_in_order(struct ep_symtab *core, struct ep_symtab_entry entry)
{
	struct ep_symtab_entry *last = core->entries.count ? ep_vec_last(&core->entries) : NULL;
	if (last && last->start == entry.start) {
		if (ep_compare_aliases(&entry, last) < 0)
			*last = entry;
		return;
	}
	if (last)
		last->end = EP_MIN(last->end, entry.start);
	ep_symtab_add(core, entry);
}

static uint64_t last_core_start(const struct ep_kallsyms *kallsyms)
{
	return kallsyms->core.entries.count ? ep_vec_last(&kallsyms->core.entries)->start : 0;
}

/* ADDRESS TYPE NAME, and perhaps [MODULE]. */
static void parse_line(struct ep_kallsyms *kallsyms, struct ep_cursor line)
{
	uint64_t address = ep_scan_hex(&line);
	struct ep_bytes type = ep_scan_word(&line), name = ep_scan_word(&line);
	bool in_module = ep_scan_word(&line).size;
	if (!address || type.size != 1 || !name.size || name.data[0] == '$')
		return;
	if (!in_module && is_word(name, "_text"))
		kallsyms->text_start = address;
	if (!in_module && is_word(name, "_stext"))
		kallsyms->stext_start = address;

	struct ep_symtab_entry entry = { address, ep_add_saturating(address, MAX_FUNCTION_SIZE),
					 .unsized = true };
	char letter = (char)type.data[0];
	if (letter == 't' || letter == 'T' || letter == 'w' || letter == 'W') {
		entry.name = ep_arena_copy(&kallsyms->core.names, name.data, name.size);
		entry.binding = binding_of(letter, entry.name);
	}
	if (in_module)
		ep_symtab_add(&kallsyms->modules, entry);
	else if (!kallsyms->in_order)
		ep_symtab_add(&kallsyms->core, entry);
	else if (address >= last_core_start(kallsyms))
		add_in_order(&kallsyms->core, entry);
}

static bool read_more(struct ep_kallsyms *kallsyms)
{
	if (kallsyms->fd < 0)
		return false;
	ep_buffer *text = &kallsyms->text;
	ep_vec_reserve(text, text->count + CHUNK_SIZE);
	ssize_t got = read(kallsyms->fd, text->items + text->count, CHUNK_SIZE);
	bool ended = got <= 0 || text->count > CHUNK_SIZE; /* No line is that long. */
	if (ended)
		ep_buffer_u8(text, '\n');
	else
		text->count += (size_t)got;

	struct ep_cursor lines = ep_cursor_over(text->items, text->count);
	for (struct ep_cursor line; ep_scan_line(&lines, &line);)
		parse_line(kallsyms, line);
	memmove(text->items, lines.pos, lines.left);
	text->count = lines.left;
	if (ended) {
		ep_close(&kallsyms->fd);
		ep_symtab_sort(&kallsyms->modules);
		if (!kallsyms->in_order)
			ep_symtab_sort(&kallsyms->core);
	}
	return true;
}

uint64_t ep_kallsyms_reference(struct ep_kallsyms *kallsyms, const char *name)
{
	const uint64_t *address =
		strcmp(name, "_stext") == 0 ? &kallsyms->stext_start : &kallsyms->text_start;
	while (!*address && read_more(kallsyms)) {
		/* A kernel that hides one address hides them all; _text never follows _stext far.
		 */
		if (kallsyms->in_order && (!kallsyms->core.entries.count || kallsyms->stext_start))
			break;
	}
	return *address;
}

static bool find_in_cache(struct ep_kallsyms *kallsyms, uint64_t address,
			  struct ep_symtab_entry *entry)
{
	uint64_t base = kallsyms->in_order ? ep_kallsyms_reference(kallsyms, "_stext") : 0;
	if (base && !kallsyms->has_sought_cache && !ep_kallsyms_cache_open(&kallsyms->cache)) {
		while (read_more(kallsyms))
			continue;
		ep_kallsyms_cache_write(&kallsyms->core, base);
	}
	kallsyms->has_sought_cache = true;
	if (!ep_kallsyms_cache_find(&kallsyms->cache, base, address, entry))
		return false;
	entry->end = EP_MIN(entry->end, entry->start + MAX_FUNCTION_SIZE);
	return true;
}

static const struct ep_symtab_entry *find_in_list(struct ep_kallsyms *kallsyms, uint64_t address,
						  bool with_modules)
{
	while ((!kallsyms->in_order || last_core_start(kallsyms) <= address) && read_more(kallsyms))
		continue;
	const struct ep_symtab_entry *entry = ep_symtab_find(&kallsyms->core, address);
	if (!entry && with_modules) {
		while (read_more(kallsyms))
			continue;
		entry = ep_symtab_find(&kallsyms->modules, address);
	}
	return entry;
}

const struct ep_symtab_entry *ep_kallsyms_find(struct ep_kallsyms *kallsyms, uint64_t address,
					       bool with_modules)
{
	struct ep_symtab_entry cached;
	const struct ep_symtab_entry *entry =
		find_in_cache(kallsyms, address, &cached)
			? &cached
			: find_in_list(kallsyms, address, with_modules);
	if (!entry || !entry->name || entry->binding == EP_BINDING_OBSOLETE)
		return NULL;
	kallsyms->found = *entry;
	if (entry->end - entry->start == MAX_FUNCTION_SIZE) /* The last of its region. */
		kallsyms->found.end = (entry->start | (PAGE_SIZE_AT_LEAST - 1)) + 1;
	return address < kallsyms->found.end ? &kallsyms->found : NULL;
}
