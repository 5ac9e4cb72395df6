#include "lib/base/output.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/clock.h"
#include "lib/base/text.h"

bool ep_path_is_stream(const char *path)
{
	struct stat itself, target;
	if (lstat(path, &itself) < 0 || stat(path, &target) < 0)
		return false;
	if (S_ISLNK(itself.st_mode) && itself.st_uid != 0 && itself.st_uid != geteuid())
		return false;
	/* These name an open descriptor, whatever stands behind it. */
	if (strcmp(path, "/dev/stdout") == 0 || strcmp(path, "/dev/stderr") == 0 ||
	    ep_starts_with(path, "/dev/fd/") || ep_starts_with(path, "/proc/self/fd/"))
		return true;
	return S_ISCHR(target.st_mode) || S_ISFIFO(target.st_mode);
}

static char *name_beside(const char *path)
{
	return ep_format("%.*s.evprof-%d-%x", (int)(ep_basename(path) - path), path, getpid(),
			 (unsigned)ep_now_ns());
}

static bool is_directory(const char *path)
{
	struct stat status;
	return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

int ep_create_beside(const char *path, mode_t mode, char **temporary)
{
	if (is_directory(path)) {
		errno = EISDIR;
		return -1;
	}
	for (;;) {
		char *name = name_beside(path);
		int fd = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
		if (fd >= 0) {
			*temporary = name;
			return fd;
		}
		int cause = errno;
		free(name);
		errno = cause;
		if (cause != EEXIST)
			return -1;
	}
}

/* Where the file system allows, the file gets its temporary name only once it is whole, so that an
 * interrupted command leaves nothing behind. */
static int create_unnamed(const char *path, mode_t mode, char **temporary)
{
	EP_AUTO_FREE char *folder = ep_format("%.*s.", (int)(ep_basename(path) - path), path);
	int fd = is_directory(path) ? -1 : open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, mode);
	if (fd < 0)
		return ep_create_beside(path, mode, temporary);
	*temporary = name_beside(path);
	return fd;
}

static int give_name(int fd, const char *name)
{
	struct stat status;
	if (fstat(fd, &status) == 0 && status.st_nlink)
		return 0;
	EP_AUTO_FREE char *descriptor = ep_format("/proc/self/fd/%d", fd);
	return linkat(AT_FDCWD, descriptor, AT_FDCWD, name, AT_SYMLINK_FOLLOW);
}

int ep_fail_write(struct ep_error *err, const char *path)
{
	const char *remedy = "choose another output with -o";
	if (errno == ENOSPC || errno == EDQUOT)
		remedy = "free some space, or choose another output with -o";
	else if (errno == EFBIG)
		remedy = "raise the file size limit (ulimit -f)";
	else if (errno == EPIPE)
		remedy = "the program that read it has ended";
	return ep_fail(err, EP_ERR_SYSTEM, errno, remedy, "cannot write %s",
		       strcmp(path, "-") == 0 ? "standard output" : path);
}

int ep_output_open(struct ep_output *out, const char *path, mode_t mode, struct ep_error *err)
{
	if (!path || strcmp(path, "-") == 0) {
		*out = (struct ep_output){ .stream = stdout, .fd = STDOUT_FILENO, .path = "-" };
		return 0;
	}
	*out = (struct ep_output){ .path = path };
	struct stat old;
	if (lstat(path, &old) == 0 && S_ISREG(old.st_mode)) /* Nobody new may read it. */
		mode &= old.st_mode;
	out->fd = ep_path_is_stream(path) ? open(path, O_WRONLY | O_APPEND | O_CLOEXEC | O_NOCTTY)
					  : create_unnamed(path, mode, &out->temporary);
	if (out->fd < 0)
		return ep_fail_write(err, path);
	out->stream = fdopen(out->fd, "w");
	if (!out->stream)
		ep_out_of_memory();
	return 0;
}

int ep_output_commit(struct ep_output *out, struct ep_error *err)
{
	FILE *stream = out->stream;
	/* Synced first, so that a crash cannot leave an empty file in place of the old one. */
	if (fflush(stream) != 0 || ferror(stream) ||
	    (out->temporary && (fdatasync(out->fd) < 0 || give_name(out->fd, out->temporary) < 0)))
		return ep_fail_write(err, out->path);
	out->stream = NULL;
	if ((stream != stdout && fclose(stream) != 0) ||
	    (out->temporary && rename(out->temporary, out->path) < 0))
		return ep_fail_write(err, out->path);
	free(out->temporary);
	out->temporary = NULL;
	return 0;
}

void ep_output_discard(struct ep_output *out)
{
	if (out->stream && out->stream != stdout)
		fclose(out->stream);
	if (out->temporary)
		unlink(out->temporary);
	free(out->temporary);
	*out = (struct ep_output){ 0 };
}
