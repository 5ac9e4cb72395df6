#include "report/trend/trend.h"

#include "report/trend/gate.h"
#include "report/trend/machine.h"
#include "report/trend/observe.h"

static size_t last_change(const struct ep_trend_row *row)
{
	size_t last = 0;
	ep_vec_for(change, &row->changes)
		if (change->kind != EP_CHANGE_OF_SETUP)
			last = change->at;
	return last;
}

static int compare_rows(const void *left, const void *right, void *context)
{
	const struct ep_trend_row *a = left, *b = right;
	size_t newest = *(const size_t *)context - 1;
	int order = EP_COMPARE(last_change(b), last_change(a));
	order = order ? order : EP_COMPARE(b->costs[newest].cost, a->costs[newest].cost);
	order = order ? order : strcmp(a->function, b->function);
	order = order ? order : strcmp(a->object, b->object);
	return order || !a->call ? order : strcmp(a->call, b->call);
}

static void sort_rows(struct ep_trend_event *event)
{
	qsort_r(event->rows.items + 1, event->rows.count - 1, sizeof(struct ep_trend_row),
		compare_rows, &event->points.count);
}

static void add_event(struct ep_trend *trend, const struct ep_history_event *recorded)
{
	EP_CLEANUP(ep_observer_free) struct ep_observer observer;
	ep_observer_init(&observer, trend, recorded);
	if (!observer.points.count)
		return;
	struct ep_trend_event *event =
		ep_vec_push(&trend->events, { recorded->name, recorded->measure });
	ep_vec_for(point, &observer.points)
		ep_vec_push(&event->points, *point);
	ep_vec_push(&event->rows, ep_observe(&observer, &recorded->total));
	ep_vec_for(function, &recorded->functions)
		if (ep_observer_reaches(&observer, function, trend->options.min_share / 100))
			ep_vec_push(&event->rows, ep_observe(&observer, function));
		else
			event->minor_rows++;
}

static bool has_cost(const struct ep_history_event *event)
{
	ep_vec_for(value, &event->total.values)
		if (value->cost > 0)
			return true;
	return false;
}

int ep_trend_find(struct ep_trend *trend, const struct ep_history *history,
		  const struct ep_trend_options *options, struct ep_error *err)
{
	*trend = (struct ep_trend){ *options };
	if (history->runs.count && ep_trend_group(trend, history, err) < 0)
		return -1;
	size_t rows = 0;
	ep_vec_for(event, &history->events)
		if (has_cost(event) && !event->fault)
			add_event(trend, event);
	ep_vec_for(event, &trend->events)
		rows += event->rows.count;
	ep_vec_for(event, &history->events)
		if (!rows && event->fault)
			return ep_fail(
				err, EP_ERR_FORMAT, 0,
				"give only files of one kind, and no differences of profiles",
				"%s cannot be followed, as %s", event->name, event->fault);
	if (!rows)
		return ep_fail(err, EP_ERR_FORMAT, 0,
			       "check the filters; 'evprof info' shows what each file holds",
			       "there are no samples or counts to follow");
	double alpha = (1 - options->confidence / 100) / (double)rows;
	ep_vec_for(event, &trend->events)
		ep_trend_search(event, options, alpha);
	if (options->fail_above >= 0)
		ep_trend_apply_gate(trend, history, alpha);
	ep_vec_for(event, &trend->events)
		sort_rows(event);
	return 0;
}

void ep_trend_free(struct ep_trend *trend)
{
	ep_vec_for(event, &trend->events)
		ep_trend_event_free(event);
	ep_vec_for(point, &trend->points) {
		free(point->label);
		ep_conditions_free(&point->conditions);
	}
	ep_notes_free(&trend->obstacles);
	ep_vec_free(&trend->events);
	ep_vec_free(&trend->points);
	ep_vec_free(&trend->point_of_run);
	free(trend->by);
}
