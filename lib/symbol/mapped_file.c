#include "lib/symbol/mapped_file.h"

#include <inttypes.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>

void ep_mapped_file_paths(const struct ep_mmap_record *mapping, ep_string_vec *paths)
{
	ep_vec_push(paths, ep_strdup(mapping->path));
	ep_vec_push(paths, ep_format("/proc/%u/root%s", mapping->pid, mapping->path));
	/* These two reach a deleted file. The first needs privilege. */
	ep_vec_push(paths, ep_format("/proc/%u/map_files/%" PRIx64 "-%" PRIx64, mapping->pid,
				     mapping->start, mapping->start + mapping->length));
	ep_vec_push(paths, ep_format("/proc/%u/exe", mapping->pid));
}

/* These give stat() another device than the one in the kernel's records. */
static bool disguises_device(int fd)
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
	if (status.st_dev != makedev(mapping->major, mapping->minor) && !disguises_device(fd))
		return false;
	/* A rebuilt file often gets the number of the one just deleted, but a new generation. */
	long generation = 0;
	return !mapping->inode_generation || ioctl(fd, FS_IOC_GETVERSION, &generation) < 0 ||
	       (uint32_t)generation == (uint32_t)mapping->inode_generation;
}
