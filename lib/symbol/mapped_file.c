#include "lib/symbol/mapped_file.h"

#include <inttypes.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "lib/base/clock.h"

static void add_paths_through(uint32_t task, const struct ep_mmap_record *mapping,
			      ep_string_vec *paths)
{
	ep_vec_push(paths, ep_format("/proc/%u/root%s", task, mapping->path));
	/* These two reach a deleted file. The first needs privilege. */
	ep_vec_push(paths, ep_format("/proc/%u/map_files/%" PRIx64 "-%" PRIx64, task,
				     mapping->start, mapping->start + mapping->length));
	ep_vec_push(paths, ep_format("/proc/%u/exe", task));
}

void ep_mapped_file_paths(const struct ep_mmap_record *mapping, ep_string_vec *paths)
{
	ep_vec_push(paths, ep_strdup(mapping->path));
	add_paths_through(mapping->pid, mapping, paths);
	if (mapping->tid != mapping->pid) /* The main thread may have ended. */
		add_paths_through(mapping->tid, mapping, paths);
}

/* These give stat() another device than the one in the kernel's records. */
static bool reports_other_device(int fd)
{
	struct statfs system;
	return fstatfs(fd, &system) == 0 && (system.f_type == OVERLAYFS_SUPER_MAGIC ||
					     (uint32_t)system.f_type == BTRFS_SUPER_MAGIC);
}

bool ep_is_mapped_inode(const struct ep_mmap_record *mapping, int fd)
{
	struct stat status;
	if (fstat(fd, &status) < 0 || status.st_ino != mapping->inode)
		return false;
	if (status.st_dev != makedev(mapping->major, mapping->minor) && !reports_other_device(fd))
		return false;
	/* A rebuilt file often gets the number of the one just deleted, but a new generation. */
	long generation = 0;
	return !mapping->inode_generation || ioctl(fd, FS_IOC_GETVERSION, &generation) < 0 ||
	       (uint32_t)generation == (uint32_t)mapping->inode_generation;
}

static uint64_t nanoseconds(struct timespec time)
{
	return (uint64_t)time.tv_sec * EP_NS_PER_SECOND + (uint64_t)time.tv_nsec;
}

bool ep_written_since_mapping(const struct ep_mmap_record *mapping, const struct stat *status)
{
	if (!mapping->monotonic_ns)
		return false;
	uint64_t mapped = mapping->monotonic_ns + ep_clock_ns(CLOCK_REALTIME) -
			  ep_kernel_clock_ns(CLOCK_MONOTONIC);
	struct timespec tick = { 0 }; /* File times lag by up to this much. */
	clock_getres(CLOCK_REALTIME_COARSE, &tick);
	if (nanoseconds(status->st_ctim) + nanoseconds(tick) <= mapped)
		return false;
	/* A rename or a chmod changes that time too. While the process lives, those are far more
	 * likely than a rewrite, so only a clearly later modification time counts. */
	EP_AUTO_FREE char *program = ep_format("/proc/%u/exe", mapping->pid);
	return access(program, F_OK) < 0 ||
	       EP_MIN(nanoseconds(status->st_mtim), nanoseconds(status->st_ctim)) > mapped;
}
