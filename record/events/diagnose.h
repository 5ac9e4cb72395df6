/* Says why the kernel refused an event, and what to do about it. */
#pragma once
#include "lib/base/error.h"
#include "record/events/system.h"

/* What stands between this process and the kernel's events. */
struct ep_access {
	int paranoid;	    /* kernel.perf_event_paranoid; 2 if it cannot be read. */
	bool has_sys_admin; /* Capabilities count only outside a user namespace. */
	bool has_perfmon;   /* CAP_PERFMON or CAP_SYS_ADMIN. */
	bool has_ipc_lock;
	bool has_seccomp_filter;
	int blocked_with; /* The errno that any call gets before the kernel looks at it, or 0. */
};

struct ep_access ep_access_read(const struct ep_system *system);

/* Fails if this process is refused every perf event. */
int ep_check_perf_events(const struct ep_system *system, struct ep_error *err);
/* Fills *err for an open that failed with os_errno, and returns -1. */
int ep_diagnose_open(const struct ep_system *system, const char *event_name,
		     const struct perf_event_attr *attr, struct ep_place place, int os_errno,
		     struct ep_error *err);
