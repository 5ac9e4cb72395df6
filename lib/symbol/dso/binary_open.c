/* Which file a mapping was: the one place that decides whether names can be trusted. */
#include <errno.h>
#include <fnmatch.h>
#include <sys/auxv.h>

#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/symbol/build_id.h"
#include "lib/symbol/dso/binary_private.h"
#include "lib/symbol/mapped_file.h"

#define VDSO "[vdso]"
#define RECENT_CONTENTS 64

static struct ep_binary *new_binary(struct ep_dsos *set, const struct ep_dso_info *info)
{
	struct ep_binary *binary = ep_dso_new(set, sizeof(*binary), &ep_binary_ops, info);
	binary->mapping.path = binary->dso.info.path;
	return binary;
}

static struct ep_elf *hold(struct ep_binary *binary, struct ep_elf *file)
{
	if (file)
		ep_dso_mark_open(&binary->dso);
	return file;
}

static struct ep_elf *open_own_vdso(void)
{
	const uint8_t *image = (const uint8_t *)getauxval(AT_SYSINFO_EHDR);
	if (!image)
		return NULL;
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)image;
	size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
	return ep_elf_from_memory(VDSO, (struct ep_bytes){ image, size });
}

/* While its process runs. */

static bool is_mapped_file(const struct ep_elf *file, const struct ep_mmap_record *mapping,
			   const struct ep_object_id *id)
{
	if (id->size)
		return ep_id_equal(&file->build_id, id);
	return ep_is_mapped_inode(mapping, file->fd) &&
	       !ep_written_since_mapping(mapping, &file->status);
}

static struct ep_elf *open_mapped(const struct ep_mmap_record *mapping,
				  const struct ep_object_id *id, int *cause)
{
	EP_CLEANUP(ep_string_vec_free) ep_string_vec paths = { 0 };
	ep_mapped_file_paths(mapping, &paths);
	ep_vec_for(path, &paths) {
		struct ep_elf *file = ep_elf_open(*path);
		if (file && is_mapped_file(file, mapping, id))
			return file;
		if (path == paths.items)
			*cause = file ? ESTALE : errno;
		ep_elf_free(file);
	}
	return NULL;
}

static struct ep_binary *new_for_mapping(struct ep_dsos *set, const struct ep_mmap_record *mapping,
					 const struct ep_object_id *id)
{
	struct ep_binary *binary =
		new_binary(set, &(struct ep_dso_info){
					.kind = strcmp(mapping->path, VDSO) == 0 ? EP_OBJECT_VDSO
										 : EP_OBJECT_FILE,
					.path = mapping->path,
					.name = ep_basename(mapping->path),
					.id = *id,
				});
	binary->mapping = *mapping;
	binary->mapping.path = binary->dso.info.path;
	return binary;
}

static void take_file(struct ep_binary *binary, struct ep_elf *file)
{
	binary->file = hold(binary, file);
	if (file->build_id.size)
		binary->dso.info.id = file->build_id;
}

/* Each mapping is seen twice: as it arrives, and in its turn. In between, an inode that has no
 * build ID may have come to hold another program. */
static struct ep_binary *seen_at(struct ep_binary *binary, uint64_t time)
{
	for (int i = 0; binary && time && i < RECENT_CONTENTS; i++, binary = binary->earlier)
		if (time >= binary->first_mapped_ns && time <= binary->last_mapped_ns &&
		    (binary->file || binary->was_closed || binary->was_replaced))
			return binary;
	return NULL;
}

static bool still_serves(const struct ep_binary *binary, const struct ep_mmap_record *mapping)
{
	return ep_elf_intact(binary->file) &&
	       (mapping->monotonic_ns >= binary->first_mapped_ns ||
		!ep_written_since_mapping(mapping, &binary->file->status));
}

static struct ep_binary *open_running(struct ep_dsos *set, const struct ep_mmap_record *mapping,
				      const struct ep_object_id *id, struct ep_binary *known)
{
	if (known && known->file && (id->size || still_serves(known, mapping)))
		return known;
	int cause = 0;
	struct ep_elf *file = open_mapped(mapping, id, &cause);
	if (!file && known && !known->file)
		return known;
	/* A file that could not be opened through an earlier process may be reachable through this
	 * one. */
	bool reusable = known && !known->is_loaded && !known->file && id->size;
	struct ep_binary *binary = reusable ? known : new_for_mapping(set, mapping, id);
	binary->open_errno = cause;
	if (!reusable) {
		binary->earlier = known;
		binary->first_mapped_ns = mapping->monotonic_ns;
	}
	if (file)
		take_file(binary, file);
	return binary;
}

static struct ep_binary *for_running(struct ep_dsos *set, const struct ep_mmap_record *mapping,
				     const struct ep_object_id *id, struct ep_binary *known)
{
	uint64_t time = mapping->monotonic_ns;
	struct ep_binary *binary = id->size ? NULL : seen_at(known, time);
	if (!binary)
		binary = open_running(set, mapping, id, known);
	binary->first_mapped_ns = EP_MIN(binary->first_mapped_ns, time);
	binary->last_mapped_ns = EP_MAX(binary->last_mapped_ns, time);
	return binary;
}

struct ep_dso *ep_binary_for_mapping(struct ep_dsos *set, const struct ep_mmap_record *mapping,
				     const struct ep_object_id *id, struct ep_dso *known)
{
	if (set->options.live && mapping->path[0] == '/')
		return &for_running(set, mapping, id, (struct ep_binary *)known)->dso;
	return known ? known : &new_for_mapping(set, mapping, id)->dso;
}

/* Afterwards. */

static bool changed_since_recording(const struct ep_dsos *set, const struct ep_elf *file)
{
	return set->options.recorded_at_ns &&
	       ep_modified_ns(&file->status) > set->options.recorded_at_ns;
}

/* `perf inject --jit` writes these files after the recording, and makes up their generation. */
static bool is_injected(const struct ep_mmap_record *mapping)
{
	return fnmatch("jitted-[0-9]*-[0-9]*.so", ep_basename(mapping->path), 0) == 0;
}

static bool is_recorded_file(const struct ep_dsos *set, struct ep_mmap_record mapping,
			     const struct ep_elf *file)
{
	if (is_injected(&mapping))
		mapping.inode_generation = 0;
	else if (changed_since_recording(set, file))
		return false;
	return mapping.inode ? ep_is_mapped_inode(&mapping, file->fd) : !set->other_host;
}

/* Without a build ID, a file is trusted only if the user gave its path or its inode matches. */
static struct ep_elf *open_by_path(struct ep_binary *binary)
{
	struct ep_dsos *set = binary->dso.set;
	const struct ep_mmap_record *mapping = &binary->mapping;
	if (set->search.paths.symfs) {
		EP_AUTO_FREE char *path =
			ep_format("%s/%s", set->search.paths.symfs, mapping->path);
		struct ep_elf *file = ep_elf_open(path);
		if (file)
			ep_dso_set_unchecked(&binary->dso, path);
		binary->open_errno = file ? 0 : errno;
		return file;
	}
	struct ep_elf *file = ep_elf_open(mapping->path);
	if (!file) {
		binary->open_errno = errno;
		return NULL;
	}
	if (!is_recorded_file(set, *mapping, file)) {
		binary->saw_other_build = true;
		ep_elf_free(file);
		return NULL;
	}
	if (!mapping->inode || set->other_host)
		ep_dso_set_unchecked(&binary->dso, "the file at that path");
	return file;
}

static struct ep_elf *open_vdso(struct ep_binary *binary)
{
	const struct ep_dsos *set = binary->dso.set;
	const struct ep_object_id *id = &binary->dso.info.id;
	struct ep_elf *own = open_own_vdso();
	if (own &&
	    (id->size ? ep_id_equal(id, &own->build_id)
		      : set->same_host && set->same_release && binary->mapping.start > UINT32_MAX))
		return own;
	ep_elf_free(own);
	return NULL;
}

static struct ep_elf *search(struct ep_binary *binary, typeof(ep_search_binary) *method)
{
	struct ep_dsos *set = binary->dso.set;
	EP_AUTO_FREE char *root =
		set->options.live ? ep_format("/proc/%u/root", binary->mapping.pid) : NULL;
	struct ep_wanted wanted = { binary->dso.info.id, binary->dso.info.path, root,
				    binary->file };
	struct ep_elf *file = wanted.id.size ? method(&set->search, &wanted) : NULL;
	binary->saw_other_build |= wanted.saw_other_build;
	if (wanted.lacked_descriptors)
		binary->open_errno = EMFILE;
	return hold(binary, file);
}

static void retire_if_lost(struct ep_binary *binary, struct ep_elf **file, bool *sought)
{
	if (!*file || ep_elf_intact(*file))
		return;
	binary->was_replaced |= (*file)->fd >= 0;
	ep_elf_release(*file);
	ep_vec_push(&binary->retired, *file);
	*file = NULL;
	*sought = false;
}

struct ep_elf *ep_binary_file(struct ep_binary *binary)
{
	retire_if_lost(binary, &binary->file, &binary->sought_file);
	if (binary->file || binary->sought_file)
		return binary->file;
	binary->sought_file = true;
	const struct ep_dso_info *info = &binary->dso.info;
	if (info->kind == EP_OBJECT_VDSO)
		binary->file = hold(binary, open_vdso(binary));
	else if (!info->id.size && info->path[0] == '/' && !binary->dso.set->options.live)
		binary->file = hold(binary, open_by_path(binary));
	if (!binary->file)
		binary->file = search(binary, ep_search_binary);
	return binary->file;
}

struct ep_elf *ep_binary_debug_file(struct ep_binary *binary)
{
	struct ep_elf *file = ep_binary_file(binary);
	if (file && ep_elf_has_dwarf(file))
		return file;
	retire_if_lost(binary, &binary->debug_file, &binary->sought_debug_file);
	if (!binary->sought_debug_file)
		binary->debug_file = search(binary, ep_search_debug_file);
	binary->sought_debug_file = true;
	return binary->debug_file ? binary->debug_file : file;
}

static const char *why_missing(const struct ep_binary *binary)
{
	if (binary->dso.info.kind == EP_OBJECT_VDSO)
		return "it belongs to another kernel or architecture";
	if (ep_is_descriptor_shortage(binary->open_errno))
		return "there were too many open files to open it";
	if (binary->was_closed && !binary->was_replaced)
		return "it was closed as there were too many open files, and was gone when needed";
	if (binary->was_replaced || binary->open_errno == ESTALE)
		return "the file was replaced before it could be read";
	if (binary->saw_other_build)
		return "the file at that path is not the one that was recorded";
	if (binary->open_errno == ENOEXEC)
		return "the file is damaged, or is not ELF";
	if (binary->open_errno == EACCES)
		return "the file may not be read";
	return "the file was not found";
}

void ep_binary_report_missing(struct ep_binary *binary)
{
	const struct ep_dso_info *info = &binary->dso.info;
	if (binary->quiet || (info->path[0] == '[' && info->kind != EP_OBJECT_VDSO))
		return;
	const char *remedy = "give its directory with --symfs or --debug-dir";
	if (ep_is_descriptor_shortage(binary->open_errno) || binary->was_closed)
		remedy = EP_DESCRIPTOR_REMEDY;
	else if (binary->dso.set->options.live)
		remedy = info->id.size ? "add them later with 'evprof symbolize --debug-dir DIR'"
				       : NULL;
	else if (!info->id.size)
		remedy = "give a copy of the recorded machine's files with --symfs";
	ep_dso_set_problem(&binary->dso, why_missing(binary), remedy);
}

static uint64_t load_bias(const struct ep_binary *binary)
{
	ep_vec_for(segment, &binary->segments)
		if (segment->executable)
			return segment->address - segment->offset;
	return binary->supplied ? binary->supplied->text_address - binary->supplied->text_offset
				: 0;
}

void ep_binary_load(struct ep_binary *binary)
{
	if (binary->is_loaded)
		return;
	binary->is_loaded = true;
	struct ep_dso_info *info = &binary->dso.info;
	binary->supplied = ep_dsos_supplied(binary->dso.set, info->path);
	if (binary->supplied && !info->id.size)
		binary->sought_file = true;

	struct ep_elf *file = ep_binary_file(binary);
	if (file && (file->build_id.size || !info->id.size))
		info->id = ep_elf_id(file);
	if (file && file->header.e_type != ET_REL && ep_elf_section(file, ".rela.text", NULL))
		info->flags |= EP_OBJECT_KEEPS_RELOCATIONS;
	if (!file)
		file = ep_binary_debug_file(binary);
	if (file)
		ep_elf_segments(file, &binary->segments);
	if (file || binary->supplied) {
		info->base = load_bias(binary);
		info->flags &= ~(uint32_t)EP_OBJECT_FILE_OFFSETS;
		return;
	}
	if (binary->mapping.length)
		info->flags |= EP_OBJECT_FILE_OFFSETS;
	ep_binary_report_missing(binary);
}

struct ep_dso *ep_binary_for_id(struct ep_dsos *set, const struct ep_dso_info *info)
{
	return &new_binary(set, info)->dso;
}

struct ep_dso *ep_binary_if_found(struct ep_dsos *set, const struct ep_object_id *id,
				  const char *path)
{
	if (!id->size)
		return NULL;
	struct ep_binary *binary = new_binary(set, &(struct ep_dso_info){ .kind = EP_OBJECT_FILE,
									  .path = path,
									  .name = ep_basename(path),
									  .id = *id });
	binary->quiet = true;
	ep_dso_ref(&binary->dso); /* For the kernel object that asks. */
	ep_binary_load(binary);
	return ep_binary_debug_file(binary) ? &binary->dso : NULL;
}
