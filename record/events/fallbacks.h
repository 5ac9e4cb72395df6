/* The parts of an attr that can be given up when an open fails. retry.c tries them. */
#pragma once
#include "record/events/events_private.h"

enum ep_open_error {
	EP_OPEN_INVALID = 1 << 0,     /* EINVAL, E2BIG */
	EP_OPEN_UNSUPPORTED = 1 << 1, /* EOPNOTSUPP */
	EP_OPEN_DENIED = 1 << 2,      /* EACCES, EPERM */
	EP_OPEN_NO_EVENT = 1 << 3,    /* ENOENT, ENODEV, ENXIO */
};

struct ep_fallback {
	/* Changes the attr, or leaves it alone where the fallback does not apply. */
	void (*apply)(struct perf_event_attr *attr, const struct ep_selector *selector,
		      const struct ep_events *events);
	unsigned errors; /* The open errors that it may cure. */
	/* Renames the event and tells the user, if they would notice the difference. May be NULL.
	 */
	void (*notify)(const struct perf_event_attr *wanted, struct ep_selector *selector,
		       const struct ep_events *events);
	/* Set for what the user asked for, which is dropped only to find the cause of the error. */
	const char *request, *remedy;
};

/* In the order to try them. Ends with a zeroed row. */
extern const struct ep_fallback ep_fallbacks[];
