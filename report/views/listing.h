/* A profile's rows as the tables list them: chosen, in order, and perhaps nested or side by side.
 */
#pragma once
#include "lib/profile/histogram.h"

#define EP_MAX_SIDE_BY_SIDE 16

struct ep_listing_options {
	bool by_total;	      /* Order and limit by total, and not by self. */
	bool without_callers; /* Leave out lines that have no samples of their own. */
	bool hierarchy;	      /* One level per sort key. */
	bool group;	      /* A group's events share a listing; without groups, all do. */
	double percent_limit; /* Lines with a smaller share of every event are left out. */
};

struct ep_row_weights {
	struct ep_weight self, total;
};

struct ep_line {
	const struct ep_histogram *histogram;
	const struct ep_row *row;	    /* One that has its values. */
	uint32_t first_key, end_key;	    /* The keys that it shows; in a hierarchy, one. */
	const struct ep_row_weights *costs; /* By the listing's event. */
};

struct ep_listing {
	ep_u32_vec events;
	EP_VEC(struct ep_line) lines; /* Each is followed by those that it holds. */
	size_t left_out;
	EP_VEC(struct ep_row_weights) costs;
};

/* Must not move once it is built. */
struct ep_listings {
	const struct ep_profile *profile;
	struct ep_tree tree;
	struct ep_histogram levels[EP_MAX_SORT_KEYS];
	size_t level_count;
	EP_VEC(struct ep_listing) listings; /* Without `group`, one for each event. */
};

/* Borrows the profile. */
void ep_listings_build(struct ep_listings *all, const struct ep_profile *profile,
		       const struct ep_listing_options *options);
void ep_listings_free(struct ep_listings *all); /* Accepts a zeroed one. */

static inline uint64_t ep_line_value(const struct ep_line *line, size_t key)
{
	return ep_row_value(line->histogram, line->row, key);
}

/* Whether the event is worth a heading: one that only carries mappings is not. */
static inline bool ep_event_is_shown(const struct ep_profile_event *event)
{
	return event->weight.samples ||
	       !(event->evsel->flags & EP_EVSEL_TRACKING || event->filtered_out);
}
