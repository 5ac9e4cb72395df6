/* Times of day and dates, as people type and read them. Without a zone they are local, by TZ. An
 * instant is nanoseconds since the Unix epoch. */
#pragma once
#include "lib/base/number.h"

#define EP_NS_PER_DAY (86400 * UINT64_C(1000000000))
#define EP_NEVER UINT64_MAX

struct ep_time_of_day {
	bool has_date, has_zone;
	int64_t day;	    /* Since the epoch. */
	uint64_t ns;	    /* Into that day. */
	uint64_t length_ns; /* Of the last part that was typed: a minute for 14:03. */
	int32_t zone_s;	    /* East of UTC. */
};

/* 14:03, 14:03:20.5, 2026-01-02 or 2026-01-02T14:03, and then perhaps Z, UTC or +01:00. */
bool ep_time_of_day_parse(const char *text, struct ep_time_of_day *time);
/* Whether a text starts with a date, and whether a word is only a zone. */
bool ep_starts_with_date(const char *text);
bool ep_is_zone(const char *word);

/* The first instant from `earliest` on at which a clock shows that time, or EP_NEVER. A time
 * without a date comes each day, and any comes twice if clocks are set back over it. */
uint64_t ep_time_of_day_next(const struct ep_time_of_day *time, uint64_t earliest);

/* How far the local zone is east of UTC at that instant. */
int64_t ep_zone_offset_s(uint64_t instant);
/* "2026-01-02T14:03:20.500+01:00", with as many decimals as it takes but at least 3. */
struct ep_shown ep_show_instant(uint64_t instant);
/* "2026-01-02 14:03:20 CET (UTC+01:00)" */
struct ep_shown ep_show_local_time(uint64_t instant);
