#include "lib/symbol/elf/elf_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/symbol/build_id.h"
#include "lib/symbol/elf/sectionless.h"

#define MAX_NOTES_SIZE (64 * EP_KIB)
#define HASH_CHUNK_SIZE (256 * EP_KIB)

static struct ep_object_id build_id_at(const struct ep_elf *file, uint64_t offset, uint64_t size)
{
	size = EP_MIN(size, MAX_NOTES_SIZE);
	EP_AUTO_FREE uint8_t *notes = ep_alloc(size + 1);
	ssize_t got = ep_pread_full(file->fd, notes, size, offset);
	return ep_build_id_in_notes((struct ep_bytes){ notes, got > 0 ? (size_t)got : 0 },
				    file->header.e_ident[EI_DATA] == ELFDATA2MSB);
}

/* From the file as it is now. A debug file's program headers can be stale, so sections go first. */
static struct ep_object_id read_build_id(const struct ep_elf *file)
{
	struct ep_object_id id = { 0 };
	GElf_Shdr section;
	for (Elf_Scn *scn = NULL; !id.size && (scn = elf_nextscn(file->elf, scn));)
		if (gelf_getshdr(scn, &section) && section.sh_type == SHT_NOTE)
			id = build_id_at(file, section.sh_offset, section.sh_size);
	GElf_Phdr segment;
	for (int i = 0; !id.size && gelf_getphdr(file->elf, i, &segment); i++)
		if (segment.p_type == PT_NOTE)
			id = build_id_at(file, segment.p_offset, segment.p_filesz);
	return id;
}

static void restore_sections(struct ep_elf *file)
{
	ep_buffer *image = &file->restored;
	Elf *restored =
		ep_elf_restore_sections(file->elf, file->fd, (uint64_t)file->status.st_size, image)
			? elf_memory((char *)image->items, image->count)
			: NULL;
	if (!restored) {
		ep_buffer_free(image);
		return;
	}
	elf_end(file->elf);
	file->elf = restored;
}

static struct ep_elf *adopt(int fd, const char *path)
{
	if (fd < 0)
		return NULL;
	struct ep_elf *file = ep_new(struct ep_elf);
	file->fd = fd;
	file->path = ep_strdup(path);
	elf_version(EV_CURRENT);
	/* Packages are replaced by renaming, so their debug files, often huge, are safe to map. */
	bool packaged = ep_starts_with(path, EP_SYSTEM_DEBUG_DIR "/") && !strstr(path, "/../");
	file->elf = elf_begin(fd, packaged ? ELF_C_READ_MMAP_PRIVATE : ELF_C_READ, NULL);
	if (fstat(fd, &file->status) < 0 || !gelf_getehdr(file->elf, &file->header)) {
		ep_elf_free(file);
		errno = ENOEXEC;
		return NULL;
	}
	restore_sections(file);
	file->build_id = read_build_id(file);
	return file;
}

struct ep_elf *ep_elf_open(const char *path)
{
	return adopt(ep_open_regular(AT_FDCWD, path, 0), path);
}

struct ep_elf *ep_elf_from_memory(const char *name, struct ep_bytes image)
{
	int fd = memfd_create("evprof-elf", MFD_CLOEXEC);
	if (fd >= 0 && ep_write_full(fd, image.data, image.size) < 0)
		ep_close(&fd);
	return adopt(fd, name);
}

struct ep_elf *ep_elf_duplicate(const struct ep_elf *file)
{
	return adopt(fcntl(file->fd, F_DUPFD_CLOEXEC, 0), file->path);
}

void ep_elf_release(struct ep_elf *file)
{
	if (!file)
		return;
	elf_cntl(file->elf, ELF_C_FDDONE);
	ep_close(&file->fd);
}

void ep_elf_free(struct ep_elf *file)
{
	if (!file)
		return;
	elf_end(file->elf);
	ep_close(&file->fd);
	ep_buffer_free(&file->restored);
	free(file->path);
	free(file);
}

bool ep_elf_intact(const struct ep_elf *file)
{
	struct stat now;
	if (fstat(file->fd, &now) < 0 || now.st_size != file->status.st_size)
		return false;
	if (ep_modified_ns(&now) != ep_modified_ns(&file->status) && !file->build_id.size)
		return false;
	/* File times can be forged or too coarse, so an unchanged build ID decides. */
	struct ep_object_id id = read_build_id(file);
	return ep_id_equal(&id, &file->build_id);
}

bool ep_elf_is_at_its_path(const struct ep_elf *file)
{
	struct stat now;
	return stat(file->path, &now) == 0 && now.st_dev == file->status.st_dev &&
	       now.st_ino == file->status.st_ino &&
	       ep_modified_ns(&now) == ep_modified_ns(&file->status);
}

bool ep_elf_is_damaged(const struct ep_elf *file)
{
	uint64_t size = file->restored.count ?: (uint64_t)file->status.st_size;
	size_t count, names;
	if (elf_getshdrnum(file->elf, &count) < 0 || (file->header.e_shoff && !count))
		return true;
	if (count && (elf_getshdrstrndx(file->elf, &names) < 0 || !elf_strptr(file->elf, names, 0)))
		return true;
	GElf_Shdr header;
	for (Elf_Scn *scn = NULL; (scn = elf_nextscn(file->elf, scn));)
		if (!gelf_getshdr(scn, &header) ||
		    (header.sh_type != SHT_NOBITS &&
		     ep_add_saturating(header.sh_offset, header.sh_size) > size))
			return true;
	return false;
}

struct ep_object_id ep_elf_id(const struct ep_elf *file)
{
	if (file->build_id.size)
		return file->build_id;
	EP_AUTO_FREE uint8_t *chunk = ep_alloc(HASH_CHUNK_SIZE);
	XXH3_state_t state;
	XXH3_128bits_reset(&state);
	ssize_t got;
	for (uint64_t at = 0; (got = ep_pread_full(file->fd, chunk, HASH_CHUNK_SIZE, at)) > 0;
	     at += (uint64_t)got)
		XXH3_128bits_update(&state, chunk, (size_t)got);
	XXH128_canonical_t hash;
	XXH128_canonicalFromHash(&hash, XXH3_128bits_digest(&state));
	struct ep_object_id id = { .kind = EP_ID_CONTENT_HASH, .size = sizeof(hash) };
	memcpy(id.bytes, &hash, sizeof(hash));
	return id;
}

const char *ep_elf_section_name(const struct ep_elf *file, const GElf_Shdr *header)
{
	size_t names;
	if (elf_getshdrstrndx(file->elf, &names) < 0)
		return "";
	const char *name = elf_strptr(file->elf, names, header->sh_name);
	return name ? name : "";
}

Elf_Scn *ep_elf_section(const struct ep_elf *file, const char *name, GElf_Shdr *header)
{
	GElf_Shdr unwanted;
	header = header ? header : &unwanted;
	for (Elf_Scn *scn = NULL; (scn = elf_nextscn(file->elf, scn));)
		if (gelf_getshdr(scn, header) && header->sh_type != SHT_NOBITS &&
		    strcmp(ep_elf_section_name(file, header), name) == 0)
			return scn;
	return NULL;
}

struct ep_bytes ep_elf_section_bytes(const struct ep_elf *file, const char *name, GElf_Shdr *header)
{
	Elf_Data *data = elf_rawdata(ep_elf_section(file, name, header), NULL);
	return data && data->d_buf ? (struct ep_bytes){ data->d_buf, data->d_size }
				   : (struct ep_bytes){ 0 };
}

bool ep_elf_has_code(const struct ep_elf *file)
{
	GElf_Shdr header;
	for (Elf_Scn *scn = NULL; (scn = elf_nextscn(file->elf, scn));)
		if (gelf_getshdr(scn, &header) && header.sh_flags & SHF_EXECINSTR)
			return header.sh_type != SHT_NOBITS;
	return true;
}

bool ep_elf_has_dwarf(const struct ep_elf *file)
{
	return ep_elf_section(file, ".debug_info", NULL) ||
	       ep_elf_section(file, ".zdebug_info", NULL);
}

void ep_elf_segments(const struct ep_elf *file, ep_segments *segments)
{
	bool has_code = ep_elf_has_code(file);
	uint64_t end = 0;
	GElf_Phdr header;
	for (int i = 0; gelf_getphdr(file->elf, i, &header); i++) {
		if (header.p_type != PT_LOAD)
			continue;
		struct ep_segment segment = { header.p_vaddr, header.p_offset, header.p_filesz,
					      header.p_flags & PF_X };
		/* objcopy drops the offsets. Linkers put each segment at the first one that is
		 * congruent to its address. */
		if (!has_code && header.p_filesz != header.p_memsz) {
			segment.offset = end + (header.p_vaddr - end) % EP_MAX(header.p_align, 1);
			segment.size = header.p_memsz;
		}
		end = segment.offset + segment.size;
		ep_vec_push(segments, segment);
	}
}
