/* The names of the events that the kernel defines for every machine. They are perf's. */
#pragma once
#include "lib/base/vec.h"
#include "lib/event/abi.h"

/* Above this, a hardware or cache event's config holds the type of one core PMU, or 0. */
#define EP_PMU_TYPE_SHIFT 32

struct ep_generic_event {
	const char *name;
	const char *alias; /* Or NULL. */
	uint32_t type;
	uint64_t config;
};

/* The hardware events, then the software events, then a zeroed row. */
extern const struct ep_generic_event ep_generic_events[];

/* Sets attr's type and config from a hardware, software or cache name in any letter case. */
bool ep_generic_event_find(const char *name, struct perf_event_attr *attr);
/* Appends the usual name of every cache event. */
void ep_cache_event_names(ep_string_vec *names);

/* For an event that was stored without a name: "cycles:u", "r1a8", "mem:0x1000/4:w". */
EP_ALLOCATES char *ep_event_name_from_attr(const struct perf_event_attr *attr);
