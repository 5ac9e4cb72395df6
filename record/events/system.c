#include "record/events/system.h"

#include <limits.h>
#include <mntent.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/base/file.h"

static int real_open(void *context, const struct perf_event_attr *attr, pid_t pid, int cpu,
		     int group_fd, unsigned long flags)
{
	/* The kernel answers E2BIG by writing its own size into the attr. */
	EP_AUTO_FREE void *copy = ep_memdup(attr, attr->size);
	return (int)syscall(SYS_perf_event_open, copy, pid, cpu, group_fd, flags);
}

static int real_ioctl(void *context, int fd, unsigned long request, const void *argument)
{
	return ioctl(fd, request, argument);
}

const struct ep_system ep_this_system = { .root = "", .open = real_open, .ioctl = real_ioctl };

long ep_system_setting(const struct ep_system *system, const char *name, long fallback)
{
	return ep_read_number(fallback, "%s/proc/sys/kernel/perf_event_%s", system->root, name);
}

char *ep_system_find_mount(const struct ep_system *system, const char *type, const char *option)
{
	EP_AUTO_FREE char *table_path = ep_format("%s/proc/mounts", system->root);
	FILE *table = setmntent(table_path, "re");
	if (!table)
		return NULL;
	char *path = NULL, line[2 * PATH_MAX];
	for (struct mntent mount; !path && getmntent_r(table, &mount, line, sizeof(line));)
		if (strcmp(mount.mnt_type, type) == 0 && (!option || hasmntopt(&mount, option)))
			path = ep_format("%s%s", system->root, mount.mnt_dir);
	endmntent(table);
	return path;
}

char *ep_cgroup_mount(const struct ep_system *system)
{
	/* A controller that a version 1 hierarchy has taken is missing from version 2. */
	char *mount = ep_system_find_mount(system, "cgroup", "perf_event");
	return mount ? mount : ep_system_find_mount(system, "cgroup2", NULL);
}
