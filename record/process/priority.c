#include "record/process/priority.h"

#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

/* From Linux 6.12, a waking thread with a shorter slice preempts. Anyone may ask for this one. */
#define SHORTEST_SLICE_NS 100000

/* The kernel's struct sched_attr, which older C libraries lack and newer ones define. */
struct scheduling {
	uint32_t size, policy;
	uint64_t flags;
	int32_t nice;
	uint32_t priority;
	uint64_t slice_ns, deadline_ns, period_ns;
};

/* A slice of 0 is the default. A policy that the user chose stays as it is. */
static void set_slice(int nice_value, uint64_t slice_ns)
{
	struct scheduling wanted = { .size = sizeof(wanted),
				     .policy = SCHED_OTHER,
				     .nice = nice_value,
				     .slice_ns = slice_ns };
	if (sched_getscheduler(0) == SCHED_OTHER)
		syscall(SYS_sched_setattr, 0, &wanted, 0);
}

int ep_priority_raise(int steps, bool urgent)
{
	int before = getpriority(PRIO_PROCESS, 0);
	if (urgent)
		set_slice(before, SHORTEST_SLICE_NS);
	setpriority(PRIO_PROCESS, 0, before - steps);
	return before;
}

void ep_priority_restore(int nice_value)
{
	setpriority(PRIO_PROCESS, 0, nice_value);
	set_slice(nice_value, 0);
}
