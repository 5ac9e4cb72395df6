#include "record/events/diagnose.h"

#include <errno.h>
#include <inttypes.h>
#include <linux/capability.h>
#include <linux/hw_breakpoint.h>
#include <sys/resource.h>
#include <unistd.h>

#include "lib/base/file.h"
#include "record/events/pmu.h"
#include "record/process/procfs.h"

struct attempt {
	const struct ep_system *system;
	const struct perf_event_attr *attr;
	struct ep_place place;
	struct ep_access access;
	int os_errno;
};

static uint64_t status_number(const struct ep_system *system, const char *process, const char *key,
			      int base, uint64_t fallback)
{
	EP_AUTO_FREE char *status = ep_read_line("%s/proc/%s/status", system->root, process);
	const char *value = ep_status_value(status, key);
	return value ? strtoull(value, NULL, base) : fallback;
}

static bool is_in_user_namespace(const struct ep_system *system)
{
	EP_AUTO_FREE char *map = ep_read_line("%s/proc/self/uid_map", system->root);
	return map && !strstr(map, " 4294967295");
}

/* The kernel checks the flags first, so any other error comes from a sandbox. */
static int errno_of_any_call(const struct ep_system *system)
{
	const struct perf_event_attr attr = { .size = sizeof(attr) };
	EP_AUTO_CLOSE int fd = system->open(system->context, &attr, 0, -1, -1, ~0UL);
	return fd < 0 && errno != EINVAL ? errno : 0;
}

struct ep_access ep_access_read(const struct ep_system *system)
{
	uint64_t capabilities =
		is_in_user_namespace(system) ? 0 : status_number(system, "self", "CapEff", 16, 0);
	return (struct ep_access){
		.paranoid = (int)ep_system_setting(system, "paranoid", 2),
		.has_sys_admin = capabilities >> CAP_SYS_ADMIN & 1,
		.has_perfmon = (capabilities >> CAP_SYS_ADMIN | capabilities >> CAP_PERFMON) & 1,
		.has_ipc_lock = capabilities >> CAP_IPC_LOCK & 1,
		.has_seccomp_filter = status_number(system, "self", "Seccomp", 10, 0) != 0,
		.blocked_with = errno_of_any_call(system),
	};
}

static int explain_blocked_call(const struct attempt *a, struct ep_error *err)
{
	if (a->access.has_seccomp_filter)
		return ep_fail(err, EP_ERR_PERMISSION, 0,
			       "allow that call in the container's seccomp profile, as Docker does "
			       "with --cap-add PERFMON",
			       "a seccomp filter blocks perf_event_open");
	return ep_fail(err, EP_ERR_UNSUPPORTED, a->os_errno,
		       "use a kernel with CONFIG_PERF_EVENTS, outside any sandbox or emulator",
		       "this system has no perf_event_open");
}

static int fail_paranoid(const struct attempt *a, const char *what, int needed,
			 struct ep_error *err)
{
	EP_AUTO_FREE char *remedy = ep_format(
		"run 'sudo sysctl kernel.perf_event_paranoid=%d', or run as root", needed);
	return ep_fail(err, EP_ERR_PERMISSION, 0, remedy,
		       "kernel.perf_event_paranoid is %d, which forbids %s without privilege",
		       a->access.paranoid, what);
}

/* Whether even the least privileged event is refused. Only some kernels do that at level 3. */
static bool refuses_everything(const struct ep_system *system)
{
	const struct perf_event_attr attr = { .size = sizeof(attr),
					      .type = PERF_TYPE_SOFTWARE,
					      .config = PERF_COUNT_SW_DUMMY,
					      .exclude_kernel = 1 };
	EP_AUTO_CLOSE int fd = system->open(system->context, &attr, 0, -1, -1, 0);
	return fd < 0;
}

/* The task's real user, if that is not ours; else -1. */
static long foreign_owner(const struct attempt *a)
{
	EP_AUTO_FREE char *task = ep_format("%d", a->place.tid);
	uint64_t ours = status_number(a->system, "self", "Uid", 10, getuid());
	uint64_t owner = status_number(a->system, task, "Uid", 10, ours);
	return owner == ours ? -1 : (long)owner;
}

static int explain_permission(const struct attempt *a, struct ep_error *err)
{
	const struct perf_event_attr *attr = a->attr;
	int paranoid = a->access.paranoid;
	bool cpu_wide = a->place.tid == -1, privileged = a->access.has_perfmon;
	bool everything = refuses_everything(a->system);
	if (paranoid > 2 && !a->access.has_sys_admin && everything)
		return fail_paranoid(a, "all profiling", cpu_wide ? 0 : 1 + attr->exclude_kernel,
				     err);
	if (!privileged && !everything) {
		if (paranoid > 0 && cpu_wide)
			return fail_paranoid(a, "observing whole CPUs", 0, err);
		if (a->place.tid > 0 && foreign_owner(a) >= 0)
			return ep_fail(err, EP_ERR_PERMISSION, 0, "run as that user, or as root",
				       "process %d is not yours: it belongs to user %ld",
				       a->place.tid, foreign_owner(a));
		if (paranoid > 1 && !attr->exclude_kernel)
			return fail_paranoid(a, "observing the kernel", 1, err);
		if (paranoid > -1 && attr->type == PERF_TYPE_TRACEPOINT && a->os_errno == EPERM)
			return fail_paranoid(a, "reading this tracepoint's data", -1, err);
		if (attr->type == PERF_TYPE_BREAKPOINT || attr->type >= PERF_TYPE_MAX)
			return ep_fail(err, EP_ERR_PERMISSION, a->os_errno, "run as root",
				       "this event needs privilege");
		if (a->place.tid > 0)
			return ep_fail(err, EP_ERR_PERMISSION, 0, "run as root",
				       "process %d may not be observed: it is setuid, holds "
				       "capabilities or has made itself undumpable",
				       a->place.tid);
	}
	return ep_fail(err, EP_ERR_PERMISSION, a->os_errno,
		       "look for a denial by SELinux, AppArmor or lockdown in the kernel's log",
		       "a security policy forbids it");
}

static int explain_missing_event(const struct attempt *a, struct ep_error *err)
{
	uint32_t type = a->attr->type;
	EP_CLEANUP(ep_pmus_free) ep_pmu_vec pmus = { 0 };
	ep_pmus_read(&pmus, a->system);
	if (type != PERF_TYPE_HARDWARE && type != PERF_TYPE_HW_CACHE && type != PERF_TYPE_RAW)
		return ep_fail(err, EP_ERR_UNSUPPORTED, 0, "see 'evprof list'",
			       "this kernel does not have the event");
	if (ep_pmus_count_cores(&pmus))
		return ep_fail(err, EP_ERR_UNSUPPORTED, 0, "see 'evprof list'",
			       "this CPU does not count the event");
	return ep_fail(err, EP_ERR_UNSUPPORTED, 0,
		       "use a software event such as cpu-clock, or give the virtual machine a PMU",
		       "this machine has no PMU (hardware counters)");
}

static int explain_breakpoint(const struct attempt *a, struct ep_error *err)
{
	const struct perf_event_attr *attr = a->attr;
	if (a->os_errno == ENOSPC)
		return ep_fail(
			err, EP_ERR_LIMIT, 0,
			"watch fewer addresses (most CPUs have 4 slots), or end the debugger "
			"that holds some",
			"no hardware breakpoint is free");
	bool watches_data = attr->bp_type != HW_BREAKPOINT_X;
	if (watches_data && attr->bp_len && attr->bp_addr % attr->bp_len)
		return ep_fail(err, EP_ERR_UNSUPPORTED, 0,
			       "give a length that divides it: ADDRESS/1",
			       "the address is not a multiple of the length %" PRIu64,
			       (uint64_t)attr->bp_len);
	return ep_fail(err, EP_ERR_UNSUPPORTED, 0,
		       attr->bp_type == HW_BREAKPOINT_R ? "x86 cannot watch reads alone: use :rw"
		       : watches_data			? "the length may be 1, 2, 4 or 8"
							: "give no length with :x",
		       "the CPU cannot set this breakpoint");
}

static int explain_descriptor_limit(const struct attempt *a, struct ep_error *err)
{
	struct rlimit limit = { 0 };
	getrlimit(RLIMIT_NOFILE, &limit);
	return ep_fail(
		err, EP_ERR_LIMIT, 0,
		"raise 'ulimit -Hn', or use fewer events, or --per-thread, or -a",
		"each event needs a descriptor for each thread and CPU, and the limit is %ju",
		(uintmax_t)limit.rlim_cur);
}

static int explain(const struct attempt *a, struct ep_error *err)
{
	int code = a->os_errno;
	if (a->access.blocked_with)
		return explain_blocked_call(a, err);
	if (a->attr->type == PERF_TYPE_BREAKPOINT &&
	    (code == ENOSPC || code == EINVAL || code == EOPNOTSUPP))
		return explain_breakpoint(a, err);
	switch (code) {
	case EACCES:
	case EPERM:
		return explain_permission(a, err);
	case ENOENT:
	case ENXIO:
		return explain_missing_event(a, err);
	case ENODEV:
		return ep_fail(err, EP_ERR_UNSUPPORTED, 0, "see 'evprof list' and 'lscpu'",
			       "the CPU is offline, or lacks what the event needs");
	case ESRCH:
		return ep_fail(err, EP_ERR_NOT_FOUND, 0, "choose one that is running",
			       "process %d has ended", a->place.tid);
	case EMFILE:
		return explain_descriptor_limit(a, err);
	case EBUSY:
		return ep_fail(err, EP_ERR_LIMIT, 0, "end the other profiler",
			       "another program holds the PMU for itself");
	case EOVERFLOW:
		return ep_fail(err, EP_ERR_LIMIT, 0, "ask for fewer, or raise that setting",
			       "%u frames are more than kernel.perf_event_max_stack (%ld)",
			       a->attr->sample_max_stack,
			       ep_system_setting(a->system, "max_stack", 127));
	case EINVAL:
	case EOPNOTSUPP:
	case E2BIG:
		return ep_fail(err, EP_ERR_UNSUPPORTED, code,
			       "check its terms; -v shows each attr that was tried",
			       "the kernel or the PMU does not take it");
	default:
		return ep_fail(err, EP_ERR_SYSTEM, code, "-v shows each attr that was tried",
			       "perf_event_open failed");
	}
}

int ep_check_perf_events(const struct ep_system *system, struct ep_error *err)
{
	if (!refuses_everything(system))
		return 0;
	const struct perf_event_attr with_kernel = { .type = PERF_TYPE_SOFTWARE };
	struct attempt attempt = { system, &with_kernel, { 0, -1 }, .os_errno = errno };
	attempt.access = ep_access_read(system);
	/* A lack of descriptors or memory is left for the real open to report. */
	if (attempt.os_errno == EMFILE || attempt.os_errno == ENFILE || attempt.os_errno == ENOMEM)
		return 0;
	return explain(&attempt, err);
}

int ep_diagnose_open(const struct ep_system *system, const char *event_name,
		     const struct perf_event_attr *attr, struct ep_place place, int os_errno,
		     struct ep_error *err)
{
	explain(&(struct attempt){ system, attr, place, ep_access_read(system), os_errno }, err);
	return ep_error_prefix(err, "cannot open '%s'", event_name);
}
