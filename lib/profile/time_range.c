#include "lib/profile/time_range.h"

#include "lib/base/clock.h"
#include "lib/base/number.h"
#include "lib/base/text.h"

#define FORMS "write START,END in seconds as 'evprof script' shows them, +1s,+2s or 10%-20%"
#define DIGITS "0123456789"

/* Digit by digit: a double cannot hold the nanoseconds of a long uptime. */
static bool parse_seconds(const char *text, uint64_t *ns)
{
	size_t whole = strspn(text, DIGITS);
	const char *fraction = text + whole + (text[whole] == '.');
	size_t places = strspn(fraction, DIGITS);
	if (!whole || whole > 10 || places > 9 || fraction[places])
		return false;
	*ns = strtoull(text, NULL, 10);
	for (size_t i = 0; i < 9; i++)
		*ns = *ns * 10 + (i < places ? (uint64_t)(fraction[i] - '0') : 0);
	return true;
}

static bool parse_moment(const char *text, struct ep_moment *moment)
{
	struct ep_error ignored;
	if (!*text)
		return true;
	if (ep_ends_with(text, "%")) {
		moment->kind = EP_MOMENT_PERCENT;
		return ep_parse_percent(text, &moment->percent, &ignored) == 0 &&
		       moment->percent <= 100;
	}
	moment->kind = EP_MOMENT_ABSOLUTE;
	if (parse_seconds(text, &moment->ns))
		return true;
	moment->kind = EP_MOMENT_RELATIVE;
	return ep_parse_duration(text + (*text == '+'), EP_NS_PER_SECOND, &moment->ns, &ignored) ==
	       0;
}

static bool parse_slice(const char *size, const char *number, struct ep_time_range *range)
{
	struct ep_error ignored;
	uint64_t nth;
	if (!parse_moment(size, &range->to) || range->to.kind != EP_MOMENT_PERCENT ||
	    ep_parse_u64(number, &nth, &ignored) < 0 || !nth)
		return false;
	range->from = range->to;
	range->from.percent *= (double)(nth - 1);
	range->to.percent *= (double)nth;
	return range->from.percent < 100;
}

static int parse_range(ep_time_ranges *ranges, const char *text, struct ep_error *err)
{
	struct ep_time_range range = { 0 };
	const char *mark = strpbrk(text, ",-/");
	EP_AUTO_FREE char *start = ep_strndup(text, strcspn(text, ",-/"));
	if (!mark ||
	    !(*mark == '/' ? parse_slice(start, mark + 1, &range)
			   : parse_moment(start, &range.from) && parse_moment(mark + 1, &range.to)))
		return ep_fail(err, EP_ERR_USAGE, 0, FORMS, "'%s' is not a range of time", text);
	if (range.from.kind == range.to.kind &&
	    (range.from.ns > range.to.ns || range.from.percent > range.to.percent))
		return ep_fail(err, EP_ERR_USAGE, 0, FORMS, "'%s' ends before it starts", text);
	ep_vec_push(ranges, range);
	return 0;
}

int ep_time_ranges_parse(ep_time_ranges *ranges, const char *text, struct ep_error *err)
{
	/* As in perf, commas separate ranges in percent, and spaces all others. */
	bool by_commas = strstr(text, "%-") || strstr(text, "%/");
	EP_CLEANUP(ep_string_vec_free) ep_string_vec words = { 0 };
	ep_text_split(&words, text, by_commas ? ',' : ' ');
	EP_AUTO_BUFFER ep_buffer range = { 0 };
	for (size_t i = 0; i < words.count; i++) {
		ep_buffer_text(&range, words.items[i]);
		const char *so_far = ep_buffer_string(&range);
		bool goes_on = !strpbrk(so_far, ",-/") || ep_ends_with(so_far, ",") ||
			       ep_ends_with(so_far, "-");
		if (goes_on && i + 1 < words.count)
			continue;
		if (parse_range(ranges, so_far, err) < 0)
			return -1;
		range.count = 0;
	}
	return words.count ? 0 : ep_fail(err, EP_ERR_USAGE, 0, FORMS, "the range is empty");
}

bool ep_time_ranges_need_span(const ep_time_ranges *ranges)
{
	ep_vec_for(range, ranges)
		if (range->from.kind > EP_MOMENT_ABSOLUTE || range->to.kind > EP_MOMENT_ABSOLUTE)
			return true;
	return false;
}

static uint64_t time_of(const struct ep_moment *moment, struct ep_interval span, uint64_t if_open)
{
	switch (moment->kind) {
	case EP_MOMENT_ABSOLUTE:
		return moment->ns;
	case EP_MOMENT_RELATIVE:
		return ep_add_saturating(span.first, moment->ns);
	case EP_MOMENT_PERCENT:
		if (moment->percent >= 100)
			return UINT64_MAX;
		return span.first +
		       (uint64_t)((long double)(span.last - span.first) * moment->percent / 100);
	default:
		return if_open;
	}
}

struct ep_interval ep_time_range_within(const struct ep_time_range *range, struct ep_interval span)
{
	uint64_t last = time_of(&range->to, span, UINT64_MAX);
	/* Slices that follow one another share no sample. */
	bool stops_before = range->to.kind > EP_MOMENT_ABSOLUTE && last && last != UINT64_MAX;
	return (struct ep_interval){ time_of(&range->from, span, 0), last - stops_before };
}
