#include "record/events/probe.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/mount.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/symbol/search/function_offset.h"
#include "record/events/suggest.h"
#include "record/events/tracefs.h"

#define GROUP "evprof"
#define MAX_KALLSYMS_SIZE (256 * EP_MIB)

static const char *kind_of(const struct ep_function_probe *probe)
{
	return probe->path ? "uprobe" : "kprobe";
}

static void suggest(void *nearest, const char *name)
{
	ep_suggest(nearest, name);
}

static int find_in_file(struct ep_function_probe *probe, struct ep_error *err)
{
	struct ep_suggestion nearest = ep_suggestion_start(
		probe->function, "it may be inlined or stripped; 'nm' lists those that are there");
	int found = ep_function_offset(probe->path, probe->function, suggest, &nearest,
				       &probe->offset, err);
	return found ? found
		     : ep_fail(err, EP_ERR_USAGE, 0, nearest.remedy, "%s has no function '%s'",
			       probe->path, probe->function);
}

/* The kernel would say only that the event does not exist. */
static int find_in_kernel(const struct ep_function_probe *probe, struct ep_error *err)
{
	EP_AUTO_FREE char *text = ep_read_file("/proc/kallsyms", MAX_KALLSYMS_SIZE, NULL);
	struct ep_suggestion nearest =
		ep_suggestion_start(probe->function, "it may be inlined; see /proc/kallsyms");
	for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
		char *name = strcasestr(line, " t ");
		if (!name)
			continue;
		name += strlen(" t ");
		*strchrnul(name, '\t') = '\0';
		if (strcmp(name, probe->function) == 0)
			return 0;
		ep_suggest(&nearest, name);
	}
	return text ? ep_fail(err, EP_ERR_USAGE, 0, nearest.remedy,
			      "the kernel has no function '%s'", probe->function)
		    : 0;
}

static int describe(struct ep_function_probe *probe, const ep_pmu_vec *pmus,
		    struct perf_event_attr *attr, struct ep_error *err)
{
	ep_vec_for(pmu, pmus) {
		if (strcmp(pmu->name, kind_of(probe)) != 0)
			continue;
		if ((probe->path ? find_in_file(probe, err) : find_in_kernel(probe, err)) < 0)
			return -1;
		attr->type = pmu->type;
		attr->config1 = (uintptr_t)(probe->path ?: probe->function);
		attr->config2 = probe->offset;
		return 0;
	}
	return ep_fail(err, EP_ERR_UNSUPPORTED, 0,
		       probe->path ? "it needs Linux 4.17, with CONFIG_UPROBE_EVENTS"
				   : "it needs Linux 4.17, with CONFIG_KPROBE_EVENTS",
		       "this kernel has no %s PMU", kind_of(probe));
}

struct ep_function_probe *ep_function_probe_new(const ep_pmu_vec *pmus, const char *path,
						const char *function, struct perf_event_attr *attr,
						struct ep_error *err)
{
	struct ep_function_probe *probe = ep_new(struct ep_function_probe);
	*probe = (struct ep_function_probe){ path ? ep_strdup(path) : NULL, ep_strdup(function),
					     .tracefs_fd = -1, .lock_fd = -1 };
	if (describe(probe, pmus, attr, err) == 0)
		return probe;
	ep_function_probe_free(probe);
	return NULL;
}

/* It is attached nowhere, and goes with its descriptor. */
static int mount_tracefs(void)
{
	EP_AUTO_CLOSE int context = (int)syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC);
	if (context < 0 || syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) < 0)
		return -1;
	return (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, 0);
}

static int open_list(int tracefs_fd, const char *kind, int flags)
{
	EP_AUTO_FREE char *list = ep_format("%s_events", kind);
	return openat(tracefs_fd, list, flags | O_CLOEXEC);
}

static int tell_tracefs(int tracefs_fd, const char *kind, const char *command)
{
	EP_AUTO_CLOSE int fd = open_list(tracefs_fd, kind, O_WRONLY | O_APPEND);
	return fd < 0 || write(fd, command, strlen(command)) < 0 ? -1 : 0;
}

/* A recorder locks the byte of the list whose offset ends its probe's name. Unlike a process ID,
 * that tells across containers whether the recorder still runs. */
static struct flock lock_for(uint64_t stamp, short type)
{
	return (struct flock){ .l_type = type, .l_start = (off_t)stamp, .l_len = 1 };
}

static void remove_abandoned(int tracefs_fd, const char *kind)
{
	EP_AUTO_CLOSE int fd = open_list(tracefs_fd, kind, O_RDONLY);
	EP_AUTO_FREE char *list = ep_read_line("/proc/self/fd/%d", fd);
	for (char *rest = list, *line; (line = strsep(&rest, "\n"));) {
		char *name = strsep(&line, " "), *stamp = strrchr(name, '_');
		if (!stamp || !ep_starts_with(name, "p:" GROUP "/p"))
			continue;
		struct flock lock = lock_for(strtoull(stamp + 1, NULL, 16), F_WRLCK);
		name[0] = '-';
		if (fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type == F_UNLCK)
			tell_tracefs(tracefs_fd, kind, name);
	}
}

static void remove_all_abandoned(int tracefs_fd)
{
	if (faccessat(tracefs_fd, "events/" GROUP, F_OK, 0) < 0)
		return;
	remove_abandoned(tracefs_fd, "uprobe");
	remove_abandoned(tracefs_fd, "kprobe");
}

void ep_function_probes_tidy(void)
{
	EP_AUTO_CLOSE int tracefs_fd = open(EP_USUAL_TRACEFS, O_PATH | O_CLOEXEC);
	remove_all_abandoned(tracefs_fd);
}

static int define_tracepoint(struct ep_function_probe *probe)
{
	remove_all_abandoned(probe->tracefs_fd);
	uint64_t stamp = ep_now_ns();
	struct flock lock = lock_for(stamp, F_RDLCK);
	probe->lock_fd = open_list(probe->tracefs_fd, kind_of(probe), O_RDONLY);
	if (probe->lock_fd < 0 || fcntl(probe->lock_fd, F_OFD_SETLK, &lock) < 0)
		return -1;
	snprintf(probe->name, sizeof(probe->name), GROUP "/p%d_%" PRIx64, getpid(), stamp);
	/* By descriptor, as a definition cannot hold a path with spaces. */
	EP_AUTO_CLOSE int file = probe->path ? open(probe->path, O_PATH | O_CLOEXEC) : -1;
	EP_AUTO_FREE char *command = probe->path
					     ? ep_format("p:%s /proc/self/fd/%d:0x%" PRIx64,
							 probe->name, file, probe->offset)
					     : ep_format("p:%s %s", probe->name, probe->function);
	return tell_tracefs(probe->tracefs_fd, kind_of(probe), command);
}

int ep_function_probe_make_inheritable(struct ep_function_probe *probe,
				       struct perf_event_attr *attr, struct ep_error *err)
{
	if (probe->tracefs_fd < 0) {
		probe->tracefs_fd = mount_tracefs();
		if (probe->tracefs_fd < 0 && errno == EPERM)
			return ep_fail(err, EP_ERR_PERMISSION, 0, "run as root",
				       "a probe on '%s' needs privilege", probe->function);
		if (probe->tracefs_fd < 0 || define_tracepoint(probe) < 0)
			return ep_fail(err, EP_ERR_UNSUPPORTED, errno,
				       "if the function can be probed, try --no-inherit or -a",
				       "cannot make a probe on '%s' that follows new threads",
				       probe->function);
	}
	attr->type = PERF_TYPE_TRACEPOINT;
	attr->config = (uint64_t)ep_read_number(0, "/proc/self/fd/%d/events/%s/id",
						probe->tracefs_fd, probe->name);
	attr->config1 = attr->config2 = 0;
	return 0;
}

void ep_function_probe_free(struct ep_function_probe *probe)
{
	EP_AUTO_FREE char *removal = ep_format("-:%s", probe->name);
	if (*probe->name)
		tell_tracefs(probe->tracefs_fd, kind_of(probe), removal);
	ep_close(&probe->lock_fd);
	ep_close(&probe->tracefs_fd);
	free(probe->path);
	free(probe->function);
	free(probe);
}
