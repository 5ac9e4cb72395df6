#include "lib/symbol/dwarf/debug_info.h"

#include <zstd.h>
#if EP_HAVE_LIBDEFLATE
#include <libdeflate.h>
#endif

#include "lib/base/cursor.h"
#include "lib/base/text.h"
#include "lib/symbol/build_id.h"

#define COMPRESSED_WITH_ZSTD 2	   /* ELFCOMPRESS_ZSTD, which older headers lack. */
#define MAX_COMPRESSION_RATIO 1032 /* zlib's own. */
#define ALT_LINK ".gnu_debugaltlink"

/* libdw reads and inflates every section that it knows. These say nothing of lines. It
 * would also follow the dwz link without checking the build ID. */
static bool is_unwanted(const char *section)
{
	static const char *const prefixes[] = { ".debug_frame", ".debug_loc",	".debug_mac",
						".debug_pub",	".debug_types", ".zdebug_loc",
						ALT_LINK };
	for (size_t i = 0; i < EP_ARRAY_LEN(prefixes); i++)
		if (ep_starts_with(section, prefixes[i]))
			return true;
	return false;
}

/* libelf knows zstd only from 0.189 on, and libdeflate is three times as fast as its zlib. */
static bool is_ours_to_inflate(const GElf_Chdr *compression)
{
	return compression->ch_type == COMPRESSED_WITH_ZSTD ||
	       (EP_HAVE_LIBDEFLATE && compression->ch_type == ELFCOMPRESS_ZLIB);
}

static bool inflate_bytes(const GElf_Chdr *compression, struct ep_bytes packed, void *plain)
{
#if EP_HAVE_LIBDEFLATE
	if (compression->ch_type == ELFCOMPRESS_ZLIB) {
		struct libdeflate_decompressor *state = libdeflate_alloc_decompressor();
		bool is_whole = state && libdeflate_zlib_decompress(state, packed.data, packed.size,
								    plain, compression->ch_size,
								    NULL) == LIBDEFLATE_SUCCESS;
		libdeflate_free_decompressor(state);
		return is_whole;
	}
#endif
	return ZSTD_decompress(plain, compression->ch_size, packed.data, packed.size) ==
	       compression->ch_size;
}

static void inflate_section(struct ep_debug_info *info, Elf_Scn *section, GElf_Shdr *header)
{
	GElf_Chdr compression;
	Elf_Data *data = elf_getdata(section, NULL), *raw = elf_rawdata(section, NULL);
	if (!data || !raw || !gelf_getchdr(section, &compression) ||
	    !is_ours_to_inflate(&compression) ||
	    compression.ch_size / MAX_COMPRESSION_RATIO > data->d_size)
		return;
	size_t skipped = gelf_fsize(info->file->elf, ELF_T_CHDR, 1, EV_CURRENT);
	void *plain = *ep_vec_push(&info->inflated, ep_try_alloc(compression.ch_size));
	if (!plain || !inflate_bytes(&compression,
				     (struct ep_bytes){ (uint8_t *)data->d_buf + skipped,
							data->d_size - skipped },
				     plain))
		return;
	data->d_buf = plain;
	data->d_size = compression.ch_size;
	data->d_type = ELF_T_BYTE;
	*raw = *data; /* libdw reads this one from 0.192 on. */
	header->sh_flags &= ~(uint64_t)SHF_COMPRESSED;
	gelf_update_shdr(section, header);
}

/* Changes only libelf's copy of the headers. */
static void prepare_sections(struct ep_debug_info *info)
{
	GElf_Shdr header;
	for (Elf_Scn *scn = NULL; (scn = elf_nextscn(info->file->elf, scn));) {
		if (!gelf_getshdr(scn, &header))
			continue;
		if (is_unwanted(ep_elf_section_name(info->file, &header))) {
			header.sh_type = SHT_NOBITS;
			gelf_update_shdr(scn, &header);
		} else if (header.sh_flags & SHF_COMPRESSED) {
			inflate_section(info, scn, &header);
		}
	}
}

struct ep_debug_info *ep_debug_info_load_sections(const struct ep_elf *file)
{
	struct ep_debug_info *info = ep_new(struct ep_debug_info);
	info->file = ep_elf_duplicate(file);
	if (info->file)
		prepare_sections(info);
	return info;
}

/* The old way to compress a section was to rename it. */
static Elf_Scn *find_section(const struct ep_elf *file, const char *name, GElf_Shdr *header)
{
	EP_AUTO_FREE char *renamed = ep_format(".z%s", name + 1);
	return ep_elf_section(file, name, header) ?: ep_elf_section(file, renamed, header);
}

struct ep_bytes ep_debug_section(const struct ep_elf *file, const char *name)
{
	GElf_Shdr header;
	Elf_Scn *section = find_section(file, name, &header);
	if (section && header.sh_flags & SHF_COMPRESSED)
		elf_compress(section, 0, 0);
	else if (section && ep_starts_with(ep_elf_section_name(file, &header), ".z"))
		elf_compress_gnu(section, 0, 0); /* It does nothing if libdw was first. */
	Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
	return data && data->d_buf ? (struct ep_bytes){ data->d_buf, data->d_size }
				   : (struct ep_bytes){ 0 };
}

struct ep_debug_info *ep_debug_info_load_one(const struct ep_elf *file, const char *name,
					     struct ep_bytes *bytes)
{
	GElf_Shdr header;
	struct ep_debug_info *info = ep_new(struct ep_debug_info);
	*bytes = (struct ep_bytes){ 0 };
	if (!find_section(file, name, &header) || !(info->file = ep_elf_duplicate(file)))
		return info;
	if (header.sh_flags & SHF_COMPRESSED)
		inflate_section(info, find_section(info->file, name, &header), &header);
	*bytes = ep_debug_section(info->file, name);
	ep_elf_release(info->file);
	return info;
}

static struct ep_debug_info *load_alone(const struct ep_elf *file)
{
	struct ep_debug_info *info = ep_debug_info_load_sections(file);
	if (info->file) {
		info->dwarf = dwarf_begin_elf(info->file->elf, DWARF_C_READ, NULL);
		ep_elf_release(info->file);
	}
	return info;
}

static void load_shared(struct ep_debug_info *info, const struct ep_elf *file,
			struct ep_search *search)
{
	struct ep_bytes link = ep_elf_section_bytes(file, ALT_LINK, NULL);
	if (!link.size)
		return;
	struct ep_cursor c = ep_cursor_over(link.data, link.size);
	const char *path = ep_cursor_string(&c);
	struct ep_object_id id = ep_build_id(ep_cursor_bytes(&c, c.left));
	EP_AUTO_ELF struct ep_elf *shared = ep_search_supplement(search, &id, path, file->path);
	if (shared)
		info->shared = load_alone(shared);
	if (shared && info->shared->dwarf)
		dwarf_setalt(info->dwarf, info->shared->dwarf);
	else
		info->lacks_shared = true;
}

struct ep_debug_info *ep_debug_info_load(const struct ep_elf *file, struct ep_search *search)
{
	struct ep_debug_info *info = load_alone(file);
	if (info->dwarf)
		load_shared(info, file, search);
	return info;
}

void ep_debug_info_free(struct ep_debug_info *info)
{
	if (!info)
		return;
	dwarf_end(info->dwarf);
	ep_debug_info_free(info->shared);
	ep_elf_free(info->file);
	ep_vec_for(section, &info->inflated)
		free(*section);
	ep_vec_free(&info->inflated);
	free(info);
}
