#include "format/json.h"

#include "report/trend/views.h"

static json_t *label_json(const struct ep_trend *trend, const struct ep_trend_event *event,
			  size_t point)
{
	return ep_json_text(ep_trend_label(trend, event, point));
}

static json_t *change_json(const struct ep_trend *trend, const struct ep_trend_event *event,
			   const struct ep_change *change)
{
	json_t *object =
		change->kind == EP_CHANGE_GRADUAL
			? json_pack("{s:o, s:o}", "from", label_json(trend, event, change->first),
				    "to", label_json(trend, event, change->end - 1))
			: json_pack("{s:o}", "at", label_json(trend, event, change->at));
	json_object_update_new(object, json_pack("{s:o, s:[o, o], s:o, s:o}", "change",
						 ep_json_real(ep_change_size(change)), "interval",
						 ep_json_real(change->interval.low),
						 ep_json_real(change->interval.high), "before",
						 ep_json_real(change->before), "after",
						 ep_json_real(change->after)));
	return object;
}

static json_t *row_json(const struct ep_trend *trend, const struct ep_trend_event *event,
			const struct ep_trend_row *row)
{
	json_t *costs = json_array(), *outliers = json_array();
	json_t *changes[] = { json_array(), json_array(), json_array() };
	for (size_t point = 0, own = 0; point < trend->points.count; point++) {
		bool is_recorded = own < event->points.count && event->points.items[own] == point;
		json_array_append_new(costs, is_recorded ? ep_json_real(row->costs[own].cost)
							 : json_null());
		if (is_recorded && row->costs[own].is_outlier)
			json_array_append_new(outliers, label_json(trend, event, own));
		own += is_recorded;
	}
	ep_vec_for(change, &row->changes)
		json_array_append_new(changes[change->kind], change_json(trend, event, change));
	json_t *object =
		json_pack("{s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:b}", "dso",
			  ep_json_text(row->object), "symbol", ep_json_text(row->function), "costs",
			  costs, "changes", changes[EP_CHANGE_STEP], "gradual_changes",
			  changes[EP_CHANGE_GRADUAL], "host_changes", changes[EP_CHANGE_OF_SETUP],
			  "outliers", outliers, "fails_gate", row->fails_gate);
	if (row->call)
		json_object_set_new(object, "blocked_in", ep_json_text(row->call));
	return object;
}

static json_t *event_json(const struct ep_trend *trend, const struct ep_trend_event *event)
{
	json_t *rows = json_array();
	for (size_t i = 1; i < event->rows.count; i++)
		json_array_append_new(rows, row_json(trend, event, &event->rows.items[i]));
	return json_pack("{s:o, s:o, s:o, s:o}", "name", ep_json_text(event->name), "unit",
			 ep_json_text(ep_cost_unit_name(&event->measure)), "total",
			 row_json(trend, event, event->rows.items), "rows", rows);
}

static json_t *point_json(const struct ep_trend *trend, const struct ep_point *point)
{
	const struct ep_history_run *first = point->first;
	const uint32_t *setup = first->conditions.setup;
	const char *host = ep_pool_string(trend->names, setup[EP_SETUP_HOST]);
	return json_pack("{s:o, s:o, s:o, s:o, s:o, s:b, s:o}", "label", ep_json_text(point->label),
			 "runs", ep_json_count(point->conditions.runs), "failed_runs",
			 ep_json_count(point->conditions.failed_runs), "started_unix_ns",
			 first->started_ns ? ep_json_count(first->started_ns) : json_null(), "host",
			 ep_json_text(*host ? host : NULL), "host_changed",
			 point->follows_other_host, "sampler",
			 ep_json_text(ep_pool_string(trend->names, setup[EP_SETUP_SAMPLER])));
}

void ep_trend_json(const struct ep_trend *trend, FILE *out)
{
	json_t *points = json_array(), *events = json_array();
	ep_vec_for(point, &trend->points)
		json_array_append_new(points, point_json(trend, point));
	ep_vec_for(event, &trend->events)
		json_array_append_new(events, event_json(trend, event));
	json_t *gate = trend->options.fail_above < 0
			       ? json_null()
			       : json_pack("{s:f, s:b, s:b, s:o}", "threshold",
					   trend->options.fail_above / 100, "passed",
					   !ep_trend_fails(trend), "conclusive",
					   !trend->obstacles.lines.count &&
						   (trend->failures || !trend->undecided),
					   "obstacles", ep_json_texts(&trend->obstacles.lines));
	EP_AUTO_BUFFER ep_buffer outcome = { 0 };
	ep_trend_say_outcome(&outcome, trend);
	ep_json_print(json_pack("{s:s, s:o, s:b, s:o, s:o, s:o}", "outcome",
				ep_buffer_string(&outcome), "by", ep_json_text(trend->by),
				"normalized", trend->options.normalize, "gate", gate, "points",
				points, "events", events),
		      out);
}
