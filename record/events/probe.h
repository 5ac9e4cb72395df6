/* Events on the entry of a function, in a program (uprobe) or in the kernel (kprobe). */
#pragma once
#include "record/events/pmu.h"

struct ep_function_probe {
	char *path;	 /* NULL in the kernel. */
	char *function;	 /* As typed. */
	uint64_t offset; /* In the file. */
	int tracefs_fd;	 /* While it is a tracepoint; else -1. */
	int lock_fd;	 /* Shows that it is in use; or -1. */
	char name[40];	 /* Of the tracepoint. */
};

/* Finds the function, and makes the attr that of the probe PMU. The probe must outlive the event.
 * NULL on failure. */
struct ep_function_probe *ep_function_probe_new(const ep_pmu_vec *pmus, const char *path,
						const char *function, struct perf_event_attr *attr,
						struct ep_error *err);
/* An event of a probe PMU cannot be inherited: each fork() would read the name again, from the
 * program's own memory, and fail. So this makes the attr that of a tracepoint, which it defines
 * through a private mount of tracefs. */
int ep_function_probe_make_inheritable(struct ep_function_probe *probe,
				       struct perf_event_attr *attr, struct ep_error *err);
/* Removes the tracepoints that killed recorders have left, if tracefs is mounted and may be
 * written. Defining one does so in any case. */
void ep_function_probes_tidy(void);
/* Close its events first. */
void ep_function_probe_free(struct ep_function_probe *probe);
