#include "lib/symbol/dso/binary_private.h"

#include <errno.h>

#include "lib/base/file.h"
#include "lib/symbol/dwarf/lines.h"
#include "lib/symbol/elf/elf_symbols.h"

/* libdw drops a section that it cannot inflate, and does not say why. */
#define UNREADABLE "its debug information is damaged, or too large for the memory left"

static struct ep_binary *loaded(struct ep_dso *dso)
{
	struct ep_binary *binary = (struct ep_binary *)dso;
	ep_binary_load(binary);
	return binary;
}

static uint64_t binary_address(struct ep_dso *dso, uint64_t address, uint64_t offset, uint64_t time)
{
	const struct ep_binary *binary = loaded(dso);
	const struct ep_segment *found = NULL;
	ep_vec_for(segment, &binary->segments)
		if (offset - segment->offset < segment->size && (!found || segment->executable))
			found = segment;
	if (found)
		return offset - found->offset + found->address;
	if (binary->supplied)
		return offset - binary->supplied->text_offset + binary->supplied->text_address;
	return offset;
}

static void add_symbols_of(struct ep_binary *binary, const struct ep_elf *file)
{
	bool whole = ep_elf_add_symbols(file, &binary->symbols) && !ep_elf_is_damaged(file);
	if (!whole)
		ep_dso_set_problem(&binary->dso,
				   file == binary->file ? "the file is damaged"
							: "its debug file is damaged",
				   NULL);
}

static void read_symbols(struct ep_binary *binary)
{
	binary->read_symbols = true;
	struct ep_elf *file = ep_binary_file(binary), *debug_file = NULL;
	if (!file || !ep_elf_section(file, ".symtab", NULL) || ep_elf_is_damaged(file))
		debug_file = ep_binary_debug_file(binary);
	if (debug_file && debug_file != file)
		add_symbols_of(binary, debug_file);
	if (file)
		add_symbols_of(binary, file);
	ep_symtab_sort(&binary->symbols);
	if (file)
		ep_elf_add_plt(file, &binary->stubs, &binary->symbols);
	ep_symtab_sort(&binary->stubs);
	if (file && !ep_elf_section(file, ".symtab", NULL))
		binary->go = ep_go_table_open(file->elf);

	if ((file && !ep_elf_intact(file)) || (debug_file && !ep_elf_intact(debug_file))) {
		ep_symtab_free(&binary->symbols);
		ep_symtab_free(&binary->stubs);
		binary->go = (struct ep_go_table){ 0 };
		file = debug_file = NULL;
	}
	if (!file && !debug_file && !binary->supplied)
		ep_binary_report_missing(binary);
}

static bool binary_fde(struct ep_dso *dso, uint64_t address, struct ep_fde *fde)
{
	struct ep_binary *binary = loaded(dso);
	const struct ep_elf *file = binary->read_eh_frame ? NULL : ep_binary_file(binary);
	binary->read_eh_frame = true;
	if (file) {
		binary->eh_frame = ep_frame_table_of_file(file);
		/* BOLT's .eh_frame describes only the functions that it has moved. */
		binary->bolt_eh_frame = ep_frame_table_of_section(file, ".bolt.org.eh_frame");
		if (!ep_elf_intact(file))
			binary->eh_frame = binary->bolt_eh_frame = (struct ep_frame_table){ 0 };
	}
	return ep_frame_table_find(&binary->eh_frame, address, fde) ||
	       ep_frame_table_find(&binary->bolt_eh_frame, address, fde);
}

static bool binary_debug_fde(struct ep_dso *dso, uint64_t address, struct ep_fde *fde)
{
	struct ep_binary *binary = loaded(dso);
	const struct ep_elf *file = binary->read_debug_frame ? NULL : ep_binary_debug_file(binary);
	binary->read_debug_frame = true;
	if (file) {
		struct ep_bytes bytes;
		binary->debug_frame_owner = ep_debug_info_load_one(file, ".debug_frame", &bytes);
		if (ep_elf_intact(file))
			binary->debug_frame.section =
				(struct ep_frame_section){ bytes, 0, ep_elf_address_size(file),
							   true };
	}
	return ep_frame_table_find(&binary->debug_frame, address, fde);
}

/* A symbol without a size may be followed by functions that were stripped. Their FDEs tell. */
static bool unsized_reaches(struct ep_dso *dso, const struct ep_symtab_entry *entry,
			    uint64_t address)
{
	struct ep_fde fde;
	if (binary_fde(dso, address, &fde))
		return fde.start <= entry->start;
	return !binary_fde(dso, entry->start, &fde);
}

static bool nameless_function(struct ep_dso *dso, uint64_t address, struct ep_symbol *symbol)
{
	struct ep_fde fde;
	if (!binary_fde(dso, address, &fde))
		return false;
	*symbol = (struct ep_symbol){ fde.start, fde.size };
	return true;
}

static bool go_function(struct ep_binary *binary, uint64_t address, struct ep_symbol *symbol)
{
	struct ep_go_function function;
	if (!ep_go_table_find(&binary->go, address, &function) || !function.name[0])
		return false;
	*symbol =
		(struct ep_symbol){ function.start, function.end - function.start, function.name };
	return true;
}

static bool binary_function(struct ep_dso *dso, uint64_t address, struct ep_symbol *symbol)
{
	struct ep_binary *binary = loaded(dso);
	if (!binary->read_symbols)
		read_symbols(binary);
	const struct ep_symtab_entry *entry = ep_symtab_find(&binary->stubs, address);
	if (!entry)
		entry = ep_symtab_find(&binary->symbols, address);
	if (entry && entry->unsized && !entry->plt && !unsized_reaches(dso, entry, address))
		entry = NULL;
	if (!entry && binary->supplied)
		entry = ep_symtab_find(&binary->supplied->symtab, address);
	return ep_symbol_of_entry(entry, symbol) || go_function(binary, address, symbol) ||
	       nameless_function(dso, address, symbol);
}

static struct ep_symtab *binary_symtab(struct ep_dso *dso)
{
	return &((struct ep_binary *)dso)->symbols;
}

static void note_lines(const struct ep_binary *binary, const char *cause)
{
	ep_note(binary->dso.set->options.notes, "lines are missing for %s: %s",
		binary->dso.info.path, cause);
}

static Dwarf *load_dwarf(struct ep_binary *binary)
{
	if (binary->debug_info)
		return binary->debug_info->dwarf;
	struct ep_elf *file = ep_binary_debug_file(binary);
	if (!file && binary->was_replaced)
		note_lines(binary, "the file was replaced before they could be read");
	else if (!file && binary->was_closed)
		note_lines(binary, "it was closed as there were too many open files, and was gone "
				   "when needed; " EP_DESCRIPTOR_REMEDY);
	/* A module's DWARF would have to be relocated first. */
	if (!file || file->header.e_type == ET_REL || !ep_elf_has_dwarf(file))
		return NULL;
	struct ep_debug_info *info = ep_debug_info_load(file, &binary->dso.set->search);
	if (!ep_elf_intact(file)) {
		ep_debug_info_free(info);
		return NULL;
	}
	if (!info->dwarf)
		note_lines(binary, !info->file && ep_is_descriptor_shortage(errno)
					   ? "there are too many open files; " EP_DESCRIPTOR_REMEDY
					   : UNREADABLE);
	if (info->lacks_shared)
		note_lines(binary,
			   "the dwz file that its debug information refers to was not found");
	binary->debug_info = info;
	return info->dwarf;
}

static void drop_debug_info(struct ep_binary *binary)
{
	ep_debug_info_free(binary->debug_info);
	binary->debug_info = NULL;
	binary->keeps_debug_info = false;
}

static void binary_lines(struct ep_dso *dso, const uint64_t *addresses, size_t count,
			 ep_lines_callback *callback, void *context)
{
	struct ep_binary *binary = loaded(dso);
	Dwarf *dwarf = load_dwarf(binary);
	EP_CLEANUP(ep_split_dwarf_free)
	struct ep_split_dwarf split = { dwarf ? binary->debug_info->file : NULL, dso->info.path,
					&dso->set->search.paths.debug_dirs };
	if (dwarf &&
	    !ep_dwarf_lines(binary->debug_info, &split, addresses, count, callback, context))
		note_lines(binary, UNREADABLE);
	const struct ep_elf *file = dwarf ? NULL : ep_binary_file(binary);
	if (file)
		ep_go_lines(file->elf, addresses, count, callback, context);
	if (split.missing)
		ep_note(dso->set->options.notes,
			"inlined calls are missing for %s: neither %s nor a .dwp file was found; "
			"give their directory to 'evprof symbolize --debug-dir'",
			dso->info.path, split.missing);
	/* Most objects are asked for lines only once. Debug information is kept from the second
	 * time on. */
	if (!binary->keeps_debug_info)
		drop_debug_info(binary);
	binary->keeps_debug_info = true;
}

static struct ep_bytes binary_code(struct ep_dso *dso, uint64_t address, size_t size)
{
	struct ep_binary *binary = loaded(dso);
	const struct ep_elf *file = ep_binary_file(binary);
	ep_buffer *code = &dso->set->code;
	ep_vec_for(segment, &binary->segments) {
		uint64_t inside = address - segment->address;
		if (!file || inside >= segment->size)
			continue;
		size = EP_MIN(size, EP_MIN(segment->size - inside, (uint64_t)file->status.st_size));
		ep_vec_reserve(code, size);
		ssize_t got = ep_pread_full(file->fd, code->items, size, segment->offset + inside);
		if (got > 0 && ep_elf_intact(file))
			return (struct ep_bytes){ code->items, (size_t)got };
	}
	return (struct ep_bytes){ 0 };
}

static Elf *binary_elf(struct ep_dso *dso)
{
	const struct ep_elf *file = ep_binary_file(loaded(dso));
	return file ? file->elf : NULL;
}

uint64_t ep_binary_symbol_address(struct ep_dso *dso, const char *name)
{
	const struct ep_elf *file = ep_binary_debug_file(loaded(dso));
	return file ? ep_elf_symbol_address(file, name) : 0;
}

static void binary_release(struct ep_dso *dso)
{
	struct ep_binary *binary = (struct ep_binary *)dso;
	/* The hash is what finds it again. */
	if (!dso->info.id.size && binary->file && ep_elf_intact(binary->file))
		dso->info.id = ep_elf_id(binary->file);
	ep_elf_release(binary->file);
	ep_elf_release(binary->debug_file);
	binary->was_closed = true;
}

static bool binary_needs_descriptors(const struct ep_dso *dso)
{
	const struct ep_binary *binary = (const struct ep_binary *)dso;
	return dso->set->options.live && binary->file && !ep_elf_is_at_its_path(binary->file);
}

static void drop_tables(struct ep_binary *binary)
{
	drop_debug_info(binary);
	ep_symtab_free(&binary->symbols);
	ep_symtab_free(&binary->stubs);
	ep_frame_table_free(&binary->eh_frame);
	ep_frame_table_free(&binary->bolt_eh_frame);
	ep_frame_table_free(&binary->debug_frame);
	ep_debug_info_free(binary->debug_frame_owner);
	binary->debug_frame_owner = NULL;
	binary->go = (struct ep_go_table){ 0 };
	binary->read_symbols = binary->read_eh_frame = binary->read_debug_frame = false;
	ep_vec_for(file, &binary->retired)
		ep_elf_free(*file);
	ep_vec_free(&binary->retired);
}

static bool can_read_again(const struct ep_elf *file)
{
	return file->fd >= 0 ? ep_elf_intact(file) : ep_elf_is_at_its_path(file);
}

/* libelf keeps each section that it has read until the file is freed. */
static void drop_sections(struct ep_elf **file, bool *sought)
{
	if (!*file)
		return;
	struct ep_elf *fresh = (*file)->fd >= 0 ? ep_elf_duplicate(*file) : NULL;
	ep_elf_free(*file);
	*file = fresh;
	*sought = fresh;
}

static void binary_trim(struct ep_dso *dso, bool short_of_memory)
{
	struct ep_binary *binary = (struct ep_binary *)dso;
	while (binary->earlier && binary->earlier->dso.dead)
		binary->earlier = binary->earlier->earlier;
	if (!short_of_memory || !binary->is_loaded || !binary->file ||
	    !can_read_again(binary->file) ||
	    (binary->debug_file && !can_read_again(binary->debug_file)))
		return;
	/* An object that had to be loaded again is not unloaded a second time. */
	if (binary->was_unloaded && dso->sampled) {
		drop_debug_info(binary);
	} else if (binary->read_symbols || binary->debug_info) {
		drop_tables(binary);
		drop_sections(&binary->file, &binary->sought_file);
		drop_sections(&binary->debug_file, &binary->sought_debug_file);
		binary->was_unloaded = true;
	}
}

static void binary_destroy(struct ep_dso *dso)
{
	struct ep_binary *binary = (struct ep_binary *)dso;
	drop_tables(binary);
	ep_elf_free(binary->file);
	ep_elf_free(binary->debug_file);
	ep_vec_free(&binary->segments);
}

const struct ep_dso_ops ep_binary_ops = {
	.address = binary_address,
	.function = binary_function,
	.symtab = binary_symtab,
	.lines = binary_lines,
	.code = binary_code,
	.elf = binary_elf,
	.fde = binary_fde,
	.debug_fde = binary_debug_fde,
	.release = binary_release,
	.needs_descriptors = binary_needs_descriptors,
	.trim = binary_trim,
	.destroy = binary_destroy,
};
