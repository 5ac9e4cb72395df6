/* Opens one descriptor. The first time, it finds the most of the attr that the kernel will take. */
#pragma once
#include "record/events/events_private.h"

struct ep_open_request {
	const struct ep_events *events;
	struct ep_selector *selector;
	struct ep_place place;
	int group_fd;
};

/* Tries one attr, as it is. Returns the descriptor, or -1 with errno set. */
int ep_open_attr(const struct ep_open_request *request, const struct perf_event_attr *attr);

/* Returns the descriptor, having changed the evsel and noted what the user should hear of. Or
 * returns -1 with *err filled and errno set, and the evsel as it was. */
int ep_open_with_fallbacks(const struct ep_open_request *request, struct ep_error *err);
