/* What every writer of another format is given. */
#pragma once
#include <stdio.h>

#include "format/reader.h"
#include "lib/profile/profile.h"

#define EP_CALLCHAIN_CHOICES "auto|yes|no"

/* Whether perf.data gets them. */
enum ep_callchains {
	EP_CALLCHAINS_AUTO,
	EP_CALLCHAINS_YES,
	EP_CALLCHAINS_NO,
};

/* All borrowed. The caller commits the output. */
struct ep_export {
	/* A format that sums samples gets a profile. One that lists them gets the other two. */
	const struct ep_profile *profile;
	struct ep_reader *reader;
	struct ep_catalog *catalog;
	FILE *out; /* Failed writes need no check: the commit finds them. */
	const char *out_name;
	const bool *events; /* By index: whether the event was asked for. NULL for all. */
	enum ep_weighing weighing;
	bool chose_objects; /* With --dso. */
	enum ep_callchains callchains;
	int level; /* Of compression; 0 for the format's default. */
	struct ep_notes *notes;
};

static inline bool ep_export_wants(const struct ep_export *job, size_t event)
{
	return !job->events || job->events[event];
}

/* The name to put outside a stack whose outer callers are missing, or NULL. */
static inline const char *ep_export_stack_marker(const struct ep_catalog *catalog, uint32_t node)
{
	return node == EP_DAMAGED_NODE ? NULL
				       : ep_stack_state_marker(catalog->nodes.items[node].state);
}
