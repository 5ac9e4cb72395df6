#include "lib/profile/time_of_day.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "lib/base/clock.h"

#define SECONDS_PER_DAY 86400
#define LAST_YEAR 2261 /* Later instants do not fit 63 bits. */

static bool take(const char **text, char wanted)
{
	bool is_there = toupper((unsigned char)**text) == wanted;
	*text += is_there;
	return is_there;
}

/* -1 unless there are that many digits, and they are at most `highest`. */
static int take_number(const char **text, int fewest, int most, int highest)
{
	int number = 0, digits = 0;
	for (; digits < most && isdigit((unsigned char)**text); digits++)
		number = 10 * number + *(*text)++ - '0';
	return digits >= fewest && number <= highest ? number : -1;
}

bool ep_starts_with_date(const char *text)
{
	return take_number(&text, 4, 4, 9999) >= 0 && take(&text, '-') &&
	       take_number(&text, 2, 2, 99) >= 0 && take(&text, '-');
}

static bool take_date(const char **text, struct ep_time_of_day *time)
{
	int year = take_number(text, 4, 4, LAST_YEAR);
	int month = take(text, '-') ? take_number(text, 2, 2, 12) : -1;
	int day = take(text, '-') ? take_number(text, 2, 2, 31) : -1;
	struct tm date = { .tm_year = year - 1900, .tm_mon = month - 1, .tm_mday = day };
	time->day = timegm(&date) / SECONDS_PER_DAY;
	time->has_date = true;
	time->length_ns = EP_NS_PER_DAY;
	return year >= 1970 && month > 0 && date.tm_mday == day; /* timegm() makes 30 Feb March. */
}

static bool take_time(const char **text, struct ep_time_of_day *time)
{
	int hour = take_number(text, 1, 2, 24);
	int minute = take(text, ':') ? take_number(text, 2, 2, 59) : -1;
	bool has_seconds = take(text, ':');
	int second = has_seconds ? take_number(text, 2, 2, 59) : 0;
	if (hour < 0 || minute < 0 || second < 0)
		return false;
	time->ns = (uint64_t)((hour * 60 + minute) * 60 + second) * EP_NS_PER_SECOND;
	time->length_ns = (has_seconds ? 1 : 60) * EP_NS_PER_SECOND;
	if (has_seconds && take(text, '.'))
		for (; time->length_ns > 1 && isdigit((unsigned char)**text); ++*text)
			time->ns += (uint64_t)(**text - '0') * (time->length_ns /= 10);
	return time->ns <= EP_NS_PER_DAY;
}

static bool parse_zone(const char *text, struct ep_time_of_day *time)
{
	time->has_zone = true;
	bool is_named = strncasecmp(text, "UTC", 3) == 0 || strncasecmp(text, "GMT", 3) == 0;
	text += is_named ? 3 : 0;
	if (is_named ? !*text : strcasecmp(text, "Z") == 0)
		return true;
	int sign = take(&text, '+') ? 1 : take(&text, '-') ? -1 : 0;
	int hours = take_number(&text, is_named ? 1 : 2, 2, 14);
	int minutes = take(&text, ':') || *text ? take_number(&text, 2, 2, 59) : 0;
	time->zone_s = sign * (hours * 60 + minutes) * 60;
	return sign && hours >= 0 && minutes % 15 == 0 && !*text;
}

bool ep_is_zone(const char *word)
{
	return parse_zone(word, &(struct ep_time_of_day){ 0 });
}

bool ep_time_of_day_parse(const char *text, struct ep_time_of_day *time)
{
	*time = (struct ep_time_of_day){ 0 };
	if (ep_starts_with_date(text) && !take_date(&text, time))
		return false;
	if ((!time->has_date || take(&text, 'T')) && !take_time(&text, time))
		return false;
	return !*text || parse_zone(text, time);
}

static struct tm local_time(int64_t seconds)
{
	struct tm local = { .tm_zone = "UTC" };
	tzset();
	localtime_r(&(time_t){ (time_t)seconds }, &local);
	return local;
}

int64_t ep_zone_offset_s(uint64_t instant)
{
	return local_time((int64_t)(instant / EP_NS_PER_SECOND)).tm_gmtoff;
}

static uint64_t next_on_day(const struct ep_time_of_day *time, int64_t day, uint64_t earliest)
{
	int64_t shown = day * SECONDS_PER_DAY + (int64_t)(time->ns / EP_NS_PER_SECOND);
	int64_t offsets[] = { time->zone_s, time->zone_s };
	if (!time->has_zone) { /* The two differ near a change of the clocks. */
		int64_t before = local_time(shown - SECONDS_PER_DAY).tm_gmtoff;
		int64_t after = local_time(shown + SECONDS_PER_DAY).tm_gmtoff;
		offsets[1] = local_time(shown - after).tm_gmtoff == after ? after : before;
		offsets[0] = local_time(shown - before).tm_gmtoff == before ? before : offsets[1];
	}
	for (size_t i = 0; i < EP_ARRAY_LEN(offsets); i++) {
		uint64_t seconds = (uint64_t)EP_MAX(shown - offsets[i], 0);
		uint64_t instant = seconds * EP_NS_PER_SECOND + time->ns % EP_NS_PER_SECOND;
		if (seconds < INT64_MAX / EP_NS_PER_SECOND && instant >= earliest)
			return instant;
	}
	return EP_NEVER;
}

uint64_t ep_time_of_day_next(const struct ep_time_of_day *time, uint64_t earliest)
{
	if (time->has_date)
		return next_on_day(time, time->day, earliest);
	int64_t today = (int64_t)(earliest / EP_NS_PER_DAY);
	uint64_t next = EP_NEVER;
	for (int64_t day = today - 2; day <= today + 2 && next == EP_NEVER; day++)
		next = next_on_day(time, day, earliest);
	return next;
}

/* The date and the time, with at least `decimals`. */
static size_t put_time(struct ep_shown *shown, char separator, const struct tm *local, uint64_t ns,
		       int decimals)
{
	char date[24] = "", fraction[16];
	strftime(date, sizeof(date), "%F %T", local);
	date[strlen("2026-01-02")] = separator;
	int length = snprintf(fraction, sizeof(fraction), ".%09" PRIu64, ns);
	while (length > 1 + decimals && fraction[length - 1] == '0')
		length--;
	return (size_t)snprintf(shown->text, sizeof(shown->text), "%s%.*s", date,
				length > 1 ? length : 0, fraction);
}

static struct ep_shown show_offset(const struct tm *local)
{
	struct ep_shown shown;
	int minutes = (int)(labs(local->tm_gmtoff) / 60);
	snprintf(shown.text, sizeof(shown.text), "%c%02d:%02d", local->tm_gmtoff < 0 ? '-' : '+',
		 minutes / 60, minutes % 60);
	return shown;
}

struct ep_shown ep_show_instant(uint64_t instant)
{
	struct ep_shown shown;
	struct tm local = local_time((int64_t)(instant / EP_NS_PER_SECOND));
	size_t used = put_time(&shown, 'T', &local, instant % EP_NS_PER_SECOND, 3);
	snprintf(shown.text + used, sizeof(shown.text) - used, "%.6s", show_offset(&local).text);
	return shown;
}

struct ep_shown ep_show_local_time(uint64_t instant)
{
	struct ep_shown shown;
	struct tm local = local_time((int64_t)(instant / EP_NS_PER_SECOND));
	size_t used = put_time(&shown, ' ', &local, instant % EP_NS_PER_SECOND, 0);
	if (local.tm_gmtoff)
		snprintf(shown.text + used, sizeof(shown.text) - used, " %.8s (UTC%.6s)",
			 local.tm_zone, show_offset(&local).text);
	else
		snprintf(shown.text + used, sizeof(shown.text) - used, " UTC");
	return shown;
}
