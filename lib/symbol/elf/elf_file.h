/* An open ELF file, and what identifies it. It is read and not mapped, so that whoever truncates it
 * cannot kill us with SIGBUS. */
#pragma once
#include <gelf.h>
#include <sys/stat.h>

#include "lib/base/buffer.h"
#include "lib/base/clock.h"
#include "lib/base/vec.h"
#include "lib/symbol/object.h"

#define EP_SYSTEM_DEBUG_DIR "/usr/lib/debug"

struct ep_elf {
	Elf *elf;
	int fd; /* -1 once released. */
	char *path;
	struct stat status; /* When it was opened. */
	GElf_Ehdr header;
	ep_buffer restored; /* What `elf` reads, if the file has no section headers of its own. */
	struct ep_object_id build_id; /* Of kind EP_ID_NONE if it has none. */
};

static inline uint64_t ep_modified_ns(const struct stat *status)
{
	return (uint64_t)status->st_mtim.tv_sec * EP_NS_PER_SECOND +
	       (uint64_t)status->st_mtim.tv_nsec;
}

static inline uint8_t ep_elf_address_size(const struct ep_elf *file)
{
	return file->header.e_ident[EI_CLASS] == ELFCLASS32 ? 4 : 8;
}

/* Each returns NULL with errno set, to ENOEXEC if it is not an ELF file. */
struct ep_elf *ep_elf_open(const char *path);
struct ep_elf *ep_elf_from_memory(const char *name, struct ep_bytes image);
/* A second, independent reader of the same open file. */
struct ep_elf *ep_elf_duplicate(const struct ep_elf *file);

/* Closes the descriptor. What was read so far stays valid. Accepts NULL. */
void ep_elf_release(struct ep_elf *file);
void ep_elf_free(struct ep_elf *file); /* Accepts NULL. */

static inline void ep_elf_free_at(struct ep_elf **file)
{
	ep_elf_free(*file);
}
#define EP_AUTO_ELF EP_CLEANUP(ep_elf_free_at)

/* Whether it can still be read, and has not been written to. Ask after reading. */
bool ep_elf_intact(const struct ep_elf *file);
/* Whether its path still leads to it, unchanged. */
bool ep_elf_is_at_its_path(const struct ep_elf *file);
/* Whether its headers describe bytes that it does not have. */
bool ep_elf_is_damaged(const struct ep_elf *file);
/* Its build ID, or else a hash of its contents. */
struct ep_object_id ep_elf_id(const struct ep_elf *file);

/* "" if it has none. */
const char *ep_elf_section_name(const struct ep_elf *file, const GElf_Shdr *header);
/* The section of that name, if it has contents; else NULL. header may be NULL. */
Elf_Scn *ep_elf_section(const struct ep_elf *file, const char *name, GElf_Shdr *header);
/* Its bytes, as stored; none if it is missing or unreadable. They last as long as the file. */
struct ep_bytes ep_elf_section_bytes(const struct ep_elf *file, const char *name,
				     GElf_Shdr *header);
/* False for a debug file, which keeps only the headers of the code. */
bool ep_elf_has_code(const struct ep_elf *file);
bool ep_elf_has_dwarf(const struct ep_elf *file);

struct ep_segment {
	uint64_t address, offset, size;
	bool executable;
};

typedef EP_VEC(struct ep_segment) ep_segments;

/* Appends the loadable segments. A debug file gives those of its binary. */
void ep_elf_segments(const struct ep_elf *file, ep_segments *segments);
