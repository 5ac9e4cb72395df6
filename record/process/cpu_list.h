/* Sets of CPUs, written as sysfs and -C write them: "0,2-5". */
#pragma once
#include "lib/base/error.h"

#define EP_MAX_CPUS 65536

typedef EP_VEC(int) ep_cpu_vec; /* Rising, without repeats. */

/* Fills an empty vector. An empty text is the empty set. */
int ep_cpu_list_parse(ep_cpu_vec *cpus, const char *text, struct ep_error *err);
bool ep_cpu_list_has(const ep_cpu_vec *cpus, int cpu);
/* The CPUs that this process or its children could move to, as a new text; or NULL. */
char *ep_cpu_list_reachable(void);
