/* Turns recordings into a profile. Each becomes a profile of its own, which is merged into the
 * sum, so only one is open at a time. */
#pragma once
#include "format/inputs.h"
#include "lib/profile/profile.h"

/* Zero is the default. */
struct ep_profile_options {
	struct ep_sort sort;
	enum ep_weighing weighing;
	bool sort_is_implied; /* By the view, which does without a key that was not recorded. */
	bool lines;	      /* A view needs lines and inlined calls, even if no sort key does. */
	bool all_fields;      /* Decode even those that no sort key needs. */
	bool span;	      /* Find the profile's first and last time. */
	bool time_of_day;     /* A view shows it, so the recordings must tell it. */
	bool as_recorded;     /* Keep the kinds of core of a hybrid CPU apart. */
	bool leave_counts; /* Leave a lone file that `stat` made open and unread, for the caller. */
	/* For the sort key `time`. 0 takes the shortest round one that gives few enough buckets. */
	uint64_t time_quantum_ns;
	uint64_t most_buckets;
	bool waits, processes, heap; /* Fill in those parts of the profile. */
	bool heap_changes; /* With `heap`, for one recording: add an event that has changes. */
	/* Optional. Sees each file's profile before it is merged, and may change it. */
	void (*each_file)(void *context, struct ep_profile *file);
	void *context;
};

/* Borrows the inputs' paths. Free the profile even if this fails. */
int ep_profile_load(struct ep_profile *profile, struct ep_inputs *inputs,
		    const struct ep_profile_options *options, struct ep_error *err);
