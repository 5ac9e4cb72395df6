#include "lib/symbol/dso/jit_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "lib/base/file.h"
#include "lib/symbol/mapped_file.h"

#define PIECE_SIZE (64 * EP_KIB)
#define SEAM_SIZE 64
#define START_TIME_FIELD 22 /* Of /proc/PID/stat. */
/* File times are coarse, and the wall clock may be adjusted. */
#define CLOCK_SLACK_NS (2 * EP_NS_PER_SECOND)
#define FILE_TIME_STEP_NS (10 * EP_NS_PER_MS) /* The longest tick. */

/* The last number on a line of /proc/PID/status. For NSpid that is the innermost namespace's, and
 * for Uid the one that owns new files. */
static bool last_number(const char *status, const char *label, uint32_t *number)
{
	const char *line = strstr(status, label);
	if (!line)
		return false;
	const char *tab = memrchr(line, '\t', strcspn(line + 1, "\n") + 1);
	if (tab)
		*number = (uint32_t)strtoul(tab, NULL, 10);
	return tab;
}

static uint64_t start_of_process(uint32_t pid)
{
	EP_AUTO_FREE char *line = ep_read_line("/proc/%u/stat", pid);
	const char *at = line ? strrchr(line, ')') : NULL;
	for (int field = 2; at && field < START_TIME_FIELD; field++)
		at = strchr(at + 1, ' ');
	if (!at)
		return 0;
	uint64_t tick_ns = EP_NS_PER_SECOND / (uint64_t)sysconf(_SC_CLK_TCK);
	uint64_t boot_ns = ep_clock_ns(CLOCK_REALTIME) - ep_clock_ns(CLOCK_BOOTTIME);
	return boot_ns + strtoull(at, NULL, 10) * tick_ns;
}

void ep_jit_home_locate(struct ep_jit_home *home, uint32_t pid)
{
	EP_AUTO_FREE char *status = ep_read_line("/proc/%u/status", pid);
	if (!status)
		return;
	last_number(status, "\nNSpid:", &home->pid);
	home->has_owner = last_number(status, "\nUid:", &home->owner);
	home->started_ns = start_of_process(pid);

	EP_AUTO_FREE char *tmp = ep_format("/proc/%u/root/tmp", pid);
	struct stat ours, theirs;
	if (stat(tmp, &theirs) < 0)
		return;
	ep_close(&home->tmp_fd);
	home->has_own_tmp = stat("/tmp", &ours) < 0 || ours.st_dev != theirs.st_dev ||
			    ours.st_ino != theirs.st_ino;
	/* A link there would be followed from our root, and so lead out of the container. */
	if (home->has_own_tmp)
		home->tmp_fd = open(tmp, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

static const char *why_not_opened(int cause)
{
	switch (cause) {
	case ELOOP:
		return "is a symbolic link";
	case EINVAL:
		return "is not a regular file";
	case EACCES:
		return "may not be read";
	case ENOENT:
		return "was not found";
	case EMFILE:
	case ENFILE:
		return "cannot be opened, as there are too many open files";
	default:
		return "cannot be opened";
	}
}

static const char *why_distrusted(int fd, const struct ep_jit_home *home, const struct ep_dsos *set)
{
	struct stat status;
	if (fstat(fd, &status) < 0)
		return why_not_opened(errno);
	if (status.st_nlink > 1)
		return "is a hard link";
	if (!set->options.live)
		return NULL;
	/* If the process ended before it could be read, the file is checked against the recorder's
	 * user and start time. */
	if (status.st_uid != (home->has_owner ? home->owner : geteuid()) && status.st_uid != 0)
		return home->has_owner ? "belongs to another user than the process"
				       : "belongs to another user, and the process ended too soon "
					 "to tell whose it was";
	uint64_t started_ns = home->started_ns ? home->started_ns : set->made_ns;
	if (ep_modified_ns(&status) + CLOCK_SLACK_NS < started_ns)
		return "is left over from an earlier process";
	return NULL;
}

const char *ep_jit_file_open_map(struct ep_jit_file *file, const struct ep_jit_home *home,
				 const struct ep_dsos *set)
{
	const char *symfs = set->search.paths.symfs;
	if ((set->other_host && !symfs) || (home->has_own_tmp && home->tmp_fd < 0))
		return NULL;
	free(file->path);
	file->path = ep_format("%s/tmp/perf-%u.map", symfs ? symfs : "", home->pid);
	int fd = home->has_own_tmp
			 ? ep_open_regular(home->tmp_fd, strrchr(file->path, '/') + 1, O_NOFOLLOW)
			 : ep_open_regular(AT_FDCWD, file->path, O_NOFOLLOW);
	if (fd < 0)
		return errno == ENOENT ? NULL : why_not_opened(errno);
	const char *fault = why_distrusted(fd, home, set);
	if (fault) {
		close(fd);
		return fault;
	}
	ep_close(&file->fd);
	file->fd = fd;
	return NULL;
}

const char *ep_jit_file_open_dump(struct ep_jit_file *file, const struct ep_mmap_record *mapping,
				  const struct ep_dsos *set)
{
	const char *symfs = set->search.paths.symfs;
	EP_CLEANUP(ep_string_vec_free) ep_string_vec paths = { 0 };
	if (set->options.live)
		ep_mapped_file_paths(mapping, &paths);
	else
		ep_vec_push(&paths, ep_format("%s%s", symfs ? symfs : "", mapping->path));
	const char *fault = NULL;
	ep_vec_for(path, &paths) {
		file->fd = ep_open_regular(AT_FDCWD, *path, 0);
		if (file->fd >= 0 &&
		    (symfs ||
		     (mapping->inode ? ep_is_mapped_inode(mapping, file->fd) : !set->other_host)))
			return NULL;
		if (!fault)
			fault = file->fd < 0 ? why_not_opened(errno)
					     : "is not the file that was recorded";
		ep_close(&file->fd);
	}
	return fault;
}

/* False at the end of the file. */
static bool read_piece(struct ep_jit_file *file)
{
	uint8_t piece[PIECE_SIZE];
	ep_buffer *last_read = &file->last_read, *unread = &file->unread;
	ssize_t got =
		ep_pread_full(file->fd, piece, sizeof(piece), file->offset - last_read->count);
	if (got < 0)
		return false;
	size_t size = (size_t)got;
	if (last_read->count &&
	    (size < last_read->count || memcmp(piece, last_read->items, last_read->count) != 0)) {
		file->offset = last_read->count = unread->count = 0;
		file->log.has_header = false;
		return true;
	}
	if (size == last_read->count)
		return false;
	ep_buffer_put(unread, piece + last_read->count, size - last_read->count);
	file->offset += size - last_read->count;
	size_t seam_size = EP_MIN(size, SEAM_SIZE);
	last_read->count = 0;
	ep_buffer_put(last_read, piece + size - seam_size, seam_size);

	size_t used = file->parse(&file->log, (struct ep_bytes){ unread->items, unread->count });
	unread->count -= used;
	if (used)
		memmove(unread->items, unread->items + used, unread->count);
	return size == sizeof(piece);
}

void ep_jit_file_read_on(struct ep_jit_file *file)
{
	while (file->fd >= 0 && !file->log.stopped && read_piece(file))
		continue;
}

/* A line has no time, but it came after the last read, and no later than the file's last change.
 * The last line came just then. That dates its code only if the runtime writes each line at once.
 */
void ep_jit_file_follow_map(struct ep_jit_file *file, clockid_t clock)
{
	struct ep_jit_table *table = &file->log.table;
	size_t known = table->codes.count;
	uint64_t earliest = file->read_at;
	file->read_at = ep_kernel_clock_ns(clock);
	ep_jit_file_read_on(file);
	if (table->codes.count == known)
		return;
	file->is_buffered |= file->unread.count != 0;
	uint64_t now = ep_kernel_clock_ns(clock), changed = 0;
	struct stat status;
	if (fstat(file->fd, &status) == 0 && (uint64_t)status.st_size == file->offset)
		changed = ep_modified_ns(&status) + now - ep_clock_ns(CLOCK_REALTIME);
	if (file->is_buffered) {
		ep_jit_table_date(table, known, 0, UINT64_MAX);
	} else if (changed + FILE_TIME_STEP_NS < earliest || changed > now) {
		ep_jit_table_date(table, known, earliest, now);
	} else {
		uint64_t latest = EP_MIN(changed + FILE_TIME_STEP_NS, now);
		ep_jit_table_date(table, known, earliest, latest);
		ep_jit_table_date(table, table->codes.count - 1, changed, latest);
	}
}

void ep_jit_file_free(struct ep_jit_file *file)
{
	ep_close(&file->fd);
	ep_jit_log_free(&file->log);
	ep_buffer_free(&file->unread);
	ep_buffer_free(&file->last_read);
	free(file->path);
}
