/* The parts of an attr that can be given up when the kernel objects. fallback.c tries them. */
#pragma once
#include "record/events/selector.h"

enum ep_objection {
	EP_INVALID = 1 << 0,   /* EINVAL, E2BIG */
	EP_UNABLE = 1 << 1,    /* EOPNOTSUPP */
	EP_FORBIDDEN = 1 << 2, /* EACCES, EPERM */
	EP_ABSENT = 1 << 3,    /* ENOENT, ENODEV, ENXIO */
};

struct ep_concession {
	/* Changes the attr, or leaves it alone where the concession does not apply. */
	void (*make)(struct perf_event_attr *attr, const struct ep_selector *selector,
		     const struct ep_events *events);
	unsigned answers; /* A set of objections. */
	/* Renames the event and tells the user, if they would notice the difference. May be NULL.
	 */
	void (*announce)(const struct perf_event_attr *wanted, struct ep_selector *selector,
			 const struct ep_events *events);
	/* Set for what the user asked for, which is given up only to learn what the obstacle is. */
	const char *request, *remedy;
};

/* In the order to try them. Ends with a zeroed row. */
extern const struct ep_concession ep_concessions[];
