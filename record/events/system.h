/* The kernel as events see it: two system calls, and the files under /sys and /proc. Tests put
 * another machine or an older kernel in its place. */
#pragma once
#include <sys/types.h>

#include "lib/base/vec.h"
#include "lib/event/abi.h"

/* Where an event is opened. */
struct ep_place {
	pid_t tid; /* -1 for any; 0 for the caller. */
	int cpu;   /* -1 for any. */
};

struct ep_system {
	const char *root; /* Put before every path. */
	/* Both return -1 with errno set, as the system calls do. */
	int (*open)(void *context, const struct perf_event_attr *attr, pid_t pid, int cpu,
		    int group_fd, unsigned long flags);
	int (*ioctl)(void *context, int fd, unsigned long request, const void *argument);
	void *context;
};

extern const struct ep_system ep_this_system;

/* kernel.perf_event_NAME, or fallback. */
long ep_system_setting(const struct ep_system *system, const char *name, long fallback);
/* The first mount of a type, with the option if that is not NULL, as a path that includes the root.
 * NULL if there is none. The caller frees it. */
char *ep_system_find_mount(const struct ep_system *system, const char *type, const char *option);
/* The same for the hierarchy that has the perf_event controller. */
char *ep_cgroup_mount(const struct ep_system *system);
