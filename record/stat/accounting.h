/* Counts without perf events, from the totals that the kernel keeps for every task: wait4()'s for
 * a command that has ended, and /proc's for what still runs. */
#pragma once
#include <sys/resource.h>

#include "lib/event/evlist.h"
#include "record/process/target.h"

struct ep_usage {
	uint64_t cpu_ns, minor_faults, major_faults, switches;
};

/* Of the target's tasks, with the children that they have waited for. Raises each total, and never
 * lowers one, as a thread that ends takes its switches with it. */
void ep_usage_read(const struct ep_target *target, bool whole_processes, struct ep_usage *usage);
struct ep_usage ep_usage_from(const struct rusage *ended);
/* False if the kernel keeps no total for the event. */
bool ep_usage_count(const struct ep_usage *usage, const struct ep_evsel *evsel, uint64_t *count);
