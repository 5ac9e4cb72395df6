#include "lib/base/file.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/buffer.h"

void ep_close(int *fd)
{
	int saved = errno;
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
	errno = saved;
}

static bool is_regular(const struct stat *status, bool follow)
{
	if (S_ISREG(status->st_mode))
		return true;
	errno = !follow && S_ISLNK(status->st_mode) ? ELOOP : EINVAL;
	return false;
}

/* Global, as files are opened far from any command, and from several threads. */
static struct stat watched_file;
static atomic_bool read_watched_file, read_private_file;

void ep_reads_watch(const struct stat *file)
{
	watched_file = *file;
	read_watched_file = read_private_file = false;
}

struct ep_reads ep_reads_so_far(void)
{
	return (struct ep_reads){ read_watched_file, read_private_file };
}

static void note_read(const struct stat *file)
{
	if (ep_is_same_file(file, &watched_file))
		read_watched_file = true;
	if (!(file->st_mode & S_IROTH) && file->st_size) /* Those of /proc have no size. */
		read_private_file = true;
}

mode_t ep_mode_for_group(const struct stat *file, gid_t group)
{
	mode_t for_all = file->st_mode >> 3 & file->st_mode & S_IRWXO;
	return file->st_gid == group ? file->st_mode & 0777
				     : (file->st_mode & S_IRWXU) | for_all << 3 | for_all;
}

int ep_open_regular(int dir_fd, const char *path, int flags)
{
	struct stat status;
	bool follow = !(flags & O_NOFOLLOW);
	if (fstatat(dir_fd, path, &status, follow ? 0 : AT_SYMLINK_NOFOLLOW) < 0 ||
	    !is_regular(&status, follow))
		return -1;
	/* Checked again once open, in case the path was swapped in between. */
	int fd = openat(dir_fd, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY | flags);
	if (fd >= 0 && (fstat(fd, &status) < 0 || !is_regular(&status, follow)))
		ep_close(&fd);
	if (fd >= 0)
		note_read(&status);
	return fd;
}

char *ep_read_file(const char *path, size_t max_size, size_t *size)
{
	EP_AUTO_CLOSE int fd = ep_open_regular(AT_FDCWD, path, 0);
	if (fd < 0)
		return NULL;
	ep_buffer contents = { 0 };
	while (contents.count <= max_size) {
		ep_vec_reserve(&contents, contents.count + 4 * EP_KIB);
		ssize_t got = read(fd, contents.items + contents.count,
				   contents.capacity - contents.count);
		if (got < 0)
			break;
		if (got == 0) {
			if (size)
				*size = contents.count;
			return ep_buffer_string(&contents);
		}
		contents.count += (size_t)got;
	}
	int cause = contents.count > max_size ? EFBIG : errno;
	ep_buffer_free(&contents);
	errno = cause;
	return NULL;
}

__attribute__((format(printf, 1, 0))) static char *read_line(const char *path_format,
							     va_list arguments)
{
	char path[PATH_MAX];
	vsnprintf(path, sizeof(path), path_format, arguments);
	size_t length;
	char *line = ep_read_file(path, EP_MIB, &length);
	while (line && length && isspace((unsigned char)line[length - 1]))
		line[--length] = '\0';
	return line;
}

char *ep_read_line(const char *path_format, ...)
{
	va_list arguments;
	va_start(arguments, path_format);
	char *line = read_line(path_format, arguments);
	va_end(arguments);
	return line;
}

long ep_read_number(long fallback, const char *path_format, ...)
{
	va_list arguments;
	va_start(arguments, path_format);
	EP_AUTO_FREE char *line = read_line(path_format, arguments);
	va_end(arguments);
	char *end = line;
	long number = line ? strtol(line, &end, 10) : 0;
	return end == line ? fallback : number;
}

static int is_visible(const struct dirent *entry)
{
	return entry->d_name[0] != '.';
}

int ep_list_directory(ep_string_vec *names, const char *path_format, ...)
{
	char path[PATH_MAX];
	va_list arguments;
	va_start(arguments, path_format);
	vsnprintf(path, sizeof(path), path_format, arguments);
	va_end(arguments);

	struct dirent **entries;
	int count = scandir(path, &entries, is_visible, versionsort);
	if (count < 0)
		return -1;
	for (int i = 0; i < count; i++) {
		ep_vec_push(names, ep_strdup(entries[i]->d_name));
		free(entries[i]);
	}
	free(entries);
	return 0;
}

ssize_t ep_pread_full(int fd, void *bytes, size_t size, uint64_t offset)
{
	size_t done = 0;
	while (done < size) {
		ssize_t got = pread(fd, (char *)bytes + done, size - done, (off_t)(offset + done));
		if (got == 0)
			break;
		if (got > 0)
			done += (size_t)got;
		else if (errno != EINTR)
			return -1;
	}
	return (ssize_t)done;
}

int ep_write_full(int fd, const void *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t wrote = write(fd, (const char *)bytes + done, size - done);
		if (wrote >= 0)
			done += (size_t)wrote;
		else if (errno == EAGAIN) /* An inherited pipe may be non-blocking. */
			poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, -1);
		else if (errno != EINTR)
			return -1;
	}
	return 0;
}

int ep_open_temporary(void)
{
	const char *directory = getenv("TMPDIR");
	EP_AUTO_FREE char *path =
		ep_format("%s/evprof-XXXXXX", directory && *directory ? directory : P_tmpdir);
	int fd = mkostemp(path, O_CLOEXEC);
	if (fd >= 0 && unlink(path) < 0)
		ep_close(&fd);
	return fd;
}

bool ep_is_descriptor_shortage(int cause)
{
	return cause == EMFILE || cause == ENFILE;
}

uint64_t ep_spare_descriptors(void)
{
	struct rlimit limit = { 0 };
	getrlimit(RLIMIT_NOFILE, &limit);
	DIR *listing = opendir("/proc/self/fd");
	if (!listing)
		return ep_is_descriptor_shortage(errno) ? 0 : limit.rlim_cur;
	uint64_t used = 0;
	for (const struct dirent *entry; (entry = readdir(listing));)
		used += entry->d_name[0] != '.';
	closedir(listing);
	return limit.rlim_cur - EP_MIN(used - 1, limit.rlim_cur);
}
