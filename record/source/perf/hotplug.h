/* Notices a CPU that has come online, and puts the events of whole CPUs on it. */
#pragma once
#include "record/source/perf/capture.h"

/* Zero does nothing. */
struct ep_hotplug {
	struct ep_capture *capture; /* Borrowed. NULL if no event is open on a whole CPU. */
	const struct ep_system *system;
	bool takes_new_cpus;
	int first_cpu;
	ep_u64_vec lives; /* By CPU: a number that changes when it comes online. 0 if it has no
			     events. */
	uint64_t next_check_ns;
};

void ep_hotplug_init(struct ep_hotplug *hotplug, struct ep_capture *capture,
		     const struct ep_target *target, const struct ep_system *system);
/* Returns whether it has opened a CPU, whose records since it came online are then missing. */
bool ep_hotplug_check(struct ep_hotplug *hotplug, uint64_t now_ns);
void ep_hotplug_free(struct ep_hotplug *hotplug);
