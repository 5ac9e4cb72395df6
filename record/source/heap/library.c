#include "record/source/heap/library.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>
#include <xxhash.h>

#include "lib/base/file.h"
#include "lib/base/programs.h"

#define NAME "libevprof-heap.so"

__asm__(".pushsection .rodata\nep_heap_library:\n.incbin \"" NAME "\"\n"
	"ep_heap_library_end:\n.popsection");
extern const uint8_t ep_heap_library[] __attribute__((visibility("hidden"))),
	ep_heap_library_end[] __attribute__((visibility("hidden")));

/* The loader splits the list at spaces and colons, and expands what follows a dollar. */
static bool can_preload(const char *path)
{
	struct statvfs mount;
	return *path == '/' && !strpbrk(path, " :$") && statvfs(path, &mount) == 0 &&
	       !(mount.f_flag & ST_NOEXEC);
}

static bool is_only_ours(const char *directory)
{
	struct stat status;
	return lstat(directory, &status) == 0 && S_ISDIR(status.st_mode) &&
	       status.st_uid == geteuid() && !(status.st_mode & (S_IWGRP | S_IWOTH));
}

/* The copy stays, since what the command leaves running may load it at any time. */
static char *copy_into(const char *parent)
{
	size_t size = (size_t)((uintptr_t)ep_heap_library_end - (uintptr_t)ep_heap_library);
	EP_AUTO_FREE char *directory = ep_format("%s/evprof-%u", parent, geteuid());
	if (!can_preload(parent))
		return NULL;
	if (mkdir(directory, 0755) == 0)
		chmod(directory, 0755);
	if (!is_only_ours(directory))
		return NULL;
	EP_AUTO_FREE char *path = ep_format("%s/%016" PRIx64 "-" NAME, directory,
					    (uint64_t)XXH3_64bits(ep_heap_library, size));
	if (access(path, R_OK) == 0)
		return ep_strdup(path);
	EP_AUTO_FREE char *draft = ep_format("%s.XXXXXX", path);
	int fd = mkstemp(draft);
	if (fd < 0)
		return NULL;
	bool is_written = ep_write_full(fd, ep_heap_library, size) == 0 && fchmod(fd, 0755) == 0;
	if (close(fd) == 0 && is_written && rename(draft, path) == 0)
		return ep_strdup(path);
	unlink(draft);
	return NULL;
}

char *ep_heap_library_path(struct ep_error *err)
{
	char *path = ep_program_path(NAME, err);
	if (!path || (can_preload(path) && access(path, R_OK) == 0))
		return path;
	free(path);
	const char *parents[] = { getenv("TMPDIR") ?: "", "/tmp", "/var/tmp", "/dev/shm" };
	for (size_t i = 0; i < EP_ARRAY_LEN(parents); i++)
		if ((path = copy_into(parents[i])))
			return path;
	ep_error_set(err, EP_ERR_NOT_FOUND, 0,
		     "set TMPDIR to a directory that can hold programs, and has no space or colon "
		     "in its path",
		     "there is no place from which " NAME " can be preloaded");
	return NULL;
}
