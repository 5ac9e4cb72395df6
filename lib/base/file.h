/* Descriptors and small files. These fail as system calls do: -1 or NULL, with errno set. */
#pragma once
#include <sys/stat.h>
#include <sys/types.h>

#include "lib/base/vec.h"

/* Closes *fd unless it is negative, and sets it to -1. Keeps errno. For files that were written,
 * call close() and check it. */
void ep_close(int *fd);
#define EP_AUTO_CLOSE EP_CLEANUP(ep_close)

/* Opens for reading only if it is a regular file (else EINVAL), so that a path from a recording
 * can neither block on a FIFO nor wake a device. flags may add O_NOFOLLOW. */
int ep_open_regular(int dir_fd, const char *path, int flags);

/* What ep_open_regular() has opened since the watch began. An output learns its inputs from it. */
struct ep_reads {
	bool has_watched_file;
	bool has_private_file; /* One that not everybody may read. */
};

/* Call it while no other thread opens files. */
void ep_reads_watch(const struct stat *file);
struct ep_reads ep_reads_so_far(void);

static inline bool ep_is_same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* The permissions that give nobody more than the file's do, on another file of this group. */
mode_t ep_mode_for_group(const struct stat *file, gid_t group);

/* A new file in TMPDIR that has no name, so it goes when it is closed. */
int ep_open_temporary(void);

/* The whole of a regular, /proc or /sys file, with a NUL after it; EFBIG past max_size.
 * size may be NULL. The caller frees it. */
char *ep_read_file(const char *path, size_t max_size, size_t *size);
/* The same for a one-line file at a formatted path, without the white space at its end. */
char *ep_read_line(const char *path_format, ...) EP_PRINTF(1);
/* The number in such a file, or fallback. */
long ep_read_number(long fallback, const char *path_format, ...) EP_PRINTF(2);

/* Appends a directory's names, but not the hidden ones, in version order. */
int ep_list_directory(ep_string_vec *names, const char *path_format, ...) EP_PRINTF(2);

/* Reads until size bytes or the end of the file, and returns how many. */
ssize_t ep_pread_full(int fd, void *bytes, size_t size, uint64_t offset);
int ep_write_full(int fd, const void *bytes, size_t size);

/* Whether the errno says that descriptors ran out, in this process or in the system. */
bool ep_is_descriptor_shortage(int cause);
#define EP_DESCRIPTOR_REMEDY "raise the limit on open files (ulimit -n)"
/* How many more descriptors this process may open. */
uint64_t ep_spare_descriptors(void);
