/* The ways to print a profile. */
#pragma once
#include "lib/base/terminal.h"
#include "report/histogram.h"

struct ep_view_options {
	bool show_samples;
	double percent_limit; /* Rows with a smaller self share are left out. */
	struct ep_terminal terminal;
	struct ep_notes *notes;
};

void ep_view_text(const struct ep_profile *profile, const struct ep_view_options *options,
		  FILE *out);
void ep_view_json(const struct ep_profile *profile, const struct ep_view_options *options,
		  FILE *out);
/* Of the first event that has samples. The profile's sample keys lead each line. */
void ep_view_folded(const struct ep_profile *profile, const struct ep_view_options *options,
		    FILE *out);

/* Whether the event is worth a heading: one that only carries mappings is not. */
static inline bool ep_event_is_shown(const struct ep_profile_event *event)
{
	return event->weight.samples || !(event->evsel->flags & EP_EVSEL_TRACKING);
}
