/* The spans of time that --time selects. */
#pragma once
#include "lib/base/error.h"

struct ep_moment {
	enum ep_moment_kind {
		EP_MOMENT_OPEN,
		EP_MOMENT_ABSOLUTE, /* By the samples' clock. */
		EP_MOMENT_RELATIVE, /* From the first sample. */
		EP_MOMENT_PERCENT,
	} kind;
	uint64_t ns;
	double percent;
};

struct ep_time_range {
	struct ep_moment from, to;
};

typedef EP_VEC(struct ep_time_range) ep_time_ranges;

/* Appends "12.5,13", "+1s,+1500ms", "10%-20%" or "10%/2", of which several may be given. */
int ep_time_ranges_parse(ep_time_ranges *ranges, const char *text, struct ep_error *err);
/* Whether they mean nothing without the times of the first and the last sample. */
bool ep_time_ranges_need_span(const ep_time_ranges *ranges);

/* Both ends are included. */
struct ep_interval {
	uint64_t first, last;
};

struct ep_interval ep_time_range_within(const struct ep_time_range *range, struct ep_interval span);
