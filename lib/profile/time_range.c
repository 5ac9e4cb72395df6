#include "lib/profile/time_range.h"

#include <stdio.h>

#include "lib/base/clock.h"
#include "lib/base/number.h"
#include "lib/base/text.h"

#define FORMS                                                                                      \
	"write it like +1s,+2s, 14:03,14:05, 2026-01-02T14:03Z,14:05 or 10%-20%, or as START,END " \
	"in the seconds that 'evprof script' shows"
#define MOST_DAYS 1000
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

static bool has_time_of_day(const char *text)
{
	const char *comma = strchr(text, ',');
	return strchr(text, ':') || ep_starts_with_date(text) ||
	       (comma && ep_starts_with_date(comma + 1));
}

static bool parse_moment(const char *text, struct ep_moment *moment)
{
	struct ep_error ignored;
	if (!*text)
		return true;
	if (has_time_of_day(text)) {
		moment->kind = EP_MOMENT_OF_DAY;
		return ep_time_of_day_parse(text, &moment->of_day);
	}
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

static bool parse_ends(const char *text, const char *mark, struct ep_time_range *range)
{
	if (!mark)
		return false;
	EP_AUTO_FREE char *start = ep_strndup(text, (size_t)(mark - text));
	if (*mark == '/' && !has_time_of_day(text))
		return parse_slice(start, mark + 1, range);
	return parse_moment(start, &range->from) && parse_moment(mark + 1, &range->to);
}

/* A dash may also be part of a date or of a zone. */
static bool parse_times_of_day(const char *text, struct ep_time_range *range)
{
	const char *mark = strpbrk(text, ",/"), *dash = strrchr(text, '-');
	struct ep_time_of_day *from = &range->from.of_day, *to = &range->to.of_day;
	if (!mark && (!dash || ep_starts_with_date(text)) && parse_moment(text, &range->from)) {
		range->to = range->from; /* 14:03 alone is that whole minute. */
		to->ns += from->length_ns;
		return true;
	}
	if (!parse_ends(text, mark ?: dash, range))
		return false;
	if (from->has_zone != to->has_zone) { /* One zone holds for both ends. */
		from->zone_s = to->zone_s = from->has_zone ? from->zone_s : to->zone_s;
		from->has_zone = to->has_zone = true;
	}
	return true;
}

static bool is_reversed(const struct ep_moment *from, const struct ep_moment *to)
{
	if (from->of_day.has_date && to->of_day.has_date)
		return ep_time_of_day_next(&to->of_day, ep_time_of_day_next(&from->of_day, 0)) ==
		       EP_NEVER;
	return from->kind == to->kind && (from->ns > to->ns || from->percent > to->percent);
}

static int parse_range(ep_time_ranges *ranges, const char *text, struct ep_error *err)
{
	struct ep_time_range range = { 0 };
	if (!(has_time_of_day(text) ? parse_times_of_day(text, &range)
				    : parse_ends(text, strpbrk(text, ",-/"), &range)))
		return ep_fail(err, EP_ERR_USAGE, 0, FORMS, "'%s' is not a range of time", text);
	if (is_reversed(&range.from, &range.to))
		return ep_fail(err, EP_ERR_USAGE, 0, FORMS, "'%s' ends before it starts", text);
	snprintf(range.text, sizeof(range.text), "%s", text);
	ep_vec_push(ranges, range);
	return 0;
}

/* Returns what joins the word to the range so far, or NULL if it starts another range. */
static const char *joint(const char *so_far, const char *word)
{
	const size_t length = strlen(so_far), date_length = strlen("2026-01-02");
	if (ep_ends_with(so_far, ",") || ep_ends_with(so_far, "-"))
		return "";
	if (!has_time_of_day(so_far))
		return strpbrk(so_far, ",-/") ? NULL : "";
	EP_AUTO_FREE char *first = ep_strndup(word, strcspn(word, ",/"));
	if (!*first || *first == '-' || ep_ends_with(so_far, "/") || ep_is_zone(first))
		return "";
	bool ends_in_date =
		length >= date_length && ep_starts_with_date(so_far + length - date_length);
	return ends_in_date && !ep_starts_with_date(word) ? "T" : NULL;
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
		const char *between = i + 1 < words.count
					      ? joint(ep_buffer_string(&range), words.items[i + 1])
					      : NULL;
		if (between) {
			ep_buffer_text(&range, between);
			continue;
		}
		if (parse_range(ranges, ep_buffer_string(&range), err) < 0)
			return -1;
		range.count = 0;
	}
	return words.count ? 0 : ep_fail(err, EP_ERR_USAGE, 0, FORMS, "the range is empty");
}

static bool has_kind_from(const struct ep_time_range *range, enum ep_moment_kind kind)
{
	return range->from.kind >= kind || range->to.kind >= kind;
}

bool ep_time_ranges_need_span(const ep_time_ranges *ranges)
{
	ep_vec_for(range, ranges)
		if (has_kind_from(range, EP_MOMENT_RELATIVE))
			return true;
	return false;
}

bool ep_time_ranges_have_time_of_day(const ep_time_ranges *ranges)
{
	ep_vec_for(range, ranges)
		if (has_kind_from(range, EP_MOMENT_OF_DAY))
			return true;
	return false;
}

int ep_fail_time_of_day(const char *name, struct ep_error *err)
{
	return ep_fail(err, EP_ERR_UNSUPPORTED, 0,
		       "use times since its start, such as +1s,+2s; 'perf record' needs -k "
		       "monotonic to record the time of day",
		       "%s does not tie its samples to the time of day", name);
}

/* Runs that share a clock: all of a recording, or in a merged one those from one file. Where
 * the time of day stepped, each part between two steps is a stretch. */
struct stretch {
	struct ep_recording *recording;
	const struct ep_header *header;
	struct ep_window part;	  /* By the samples' clock. */
	uint64_t first, last;	  /* Instants. */
	uint64_t started_wall_ns; /* The header's, as it holds in this part. */
};

static uint64_t clock_at(const struct stretch *stretch, uint64_t instant)
{
	uint64_t sum = ep_add_saturating(instant, stretch->header->started_clock_ns);
	return sum == UINT64_MAX ? sum : sum - EP_MIN(sum, stretch->started_wall_ns);
}

/* The first time that it comes during the stretch, or else the nearest. */
static uint64_t nearest(const struct ep_time_of_day *time, const struct stretch *stretch)
{
	uint64_t after = ep_time_of_day_next(time, stretch->first);
	uint64_t before = ep_time_of_day_next(
		time, time->has_date ? 0 : stretch->first - EP_MIN(stretch->first, EP_NS_PER_DAY));
	return after <= stretch->last || (after != EP_NEVER &&
					  after - stretch->last < stretch->first - before)
		       ? after
		       : before;
}

static uint64_t time_of(const struct ep_moment *moment, const struct stretch *stretch,
			uint64_t if_open)
{
	const struct ep_recording *recording = stretch->recording;
	/* The first interval began before its sample's time. */
	uint64_t first = ep_evlist_any(&recording->evlist, ep_evsel_has_intervals)
				 ? recording->start_time
				 : recording->first_time;
	switch (moment->kind) {
	case EP_MOMENT_ABSOLUTE:
		return moment->ns;
	case EP_MOMENT_RELATIVE:
		return ep_add_saturating(recording->start_time, moment->ns);
	case EP_MOMENT_PERCENT:
		if (moment->percent >= 100)
			return UINT64_MAX;
		return first + (uint64_t)((long double)(recording->last_time - first) *
					  moment->percent / 100);
	case EP_MOMENT_OF_DAY:
		return clock_at(stretch, nearest(&moment->of_day, stretch));
	default:
		return if_open;
	}
}

static void add_window(const struct stretch *stretch, const struct ep_time_range *range,
		       uint64_t first, uint64_t end)
{
	/* Ranges that follow one another share no sample. */
	bool stops_before = range->to.kind > EP_MOMENT_ABSOLUTE && end && end != UINT64_MAX;
	const struct ep_window *part = &stretch->part;
	struct ep_window window = { EP_MAX(first, part->first),
				    EP_MIN(end - stops_before, part->last), part->first_run,
				    part->last_run, has_kind_from(range, EP_MOMENT_OF_DAY) };
	if (window.first <= window.last || !stretch->header->clock_steps.count)
		ep_vec_push(&stretch->recording->windows, window);
}

/* A range between two times of day counts each time that it comes. */
static int add_windows(const struct stretch *stretch, const struct ep_time_range *range,
		       struct ep_error *err)
{
	if (range->from.kind != EP_MOMENT_OF_DAY || range->to.kind != EP_MOMENT_OF_DAY) {
		add_window(stretch, range, time_of(&range->from, stretch, 0),
			   time_of(&range->to, stretch, UINT64_MAX));
		return 0;
	}
	const struct ep_time_of_day *from = &range->from.of_day;
	if (!from->has_date && stretch->last - stretch->first > MOST_DAYS * EP_NS_PER_DAY)
		return ep_fail(err, EP_ERR_LIMIT, 0, "give a date with the time",
			       "the recording lasts over %d days", MOST_DAYS);
	uint64_t end = from->has_date ? 0 : stretch->first - EP_MIN(stretch->first, EP_NS_PER_DAY);
	for (uint64_t start;
	     (start = ep_time_of_day_next(from, end)) <= stretch->last && start != EP_NEVER;
	     end = EP_MAX(end, start + 1)) {
		if ((end = ep_time_of_day_next(&range->to.of_day, start)) == EP_NEVER)
			break;
		if (end > stretch->first)
			add_window(stretch, range, clock_at(stretch, start),
				   clock_at(stretch, end));
	}
	return 0;
}

static struct stretch stretch_from(struct ep_recording *recording, uint32_t run,
				   struct ep_window *span)
{
	const struct ep_header *header = ep_run_header(recording, run);
	struct stretch stretch = { recording, header, { 0, UINT64_MAX, run, run } };
	while (stretch.part.last_run + 1 < recording->runs.count &&
	       ep_run_header(recording, stretch.part.last_run + 1)->started_clock_ns ==
		       header->started_clock_ns)
		stretch.part.last_run++;
	uint64_t first = run ? header->started_clock_ns : recording->start_time,
		 last = recording->end_time;
	if (stretch.part.last_run + 1 <
	    recording->runs.count) { /* The next file's runs begin where these end. */
		const struct ep_run *next = &recording->runs.items[stretch.part.last_run + 1];
		if (next->wall_ns && next->origin && next->origin->started_clock_ns)
			last = EP_MIN(last, ep_add_saturating(next->origin->started_clock_ns,
							      ep_add_saturating(next->wall_ns,
										EP_NS_PER_SECOND)));
	}
	*span = (struct ep_window){ first, last };
	return stretch;
}

static int add_windows_of_parts(struct stretch stretch, struct ep_window span,
				const struct ep_time_range *range, struct ep_error *err)
{
	const struct ep_header *header = stretch.header;
	for (size_t i = 0; i <= header->clock_steps.count; i++) {
		struct ep_window *part = &stretch.part;
		part->first = i ? header->clock_steps.items[i - 1].time : 0;
		part->last = i < header->clock_steps.count ? header->clock_steps.items[i].time - 1
							   : UINT64_MAX;
		uint64_t first = EP_MAX(span.first, part->first),
			 last = EP_MIN(span.last, part->last);
		if (header->clock_steps.count && first > last)
			continue;
		stretch.first = ep_instant_of(header, first);
		stretch.last = EP_MAX(stretch.first, ep_instant_of(header, last));
		stretch.started_wall_ns = stretch.first - (first - header->started_clock_ns);
		if (add_windows(&stretch, range, err) < 0)
			return -1;
	}
	return 0;
}

int ep_time_ranges_apply(const ep_time_ranges *ranges, struct ep_recording *recording,
			 const char *name, struct ep_error *err)
{
	ep_vec_for(range, ranges) {
		bool by_run = has_kind_from(range, EP_MOMENT_OF_DAY);
		if (!by_run && add_windows(&(struct stretch){ recording,
							      &recording->header,
							      { 0, UINT64_MAX, 0, UINT32_MAX } },
					   range, err) < 0)
			return -1;
		for (uint32_t run = 0; by_run && run < recording->runs.count;) {
			struct ep_window span;
			struct stretch stretch = stretch_from(recording, run, &span);
			if (!ep_has_time_of_day(stretch.header))
				return ep_fail_time_of_day(name, err);
			if (add_windows_of_parts(stretch, span, range, err) < 0)
				return -1;
			run = stretch.part.last_run + 1;
		}
	}
	if (ranges->count && !recording->windows.count) /* No window would mean all the time. */
		ep_vec_push(&recording->windows, { 1, 0, .is_time_of_day = true });
	return 0;
}
