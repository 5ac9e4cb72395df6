#include "lib/base/output.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/base/text.h"

bool ep_path_is_stream(const char *path)
{
	struct stat itself, target;
	if (strcmp(path, "-") == 0)
		return true;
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
	bool can_be_named = !is_directory(path) && access("/proc/self/fd", F_OK) == 0;
	int fd = can_be_named ? open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, mode) : -1;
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
	if (errno == EFBIG)
		remedy = "raise the file size limit (ulimit -f)";
	else if (strcmp(path, EP_TEMPORARY_NAME) == 0)
		remedy = "set TMPDIR to a directory with room";
	else if (errno == ENOSPC || errno == EDQUOT)
		remedy = "free some space, or choose another output with -o";
	else if (errno == EPIPE)
		remedy = "the program that read it has ended";
	return ep_fail(err, EP_ERR_SYSTEM, errno, remedy, "cannot write %s",
		       strcmp(path, "-") == 0 ? "standard output" : path);
}

static int check_target(struct ep_output *out, const struct ep_output_options *options,
			struct ep_error *err)
{
	const char *path = options->path;
	struct stat itself, target = { 0 };
	if (!*path)
		return ep_fail(err, EP_ERR_USAGE, 0, NULL, "the output's name is empty");
	if (strcmp(path, "-") == 0)
		fstat(STDOUT_FILENO, &target);
	else if (lstat(path, &itself) < 0 && errno != ENOENT)
		return ep_fail_write(err, path);
	else if (stat(path, &target) == 0 && (S_ISBLK(itself.st_mode) || S_ISSOCK(itself.st_mode)))
		return ep_fail(err, EP_ERR_USAGE, 0, "choose another output with -o",
			       "%s is a disk or a socket", path);
	int replaces =
		S_ISREG(target.st_mode)
			? ep_output_spare_inputs(options, &target, ep_path_is_stream(path), err)
			: 0;
	out->replaces_input = replaces > 0;
	if (out->has_inputs)
		ep_reads_watch(replaces ? &(struct stat){ 0 } : &target);
	return EP_MIN(replaces, 0);
}

static int narrow(int fd, mode_t widest)
{
	struct stat status;
	if (fstat(fd, &status) < 0)
		return -1;
	/* Some file systems have no modes, and refuse to change them. */
	if (status.st_mode & 0666 & ~widest && fchmod(fd, status.st_mode & widest) < 0)
		return errno == EPERM || errno == EOPNOTSUPP ? 0 : -1;
	return 0;
}

static int create(const struct ep_output_options *options, char **temporary)
{
	const char *path = options->path;
	mode_t mode = ep_output_widest_mode(options, getegid());
	int fd = options->kind == EP_OUTPUT_WHOLE ? create_unnamed(path, mode, temporary)
		 : options->kind == EP_OUTPUT_GROWING
			 ? ep_create_beside(path, mode, temporary)
			 : open(path, O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, mode);
	/* The folder may have given it another group, and a log may be an old file. */
	struct stat status;
	if (fd >= 0 && (fstat(fd, &status) < 0 ||
			narrow(fd, ep_output_widest_mode(options, status.st_gid)) < 0))
		ep_close(&fd);
	return fd;
}

int ep_output_open(struct ep_output *out, const struct ep_output_options *options,
		   struct ep_error *err)
{
	struct ep_output_options named = *options;
	const char *path = named.path = options->path ?: "-";
	*out = (struct ep_output){ .fd = -1, .path = path, .has_inputs = options->inputs };
	if (check_target(out, &named, err) < 0)
		return -1;
	signal(SIGXFSZ, SIG_IGN); /* Fail with a message, and leave no temporary file. */
	bool is_stdout = strcmp(path, "-") == 0;
	out->fd = is_stdout		    ? STDOUT_FILENO
		  : ep_path_is_stream(path) ? open(path, O_WRONLY | O_APPEND | O_CLOEXEC | O_NOCTTY)
					    : create(&named, &out->temporary);
	if (out->fd < 0 && errno == ELOOP && options->kind == EP_OUTPUT_LOG)
		return ep_fail(err, EP_ERR_SYSTEM, 0, "name the file itself",
			       "cannot write %s: it is a symbolic link", path);
	if (out->fd < 0)
		return ep_fail_write(err, path);
	if (options->kind == EP_OUTPUT_GROWING)
		return 0;
	out->stream = is_stdout ? stdout : fdopen(out->fd, "w");
	if (!out->stream)
		ep_out_of_memory();
	return 0;
}

int ep_output_flush(struct ep_output *out, struct ep_error *err)
{
	if (fflush(out->stream) != 0)
		return ep_fail_write(err, out->path);
	if (!ferror(out->stream))
		return 0;
	/* The stream does not keep the cause of an earlier failure. One more byte meets it again.
	 */
	if (write(out->fd, "\n", 1) == 1)
		errno = EIO;
	return ep_fail_write(err, out->path);
}

/* Which binaries and sources a recording leads to is known only once it has been read. */
static int respect_later_inputs(const struct ep_output *out, struct ep_error *err)
{
	if (!out->has_inputs || !out->temporary || out->replaces_input)
		return 0;
	struct ep_reads reads = ep_reads_so_far();
	if (reads.has_watched_file)
		return ep_fail(err, EP_ERR_USAGE, 0, "choose another output",
			       "writing to %s would replace a file that this command reads",
			       out->path);
	return reads.has_private_file && narrow(out->fd, 0600) < 0 ? ep_fail_write(err, out->path)
								   : 0;
}

int ep_output_commit(struct ep_output *out, struct ep_error *err)
{
	FILE *stream = out->stream;
	if (ep_output_flush(out, err) < 0 || respect_later_inputs(out, err) < 0)
		return -1;
	/* Synced first, so that a crash cannot leave an empty file in place of the old one. */
	if (out->temporary && (fdatasync(out->fd) < 0 || give_name(out->fd, out->temporary) < 0))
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
