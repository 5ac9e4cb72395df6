#include "record/store/output/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/base/output.h"
#include "lib/base/text.h"

#define FILE_MODE 0600
#define LOCK_ATTEMPTS 3
#define STAMPS_PER_SECOND 100

/* The byte of the directory that is locked for this name (FNV-1a). Every version of evprof must
 * choose the same one. */
static off_t lock_offset(const char *name)
{
	uint64_t hash = 0xcbf29ce484222325u;
	for (; *name; name++)
		hash = (hash ^ (uint8_t)*name) * 0x100000001b3u;
	return (off_t)(hash >> 2);
}

/* Locks one byte of the directory, which holds across renames and leaves nothing behind after a
 * kill. A directory takes only shared locks, so we take one and then look for another's. */
static bool try_lock(int directory_fd, const char *name)
{
	struct flock ours = { .l_type = F_RDLCK, .l_start = lock_offset(name), .l_len = 1 };
	struct flock theirs = ours;
	theirs.l_type = F_WRLCK;
	if (fcntl(directory_fd, F_OFD_SETLK, &ours) < 0 ||
	    fcntl(directory_fd, F_OFD_GETLK, &theirs) < 0 || theirs.l_type == F_UNLCK)
		return true; /* Where there are no locks, recording is still worth doing. */
	ours.l_type = F_UNLCK;
	fcntl(directory_fd, F_OFD_SETLK, &ours);
	return false;
}

static int lock(struct ep_destination *destination, struct ep_error *err)
{
	const char *path = destination->path, *name = ep_basename(path);
	EP_AUTO_FREE char *directory = ep_format("%.*s.", (int)(name - path), path);
	destination->lock_fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	for (int attempt = 0; attempt < LOCK_ATTEMPTS; attempt++) {
		if (try_lock(destination->lock_fd, name))
			return 0;
		/* Two recorders that started together may each have seen the other's lock. */
		usleep(ep_now_ns() % 5000);
	}
	return ep_fail(err, EP_ERR_SYSTEM, 0, "let it finish, or choose another output with -o",
		       "another recorder is writing %s", path);
}

static bool shares_stdout(int fd)
{
	struct stat ours, standard;
	return fstat(fd, &ours) == 0 && fstat(STDOUT_FILENO, &standard) == 0 &&
	       !S_ISCHR(ours.st_mode) && ours.st_dev == standard.st_dev &&
	       ours.st_ino == standard.st_ino;
}

static int open_stream(struct ep_destination *destination, struct ep_error *err)
{
	const char *path = destination->path;
	bool dash = strcmp(path, "-") == 0;
	destination->is_stream = true;
	destination->fd =
		dash ? STDOUT_FILENO : open(path, O_WRONLY | O_APPEND | O_CLOEXEC | O_NOCTTY);
	if (destination->fd < 0)
		return ep_fail_write(err, path);
	destination->is_stdout = dash || shares_stdout(destination->fd);
	if (isatty(destination->fd))
		return ep_fail(err, EP_ERR_USAGE, 0, "pipe it to a program, or name a file with -o",
			       "a recording is not text, and will not be written to a terminal");
	return 0;
}

int ep_destination_renew(struct ep_destination *destination, struct ep_error *err)
{
	destination->fd = ep_create_beside(destination->path, FILE_MODE, &destination->temporary);
	return destination->fd < 0 ? ep_fail_write(err, destination->path) : 0;
}

int ep_destination_open(struct ep_destination *destination, const char *path, struct ep_error *err)
{
	*destination = (struct ep_destination){ .path = path, .fd = -1, .lock_fd = -1 };
	if (!*path)
		return ep_fail(err, EP_ERR_USAGE, 0, NULL, "the output's name is empty");
	if (strcmp(path, "-") == 0 || ep_path_is_stream(path))
		return open_stream(destination, err);
	struct stat status;
	if (lstat(path, &status) < 0) {
		if (errno != ENOENT)
			return ep_fail_write(err, path);
	} else if (S_ISBLK(status.st_mode) || S_ISSOCK(status.st_mode)) {
		return ep_fail(err, EP_ERR_USAGE, 0, "choose another output with -o",
			       "%s is a disk or a socket", path);
	}
	return lock(destination, err) < 0 ? -1 : ep_destination_renew(destination, err);
}

int ep_destination_place(struct ep_destination *destination, struct ep_error *err)
{
	const char *path = destination->path;
	if (!destination->temporary || destination->keep_temporary)
		return 0;
	EP_AUTO_FREE char *old = ep_format("%s.old", path);
	bool made_way = rename(path, old) == 0 || errno == ENOENT;
	if (made_way && rename(destination->temporary, path) == 0) {
		free(destination->temporary);
		destination->temporary = NULL;
		return 0;
	}
	int cause = errno;
	destination->keep_temporary = true;
	EP_AUTO_FREE char *remedy = ep_format("this recording is in %s", destination->temporary);
	return ep_fail(err, EP_ERR_SYSTEM, cause, remedy, "cannot rename %s to %s",
		       made_way ? "the recording" : path, made_way ? path : old);
}

static void make_folders_for(const char *path)
{
	EP_AUTO_FREE char *folder = ep_strdup(path);
	for (char *slash = folder; (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		mkdir(folder, 0777);
	}
}

static bool is_at_its_path(const struct ep_destination *destination)
{
	struct stat ours, named;
	return fstat(destination->fd, &ours) == 0 && stat(destination->path, &named) == 0 &&
	       ours.st_dev == named.st_dev && ours.st_ino == named.st_ino;
}

static int copy_from(int fd, const struct ep_destination *destination, struct ep_error *err)
{
	ssize_t copied;
	while ((copied = sendfile(destination->fd, fd, NULL, 64 * EP_MIB)) > 0)
		;
	return copied < 0 ? ep_fail_write(err, destination->path) : 0;
}

int ep_destination_restore(struct ep_destination *destination, struct ep_notes *notes,
			   struct ep_error *err)
{
	if (destination->is_stream || destination->temporary || is_at_its_path(destination))
		return 0;
	EP_AUTO_FREE char *descriptor = ep_format("/proc/self/fd/%d", destination->fd);
	EP_AUTO_CLOSE int original = open(descriptor, O_RDONLY | O_CLOEXEC);
	ep_close(&destination->fd);
	make_folders_for(destination->path);
	if (ep_destination_renew(destination, err) < 0 ||
	    copy_from(original, destination, err) < 0 || ep_destination_place(destination, err) < 0)
		return ep_error_prefix(err, "the recording was removed while it was written");
	ep_note(notes, "%s was removed or moved while it was written, and has been saved again",
		destination->path);
	return 0;
}

int ep_destination_close(struct ep_destination *destination, struct ep_error *err)
{
	int fd = destination->fd;
	destination->fd = -1;
	/* The reader of a pipe sees its end only when every descriptor for it is closed. */
	if (destination->is_stdout && fd != STDOUT_FILENO)
		close(STDOUT_FILENO);
	return fd >= 0 && close(fd) < 0 ? ep_fail_write(err, destination->path) : 0;
}

/* As perf names them, but in UTC, so that the names sort by age all year. */
static char *stamped_name(struct ep_destination *destination)
{
	for (;;) {
		uint64_t now = ep_clock_ns(CLOCK_REALTIME) / (EP_NS_PER_SECOND / STAMPS_PER_SECOND);
		uint64_t stamp = destination->last_stamp = EP_MAX(now, destination->last_stamp + 1);
		struct tm parts;
		char date[32];
		gmtime_r(&(time_t){ (time_t)(stamp / STAMPS_PER_SECOND) }, &parts);
		strftime(date, sizeof(date), "%Y%m%d%H%M%S", &parts);
		char *name = ep_format("%s.%s%02u", destination->path, date,
				       (unsigned)(stamp % STAMPS_PER_SECOND));
		if (access(name, F_OK) < 0)
			return name;
		free(name);
	}
}

int ep_destination_retire(struct ep_destination *destination, uint64_t max_files,
			  struct ep_error *err)
{
	EP_AUTO_FREE char *name = stamped_name(destination);
	const char *from = destination->temporary ? destination->temporary : destination->path;
	if (rename(from, name) < 0)
		return ep_fail(err, EP_ERR_SYSTEM, errno, NULL, "cannot rename %s to %s", from,
			       name);
	free(destination->temporary);
	destination->temporary = NULL;
	destination->keep_temporary = false;

	ep_string_vec *retired = &destination->retired;
	ep_vec_push(retired, ep_strdup(name));
	if (retired->count > EP_MAX(max_files, 1)) {
		if (max_files)
			unlink(retired->items[0]);
		free(retired->items[0]);
		memmove(retired->items, retired->items + 1, --retired->count * sizeof(char *));
	}
	return 0;
}

const char *ep_destination_name(const struct ep_destination *destination)
{
	if (destination->temporary)
		return destination->temporary;
	if (destination->retired.count)
		return *ep_vec_last(&destination->retired);
	return strcmp(destination->path, "-") == 0 ? "standard output" : destination->path;
}

void ep_destination_free(struct ep_destination *destination)
{
	if (!destination->path)
		return;
	if (destination->temporary && !destination->keep_temporary)
		unlink(destination->temporary);
	free(destination->temporary);
	ep_close(&destination->fd);
	ep_close(&destination->lock_fd);
	ep_string_vec_free(&destination->retired);
	*destination = (struct ep_destination){ 0 };
}
