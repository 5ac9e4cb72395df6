/* Events on the entry of a function, in a program (uprobe) or in the kernel (kprobe). */
#pragma once
#include "record/events/pmu.h"

struct ep_function_probe {
	char *path;	 /* NULL in the kernel. */
	char *function;	 /* As typed. */
	uint64_t offset; /* In the file. */
	int tracefs_fd;	 /* While it is a tracepoint; else -1. */
	char name[40];	 /* Of that tracepoint. */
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
/* Close its events first. */
void ep_function_probe_free(struct ep_function_probe *probe);
