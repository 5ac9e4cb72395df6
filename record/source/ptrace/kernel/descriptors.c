#include "record/source/ptrace/kernel/descriptors.h"

#include <stdio.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>

#include "lib/base/file.h"

#define MAX_TABLE_SIZE (64 * EP_MIB)
#define MEMORY_DEVICES 1 /* The major number of /dev/zero and /dev/urandom. */
#define KERNEL_LOG 11	 /* /dev/kmsg is one too, but gives a line at a time. */

/* Whether a table of /proc/net has the socket, as a stream. */
static bool is_listed(pid_t tid, const char *table, ino_t socket)
{
	EP_AUTO_FREE char *path = ep_format("/proc/%d/net/%s", tid, table);
	EP_AUTO_FREE char *text = ep_read_file(path, MAX_TABLE_SIZE, NULL);
	unsigned long inode;
	for (char *rest = text, *row; (row = strsep(&rest, "\n"));)
		if ((strcmp(table, "unix") == 0
			     ? sscanf(row, "%*s %*s %*s %*s 0001 %*s %lu", &inode)
			     : sscanf(row, "%*s %*s %*s %*s %*s %*s %*s %*s %*s %lu", &inode)) ==
			    1 &&
		    inode == socket)
			return true;
	return false;
}

static bool is_stream(pid_t tid, const char *path, ino_t socket)
{
	char name[32] = "";
	getxattr(path, "system.sockprotoname", name, sizeof(name) - 1);
	if (*name && strcmp(name, "UNIX") != 0)
		return strstr(name, "TCP") || strcmp(name, "UNIX-STREAM") == 0;
	/* Before Linux 5.15 the name does not tell, and gVisor gives none. */
	return is_listed(tid, "unix", socket) ||
	       (!*name && (is_listed(tid, "tcp", socket) || is_listed(tid, "tcp6", socket)));
}

enum ep_fd_kind ep_descriptor_kind(pid_t tid, int fd)
{
	EP_AUTO_FREE char *path = ep_format("/proc/%d/fd/%d", tid, fd);
	struct stat file;
	if (stat(path, &file) < 0)
		return EP_FD_OTHER;
	if (S_ISFIFO(file.st_mode))
		return EP_FD_PIPE;
	if (S_ISCHR(file.st_mode) && major(file.st_rdev) == MEMORY_DEVICES &&
	    minor(file.st_rdev) != KERNEL_LOG)
		return EP_FD_ENDLESS;
	return S_ISSOCK(file.st_mode) && is_stream(tid, path, file.st_ino) ? EP_FD_STREAM_SOCKET
									   : EP_FD_OTHER;
}
