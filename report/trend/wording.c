#include "report/diff/wording.h"
#include "lib/base/text.h"
#include "lib/profile/function_name.h"
#include "report/trend/views.h"

#define NAMED_IN_OUTCOME 3
#define OUTCOME_NAME_WIDTH 48
#define LABEL_WIDTH 40

static void put_label(ep_buffer *out, const char *before, const char *label)
{
	EP_AUTO_FREE char *safe = ep_text_safe(label);
	ep_buffer_text(out, before);
	ep_path_shorten(out, safe, LABEL_WIDTH);
}

struct ep_shown ep_trend_show_cost(const struct ep_trend *trend, const struct ep_trend_event *event,
				   const struct ep_trend_row *row, double cost)
{
	return ep_show_cost(&event->measure, cost, trend->options.normalize && row->function);
}

void ep_trend_say_event(ep_buffer *out, const struct ep_trend_event *event)
{
	ep_text_escape(out, event->name, "");
	ep_buffer_text(out, *event->measure.own_unit ? " in " : "");
	ep_text_escape(out, event->measure.own_unit, "");
}

void ep_trend_say_name(ep_buffer *out, const struct ep_trend_row *row, size_t width)
{
	EP_AUTO_BUFFER ep_buffer name = { 0 };
	ep_diff_put_name(&name, row->function ? row->function : "(total)", row->call);
	EP_AUTO_FREE char *safe = ep_text_safe(ep_buffer_string(&name));
	ep_function_shorten(out, safe, width);
}

void ep_trend_say_points(ep_buffer *out, const struct ep_trend *trend)
{
	size_t points = trend->points.count, runs = trend->point_of_run.count;
	ep_buffer_printf(out, "%s point%s", ep_show_count(points).text, points == 1 ? "" : "s");
	put_label(out, " by ", trend->by ? trend->by : "recording");
	put_label(out, ", from ", trend->points.items[0].label);
	put_label(out, " to ", ep_vec_last(&trend->points)->label);
	ep_buffer_printf(out, "; %s run%s.", ep_show_count(runs).text, runs == 1 ? "" : "s");
}

static bool has_new_host(const struct ep_point *point)
{
	return point->follows_other_host;
}

static bool has_new_sampler(const struct ep_point *point)
{
	return point->follows_other_sampler;
}

static bool has_failures(const struct ep_point *point)
{
	return point->conditions.failed_runs;
}

/* A sentence that names the latest few of the wanted points, or nothing. */
static void list_points(ep_buffer *out, const struct ep_trend *trend,
			bool (*wanted)(const struct ep_point *point), const char *opening,
			const char *closing)
{
	size_t count = 0, passed = 0;
	ep_vec_for(point, &trend->points)
		count += wanted(point);
	if (!count)
		return;
	size_t unnamed = count - EP_MIN(count, NAMED_IN_OUTCOME);
	ep_buffer_text(out, out->count && *ep_vec_last(out) != ' ' ? " " : "");
	ep_vec_for(point, &trend->points)
		if (wanted(point) && ++passed > unnamed)
			put_label(out, passed == unnamed + 1 ? opening : ", ", point->label);
	if (unnamed)
		ep_buffer_printf(out, " and %zu earlier", unnamed);
	ep_buffer_text(out, closing);
}

void ep_trend_say_conditions(ep_buffer *out, const struct ep_trend *trend)
{
	bool blames_host = false, uses_failures = false;
	ep_vec_for(event, &trend->events)
		blames_host |= ep_trend_setup_of(trend, &event->measure) != EP_SETUP_SAMPLER;
	ep_vec_for(point, &trend->points)
		uses_failures |= point->conditions.used_runs >
				 point->conditions.runs - point->conditions.failed_runs;
	list_points(out, trend, has_new_host, "The host changed at ",
		    blames_host
			    ? ". A change there is not blamed on the code; --normalize compares "
			      "shares across hosts."
			    : ".");
	list_points(out, trend, has_new_sampler, "The sampler changed at ",
		    ". A change there is not blamed on the code.");
	list_points(out, trend, has_failures, "The command failed in runs of ",
		    uses_failures
			    ? ". No run worked, so those that ended like the oldest are shown."
			    : ". Those runs are left out.");
}

static const char *place_of(const struct ep_trend *trend, const struct ep_trend_event *event,
			    const struct ep_change *change)
{
	if (change->kind == EP_CHANGE_STEP)
		return " at ";
	const uint32_t *point = &event->points.items[change->at];
	return ep_trend_points_differ(trend, &event->measure, point[-1], point[0]) ==
			       EP_SETUP_SAMPLER
		       ? " with the new sampler at "
		       : " with the new host at ";
}

static struct ep_shown show_size_of(const struct ep_change *change)
{
	if (change->after <= 0)
		return (struct ep_shown){ "gone" };
	return ep_diff_show_change(ep_change_size(change));
}

static void say_size_and_place(ep_buffer *out, const struct ep_trend *trend,
			       const struct ep_trend_event *event, const struct ep_change *change)
{
	ep_buffer_text(out, show_size_of(change).text);
	if (change->kind == EP_CHANGE_GRADUAL) {
		put_label(out, " gradually from ", ep_trend_label(trend, event, change->first));
		put_label(out, " to ", ep_trend_label(trend, event, change->end - 1));
	} else {
		put_label(out, place_of(trend, event, change),
			  ep_trend_label(trend, event, change->at));
	}
}

void ep_trend_say_change(ep_buffer *out, const struct ep_trend *trend,
			 const struct ep_trend_event *event, const struct ep_trend_row *row,
			 const struct ep_change *change)
{
	say_size_and_place(out, trend, event, change);
	if (change->before > 0 && change->after > 0)
		ep_buffer_printf(out, " (%s to %s)", ep_diff_show_change(change->interval.low).text,
				 ep_diff_show_change(change->interval.high).text);
	ep_buffer_printf(out, ": %s, then %s",
			 ep_trend_show_cost(trend, event, row, change->before).text,
			 ep_trend_show_cost(trend, event, row, change->after).text);
}

void ep_trend_say_minor_rows(ep_buffer *out, const struct ep_trend *trend,
			     const struct ep_trend_event *event)
{
	if (event->minor_rows)
		ep_buffer_printf(out, "%s more stay below %g%%; --min-share follows smaller ones.",
				 ep_show_count(event->minor_rows).text, trend->options.min_share);
}

static const struct ep_change *last_own_change(const struct ep_trend_row *row)
{
	const struct ep_change *last = NULL;
	ep_vec_for(change, &row->changes)
		last = change->kind == EP_CHANGE_OF_SETUP ? last : change;
	return last;
}

/* Names the first few rows that changed, or only those that fail the gate. */
static size_t list_changes(ep_buffer *out, const struct ep_trend *trend, const char *opening)
{
	size_t count = 0;
	ep_vec_for(event, &trend->events) {
		ep_vec_for(row, &event->rows) {
			const struct ep_change *change = last_own_change(row);
			if (!change || (trend->failures && !row->fails_gate) ||
			    ++count > NAMED_IN_OUTCOME)
				continue;
			ep_buffer_text(out, count > 1 ? ", " : opening);
			if (row->function)
				ep_trend_say_name(out, row, OUTCOME_NAME_WIDTH);
			else
				put_label(out, "total ", event->name);
			ep_buffer_text(out, " (");
			say_size_and_place(out, trend, event, change);
			ep_buffer_text(out, ")");
		}
	}
	if (count > NAMED_IN_OUTCOME)
		ep_buffer_printf(out, " and %zu more", count - NAMED_IN_OUTCOME);
	ep_buffer_text(out, count ? "." : "");
	return count;
}

void ep_trend_say_outcome(ep_buffer *out, const struct ep_trend *trend)
{
	double threshold = trend->options.fail_above;
	const struct ep_point *newest = ep_vec_last(&trend->points);
	if (trend->obstacles.lines.count) {
		ep_obstacles_say(out, &trend->obstacles, threshold);
		return;
	}
	if (newest->conditions.failed_runs) {
		EP_AUTO_BUFFER ep_buffer failures = { 0 };
		ep_conditions_put_failures(&failures, &newest->conditions, newest->label);
		ep_buffer_text(out, "At the newest point, ");
		ep_text_escape(out, ep_buffer_string(&failures), "");
		ep_buffer_text(out, ". ");
	}
	if (trend->failures)
		ep_buffer_printf(out, "Failed the %g%% gate: ", threshold);
	else if (trend->undecided)
		ep_buffer_printf(
			out,
			"Inconclusive at the %g%% gate: the newest point may still have a "
			"larger increase, in %zu row%s. More runs of it would narrow that. ",
			threshold, trend->undecided, trend->undecided == 1 ? "" : "s");
	else if (threshold >= 0)
		ep_buffer_printf(out, "Passed the %g%% gate. ", threshold);
	if (!list_changes(out, trend, trend->failures ? "" : "Changed: "))
		ep_buffer_text(out, "No change stands out from the noise.");
}

size_t ep_trend_sparkline(ep_buffer *out, const struct ep_trend_event *event,
			  const struct ep_trend_row *row, size_t width)
{
	static const char *const bars[] = { "\u00b7", "\u2581", "\u2582", "\u2583", "\u2584",
					    "\u2585", "\u2586", "\u2587", "\u2588" };
	size_t count = event->points.count;
	width = EP_MIN(width, count);
	EP_AUTO_FREE double *means = ep_alloc_zeroed(width, sizeof(*means));
	double highest = 0;
	for (size_t bar = 0; bar < width; bar++) {
		size_t from = bar * count / width, to = (bar + 1) * count / width;
		for (size_t i = from; i < to; i++)
			means[bar] += row->costs[i].cost / (double)(to - from);
		highest = fmax(highest, means[bar]);
	}
	for (size_t bar = 0; bar < width; bar++)
		ep_buffer_text(
			out,
			bars[means[bar] > 0 ? EP_MAX(lround(8 * means[bar] / highest), 1) : 0]);
	return width;
}
