#include "format/input.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/file.h"

#define COPY_SIZE (256 * EP_KIB)

static int fail_read(const struct ep_input *input, struct ep_error *err)
{
	return ep_fail(err, EP_ERR_SYSTEM, errno, NULL, "cannot read %s", input->name);
}

static int fail_spool(const struct ep_input *input, struct ep_error *err)
{
	return ep_fail(err, EP_ERR_SYSTEM, errno,
		       "set TMPDIR to a directory with room, or save it to a file first",
		       "cannot keep a temporary copy of %s", input->name);
}

static int spool(struct ep_input *input, struct ep_error *err)
{
	EP_AUTO_CLOSE int pipe_fd = input->fd;
	input->fd = ep_open_temporary();
	if (input->fd < 0)
		return fail_spool(input, err);
	EP_AUTO_FREE void *bytes = ep_alloc(COPY_SIZE);
	for (ssize_t got; (got = read(pipe_fd, bytes, COPY_SIZE)) != 0;
	     input->size += (uint64_t)got) {
		if (got < 0)
			return fail_read(input, err);
		if (ep_write_full(input->fd, bytes, (size_t)got) < 0)
			return fail_spool(input, err);
	}
	return 0;
}

static int fail_open(const char *path, struct ep_error *err)
{
	if (errno == ENOENT)
		return ep_fail(err, EP_ERR_NOT_FOUND, errno,
			       "name a recording, or make one with 'evprof record -- COMMAND'",
			       "cannot open %s", path);
	return ep_fail(err, EP_ERR_SYSTEM, errno,
		       errno == EACCES
			       ? "a recording is private to whoever made it: use chmod or chown"
			       : NULL,
		       "cannot open %s", path);
}

static int prepare(struct ep_input *input, struct ep_error *err)
{
	struct stat status;
	if (fstat(input->fd, &status) < 0)
		return fail_read(input, err);
	if (S_ISDIR(status.st_mode)) {
		input->directory_fd = input->fd;
		input->fd = ep_open_regular(input->directory_fd, "data", 0);
		if (input->fd < 0 || fstat(input->fd, &status) < 0)
			return ep_fail(
				err, EP_ERR_FORMAT, 0,
				"name a file, or a directory made by 'perf record --threads'",
				"%s is a directory with no recording in it", input->name);
	}
	if (S_ISCHR(status.st_mode) || S_ISBLK(status.st_mode))
		return ep_fail(err, EP_ERR_FORMAT, 0, "name a file, or pipe a recording in",
			       "%s is a %s, not a recording", input->name,
			       isatty(input->fd) ? "terminal" : "device");
	if (!S_ISREG(status.st_mode))
		return spool(input, err);
	input->size = (uint64_t)status.st_size;
	return 0;
}

int ep_input_open(struct ep_input *input, const char *path, struct ep_error *err)
{
	bool is_stdin = strcmp(path, "-") == 0;
	*input =
		(struct ep_input){ .name = is_stdin ? "standard input" : path, .directory_fd = -1 };
	input->fd = is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3)
			     : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	if (input->fd < 0)
		return fail_open(input->name, err);
	if (prepare(input, err) == 0)
		return 0;
	ep_input_close(input);
	return -1;
}

int64_t ep_input_read(const struct ep_input *input, uint64_t offset, void *bytes, size_t size,
		      struct ep_error *err)
{
	if (offset >= input->size)
		return 0;
	ssize_t got = ep_pread_full(input->fd, bytes, EP_MIN(size, input->size - offset), offset);
	return got < 0 ? fail_read(input, err) : got;
}

void ep_input_close(struct ep_input *input)
{
	ep_close(&input->fd);
	ep_close(&input->directory_fd);
}
