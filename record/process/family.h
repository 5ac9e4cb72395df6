/* Finds running processes by their names and their ancestors. */
#pragma once
#include "record/process/procfs.h"

typedef EP_VEC(pid_t) ep_pid_vec;

/* Appends those whose command, or whose program's file, has this name. Never this process, nor
 * evprof's others. */
void ep_find_processes(const char *name, ep_pid_vec *pids);
/* Appends the descendants of all that the list has, each after its parent. */
void ep_add_descendants(ep_pid_vec *pids);
/* What those that still run have used. */
uint64_t ep_cpu_time_of(const pid_t *pids, size_t count);
