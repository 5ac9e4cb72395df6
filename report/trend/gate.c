#include "report/trend/gate.h"

#include "report/trend/machine.h"

static bool is_like_newest(const struct ep_trend *trend, const struct ep_trend_event *event,
			   uint32_t point)
{
	return ep_trend_points_differ(trend, &event->measure, point, trend->points.count - 1) ==
	       EP_SETUP_PARTS;
}

/* The latest point before the newest that has the event and was measured alike, or NULL. */
static const struct ep_point *baseline_of(const struct ep_trend *trend,
					  const struct ep_trend_event *event)
{
	for (size_t i = event->points.count - 1; i--;)
		if (is_like_newest(trend, event, event->points.items[i]))
			return &trend->points.items[event->points.items[i]];
	return NULL;
}

/* The latest point before the newest that has runs to compare, or EP_NO_POINT. */
static uint32_t previous_point(const struct ep_trend *trend)
{
	for (size_t point = trend->points.count - 1; point--;)
		if (trend->points.items[point].conditions.used_runs)
			return (uint32_t)point;
	return EP_NO_POINT;
}

static void check_wholeness(struct ep_trend *trend, const struct ep_point *point)
{
	ep_check_wholeness(&trend->obstacles, &point->conditions, point->label,
			   trend->options.fail_above / 100, trend->options.normalize);
}

static void check_baseline(struct ep_trend *trend, const struct ep_point *baseline,
			   const struct ep_point *newest)
{
	check_wholeness(trend, baseline);
	ep_check_windows(&trend->obstacles, &baseline->conditions, &newest->conditions,
			 (const char *[]){ baseline->label, newest->label },
			 trend->options.normalize);
}

/* An event that was given up before the previous point is not missed. */
static void check_event(struct ep_trend *trend, const struct ep_trend_event *event,
			uint32_t previous)
{
	const struct ep_point *newest = ep_vec_last(&trend->points);
	const uint32_t *last = ep_vec_last(&event->points);
	if (*last == previous)
		ep_note(&trend->obstacles,
			"the events differ: %.200s lacks %s; choose others with -e", newest->label,
			event->name);
	if (!ep_trend_has_newest(trend, event))
		return;
	if (event->points.count == 1)
		ep_note(&trend->obstacles,
			"the events differ: only %.200s has %s; choose others with -e",
			newest->label, event->name);
	else if (baseline_of(trend, event))
		check_baseline(trend, baseline_of(trend, event), newest);
	else
		ep_check_setup(&trend->obstacles, &trend->points.items[last[-1]].conditions,
			       &newest->conditions, ep_trend_setup_of(trend, &event->measure),
			       newest->label, trend->names);
}

static bool is_in_newest(const struct ep_trend *trend, const struct ep_series *series,
			 bool with_cost)
{
	ep_vec_for(value, &series->values)
		if (trend->point_of_run.items[value->run] == trend->points.count - 1 &&
		    (value->cost > 0 || !with_cost))
			return true;
	return false;
}

static void find_obstacles(struct ep_trend *trend, const struct ep_history *history)
{
	const struct ep_point *newest = ep_vec_last(&trend->points);
	uint32_t previous = previous_point(trend);
	ep_check_failures(&trend->obstacles, &newest->conditions, newest->label);
	if (!newest->conditions.used_runs)
		return;
	if (previous == EP_NO_POINT) {
		ep_note(&trend->obstacles, "%.200s has no earlier point to be compared with",
			newest->label);
		return;
	}
	check_wholeness(trend, newest);
	ep_vec_for(event, &trend->events)
		check_event(trend, event, previous);
	bool has_cost = false;
	ep_vec_for(event, &history->events) {
		has_cost |= is_in_newest(trend, &event->total, true);
		if (event->fault && is_in_newest(trend, &event->total, false))
			ep_note(&trend->obstacles, "%s is left out, as %s; choose others with -e",
				event->name, event->fault);
	}
	if (!has_cost)
		ep_note(&trend->obstacles, "%.200s has no samples", newest->label);
}

/* Where hosts take turns, the newest point is compared with the earlier ones of its own host. */
static void compare_with_alike(const struct ep_trend *trend, struct ep_trend_event *event,
			       double alpha)
{
	EP_CLEANUP(ep_trend_event_free)
	struct ep_trend_event alike = { event->name, event->measure };
	const ep_u32_vec *places = &alike.points; /* Among the event's points. */
	for (uint32_t i = 0; i < event->points.count; i++)
		if (is_like_newest(trend, event, event->points.items[i]))
			ep_vec_push(&alike.points, i);
	if (places->count == event->points.count &&
	    !event->rows.items[0].costs[places->count - 1].follows_other_setup)
		return;
	ep_vec_for(row, &event->rows) {
		struct ep_observation *costs = ep_alloc_zeroed(places->count, sizeof(*costs));
		for (size_t i = 0; i < places->count; i++) {
			costs[i] = row->costs[places->items[i]];
			costs[i].follows_other_setup = false;
		}
		ep_vec_push(&alike.rows, { .costs = costs, .step = row->step });
	}
	ep_trend_search(&alike, &trend->options, alpha);
	for (size_t i = 0; i < event->rows.count; i++) {
		struct ep_change *newest = &event->rows.items[i].newest;
		*newest = alike.rows.items[i].newest;
		newest->first = places->items[newest->first];
		newest->end = event->points.count;
		newest->at = newest->end - 1;
	}
}

/* As in diff: below --min-share both before and at the newest point. */
static bool is_minor(const struct ep_trend *trend, const struct ep_trend_event *event,
		     const struct ep_trend_row *row)
{
	const struct ep_change *own = &row->newest, *total = &event->rows.items[0].newest;
	double share = trend->options.min_share / 100;
	bool of_shares = trend->options.normalize;
	return row->function && own->before <= share * (of_shares ? 1 : total->before) &&
	       own->after <= share * (of_shares ? 1 : total->after);
}

static void apply(struct ep_trend *trend, struct ep_trend_row *row, const double lost[2])
{
	const struct ep_change *newest = &row->newest;
	enum ep_gate_outcome outcome =
		ep_gate_outcome_of(newest->after > 0 ? ep_change_size(newest) : -1,
				   newest->interval, trend->options.fail_above / 100, lost);
	row->fails_gate = outcome == EP_GATE_FAILED;
	trend->failures += row->fails_gate;
	trend->undecided += outcome == EP_GATE_UNDECIDED;
	if (!row->fails_gate)
		return;
	if (row->changes.count && ep_vec_last(&row->changes)->at == newest->at)
		row->changes.count--;
	ep_vec_push(&row->changes, *newest);
}

void ep_trend_apply_gate(struct ep_trend *trend, const struct ep_history *history, double alpha)
{
	find_obstacles(trend, history);
	if (trend->obstacles.lines.count)
		return;
	bool of_shares = trend->options.normalize;
	size_t judged = 0;
	ep_vec_for(event, &trend->events) {
		if (!ep_trend_has_newest(trend, event))
			continue;
		const double lost[] = { of_shares ? 0 : baseline_of(trend, event)->conditions.lost,
					of_shares ? 0
						  : ep_vec_last(&trend->points)->conditions.lost };
		compare_with_alike(trend, event, alpha);
		for (size_t i = of_shares; i < event->rows.count; i++) {
			struct ep_trend_row *row = &event->rows.items[i];
			if (is_minor(trend, event, row) || !ep_gate_judges(row->function))
				continue;
			apply(trend, row, lost);
			judged++;
		}
	}
	ep_check_rows(&trend->obstacles, judged);
}
