#include "lib/symbol/dwarf/split_dwarf.h"

#include <dwarf.h>

#include "lib/base/text.h"
#include "lib/event/abi.h"

enum part {
	INFO,
	ABBREV,
	STR_OFFSETS,
	RNGLISTS,
	STR,
	ADDR, /* These two stay with the skeletons. */
	RANGES,
	PARTS
};

static const struct {
	const char *name;
	uint32_t column; /* DW_SECT_, in a package's index. */
} parts[PARTS] = {
	{ ".debug_info", 1 },	  { ".debug_abbrev", 3 }, { ".debug_str_offsets", 6 },
	{ ".debug_rnglists", 8 }, { ".debug_str" },	  { ".debug_addr" },
	{ ".debug_ranges" },
};

static struct ep_bytes slice(struct ep_bytes all, uint64_t offset, uint64_t size)
{
	return offset < all.size
		       ? (struct ep_bytes){ all.data + offset, EP_MIN(size, all.size - offset) }
		       : (struct ep_bytes){ 0 };
}

static uint64_t offset_of(Dwarf_Die *die, unsigned name, unsigned older_name)
{
	Dwarf_Attribute attribute;
	if (!dwarf_attr(die, name, &attribute) && !dwarf_attr(die, older_name, &attribute))
		return 0;
	/* libdw would check it against a section of its own choice. */
	return attribute.form == DW_FORM_sec_offset ? ep_load(attribute.valp, 4) : 0;
}

static const char *string_of(Dwarf_Die *die, unsigned name)
{
	return dwarf_formstring(dwarf_attr(die, name, &(Dwarf_Attribute){ 0 }));
}

static uint32_t table_word(struct ep_bytes table, uint64_t index)
{
	struct ep_bytes word = slice(table, 4 * index, 4);
	return word.size == 4 ? (uint32_t)ep_load(word.data, 4) : 0;
}

/* A package's index is a hash table of unit IDs, then each row's offsets and sizes by column. */
static bool narrow_to_unit(struct ep_bytes index, uint64_t id, struct ep_view_section *sections)
{
	struct ep_cursor c = ep_cursor_over(index.data, index.size);
	bool has_rnglists = (uint16_t)ep_cursor_u32(&c) >= 5;
	uint64_t columns = ep_cursor_u32(&c), units = ep_cursor_u32(&c), slots = ep_cursor_u32(&c);
	struct ep_words ids = ep_cursor_words(&c, slots);
	struct ep_bytes rows = ep_cursor_bytes(&c, 4 * slots), table = ep_cursor_bytes(&c, c.left);
	uint64_t row = 0;
	for (uint64_t i = 0, at = id; !c.overrun && !row && i < slots; i++, at += id >> 32 | 1)
		row = ep_word(ids, at & (slots - 1)) == id ? table_word(rows, at & (slots - 1)) : 0;
	for (uint64_t column = 0; row && column < EP_MIN(columns, table.size / 4); column++)
		for (int part = 0; part < (has_rnglists ? STR : RNGLISTS); part++)
			if (parts[part].column == table_word(table, column))
				sections[part].bytes =
					slice(sections[part].bytes,
					      table_word(table, row * columns + column),
					      table_word(table, (units + row) * columns + column));
	return row;
}

static void close_unit(struct ep_split_dwarf *split)
{
	dwarf_end(split->dwarf);
	split->dwarf = NULL;
	ep_elf_view_close(&split->view);
}

static bool open_unit(struct ep_split_dwarf *split, const struct ep_debug_info *holder,
		      Dwarf_Die *skeleton, Dwarf_Die *root)
{
	uint64_t id, found_id;
	close_unit(split);
	if (!holder || !holder->file ||
	    dwarf_cu_info(skeleton->cu, NULL, NULL, NULL, NULL, &id, NULL, NULL) != 0)
		return false;
	struct ep_view_section sections[PARTS];
	for (int part = 0; part < PARTS; part++) {
		EP_AUTO_FREE char *name =
			ep_format("%s%s", parts[part].name, part < ADDR ? ".dwo" : "");
		sections[part] = (struct ep_view_section){
			parts[part].name,
			ep_debug_section(part < ADDR ? holder->file : split->skeletons, name)
		};
	}
	sections[ADDR].bytes =
		slice(sections[ADDR].bytes,
		      offset_of(skeleton, DW_AT_addr_base, DW_AT_GNU_addr_base), UINT64_MAX);
	sections[RANGES].bytes = slice(
		sections[RANGES].bytes,
		offset_of(skeleton, DW_AT_GNU_ranges_base, DW_AT_GNU_ranges_base), UINT64_MAX);
	if (holder == split->package &&
	    !narrow_to_unit(ep_debug_section(holder->file, ".debug_cu_index"), id, sections))
		return false;
	split->view = ep_elf_view_open(split->skeletons->header.e_machine, sections, PARTS);
	split->dwarf = dwarf_begin_elf(split->view.elf, DWARF_C_READ, NULL);
	for (Dwarf_CU *unit = NULL;
	     split->dwarf && !dwarf_get_units(split->dwarf, unit, &unit, NULL, NULL, root, NULL);)
		if (dwarf_cu_info(unit, NULL, NULL, NULL, NULL, &found_id, NULL, NULL) == 0 &&
		    found_id == id)
			return true;
	return false;
}

static struct ep_debug_info *load(const char *path)
{
	EP_AUTO_ELF struct ep_elf *file = ep_elf_open(path);
	return file ? ep_debug_info_load_sections(file) : NULL;
}

static void seek_package(struct ep_split_dwarf *split)
{
	EP_AUTO_FREE char *beside = ep_format("%s.dwp", split->binary_path);
	split->has_sought_package = true;
	split->package = load(beside);
	for (size_t i = 0; !split->package && i < split->debug_dirs->count; i++) {
		EP_AUTO_FREE char *path =
			ep_format("%s/%s", split->debug_dirs->items[i], ep_basename(beside));
		split->package = load(path);
	}
}

/* A build that maps its paths leaves only a name, from some folder above the binary. */
static void list_object_paths(const struct ep_split_dwarf *split, const char *name,
			      const char *directory, ep_string_vec *paths)
{
	const char *binary = split->binary_path;
	ep_vec_push(paths, *name == '/' || !directory ? ep_strdup(name)
						      : ep_format("%s/%s", directory, name));
	ep_vec_push(paths, ep_format("%.*s%s", (int)(ep_basename(binary) - binary), binary,
				     ep_basename(name)));
	for (size_t length = strlen(binary); length--;)
		if (binary[length] == '/')
			ep_vec_push(paths,
				    ep_format("%.*s/%s/%s", (int)length, binary,
					      directory && *directory != '/' ? directory : ".",
					      name));
	ep_vec_for(folder, split->debug_dirs) {
		ep_vec_push(paths, ep_format("%s/%s", *folder, name));
		ep_vec_push(paths, ep_format("%s/%s", *folder, ep_basename(name)));
	}
}

bool ep_split_dwarf_unit(struct ep_split_dwarf *split, Dwarf_Die *skeleton, Dwarf_Die *root)
{
	const char *name =
		string_of(skeleton, DW_AT_dwo_name) ?: string_of(skeleton, DW_AT_GNU_dwo_name);
	if (!split->has_sought_package)
		seek_package(split);
	if (!name || open_unit(split, split->package, skeleton, root))
		return name;
	EP_CLEANUP(ep_string_vec_free) ep_string_vec paths = { 0 };
	list_object_paths(split, name, string_of(skeleton, DW_AT_comp_dir), &paths);
	ep_vec_for(path, &paths) {
		close_unit(split);
		ep_debug_info_free(split->object);
		if (open_unit(split, split->object = load(*path), skeleton, root))
			return true;
	}
	split->missing = split->missing ?: ep_strdup(name);
	return false;
}

void ep_split_dwarf_free(struct ep_split_dwarf *split)
{
	close_unit(split);
	ep_debug_info_free(split->package);
	ep_debug_info_free(split->object);
	free(split->missing);
}
