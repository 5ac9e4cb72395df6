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

#define LOCK_ATTEMPTS 3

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
	       !S_ISCHR(ours.st_mode) && ep_is_same_file(&ours, &standard);
}

static int open_output(struct ep_destination *destination, char *const *command,
		       struct ep_error *err)
{
	struct ep_output out;
	struct ep_output_options options = { destination->path, .command = command,
					     .kind = EP_OUTPUT_GROWING, .is_private = true };
	int status = ep_output_open(&out, &options, err);
	destination->fd = out.fd;
	destination->temporary = out.temporary;
	return status;
}

static char *backup_of(const char *path)
{
	return ep_format("%s.old", path);
}

/* By its first bytes alone, since a recorder may have been killed at any point. Replacing a
 * link loses nothing. */
static bool may_be_recording(const char *path)
{
	char start[4];
	EP_AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW);
	ssize_t size = read(fd, start, sizeof(start));
	return size <= 0 || !memcmp(start, "\211EVP", (size_t)size) ||
	       !memcmp(start, "PERF", (size_t)size);
}

/* The backup is an output too, and one that the user never named. */
static int check_backup(const char *path, char *const *command, struct ep_error *err)
{
	EP_AUTO_FREE char *old = backup_of(path);
	struct stat status;
	if (lstat(path, &status) < 0 || stat(old, &status) < 0 || !S_ISREG(status.st_mode))
		return 0;
	bool is_given = command && ep_command_is_given(command, &status);
	if (!is_given && may_be_recording(old))
		return 0;
	return ep_fail(err, EP_ERR_USAGE, 0, "rename that file, or give -o another name",
		       "the backup of %s would replace %s, which %s", path, old,
		       is_given ? "the command is given" : "is not a recording");
}

int ep_destination_renew(struct ep_destination *destination, struct ep_error *err)
{
	return open_output(destination, NULL, err);
}

int ep_destination_open(struct ep_destination *destination, const char *path, char *const *command,
			struct ep_error *err)
{
	*destination = (struct ep_destination){
		.path = path, .fd = -1, .lock_fd = -1, .rotation.path = path
	};
	if (open_output(destination, command, err) < 0)
		return -1;
	destination->is_stream = !destination->temporary;
	if (!destination->is_stream)
		return lock(destination, err) < 0 ? -1 : check_backup(path, command, err);
	destination->is_stdout = destination->fd == STDOUT_FILENO || shares_stdout(destination->fd);
	if (isatty(destination->fd))
		return ep_fail(err, EP_ERR_USAGE, 0, "pipe it to a program, or name a file with -o",
			       "a recording is not text, and will not be written to a terminal");
	return 0;
}

int ep_destination_place(struct ep_destination *destination, struct ep_error *err)
{
	const char *path = destination->path;
	if (!destination->temporary || destination->keep_temporary)
		return 0;
	EP_AUTO_FREE char *old = backup_of(path);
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

int ep_destination_place_first(struct ep_destination *destination, bool rotates, uint64_t max_files,
			       struct ep_error *err)
{
	destination->rotation.max_files = max_files;
	int resumed = rotates ? ep_rotation_resume(&destination->rotation, err) : 0;
	return ep_destination_place(destination, err) < 0 ? -1 : resumed;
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
	       ep_is_same_file(&ours, &named);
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

int ep_destination_retire(struct ep_destination *destination, struct ep_error *err)
{
	if (ep_rotation_add(&destination->rotation, destination->temporary ?: destination->path,
			    err) < 0)
		return -1;
	free(destination->temporary);
	destination->temporary = NULL;
	destination->keep_temporary = false;
	return 0;
}

const char *ep_destination_name(const struct ep_destination *destination)
{
	if (destination->temporary)
		return destination->temporary;
	if (destination->rotation.newest)
		return destination->rotation.newest;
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
	ep_rotation_free(&destination->rotation);
	*destination = (struct ep_destination){ 0 };
}
