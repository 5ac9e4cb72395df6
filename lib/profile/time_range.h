/* The spans of time that --time selects. */
#pragma once
#include "lib/profile/recording.h"
#include "lib/profile/time_of_day.h"

struct ep_moment {
	enum ep_moment_kind {
		EP_MOMENT_OPEN,
		EP_MOMENT_ABSOLUTE, /* By the samples' clock. */
		EP_MOMENT_RELATIVE, /* From the recording's start. */
		EP_MOMENT_PERCENT,  /* Of the time from the first sample to the last, as in perf. */
		EP_MOMENT_OF_DAY,
	} kind;
	uint64_t ns;
	double percent;
	struct ep_time_of_day of_day;
};

struct ep_time_range {
	struct ep_moment from, to;
	char text[96]; /* As it was typed, without spaces. */
};

typedef EP_VEC(struct ep_time_range) ep_time_ranges;

/* Appends "12.5,13", "+1s,+1500ms", "14:03,14:05", "10%-20%" or "10%/2", of which several may be
 * given. */
int ep_time_ranges_parse(ep_time_ranges *ranges, const char *text, struct ep_error *err);
/* Whether they mean nothing without the recording's start and end. */
bool ep_time_ranges_need_span(const ep_time_ranges *ranges);
bool ep_time_ranges_have_time_of_day(const ep_time_ranges *ranges);
/* Sets the recording's windows. Fails if it is not tied to the time of day that they need. */
int ep_time_ranges_apply(const ep_time_ranges *ranges, struct ep_recording *recording,
			 const char *name, struct ep_error *err);
/* Fills *err for a recording that is not tied to the time of day, and returns -1. */
int ep_fail_time_of_day(const char *name, struct ep_error *err);
