#include "report/diff/views.h"
#include "report/diff/wording.h"

/* JSON has no infinity. */
static json_t *real_or_null(double value)
{
	return isfinite(value) ? json_real(value) : json_null();
}

static json_t *row_json(const struct ep_diff_row *row)
{
	return json_pack("{s:o, s:o, s:o, s:o, s:o, s:[o, o], s:s, s:o, s:b}", "dso",
			 ep_json_text(row->object), "symbol", ep_json_text(row->function), "base",
			 real_or_null(row->cost[EP_BASE].mean), "new",
			 real_or_null(row->cost[EP_NEW].mean), "change", real_or_null(row->change),
			 "interval", real_or_null(row->interval.low),
			 real_or_null(row->interval.high), "verdict", ep_verdict_name(row->verdict),
			 "share", real_or_null(row->share), "fails_gate", row->fails_gate);
}

static json_t *event_json(const struct ep_comparison *comparison, const struct ep_diff_event *event)
{
	json_t *rows = json_array();
	/* So that a script which looks at every row sees counts too. */
	if (comparison->of_counts)
		json_array_append_new(rows, row_json(&event->total));
	ep_vec_for(row, &event->rows)
		json_array_append_new(rows, row_json(row));
	return json_pack(
		"{s:o, s:o, s:[o, o], s:[o, o], s:f, s:o, s:o}", "name", ep_json_text(event->name),
		"unit", ep_json_text(event->is_time ? "ns" : event->unit), "runs",
		ep_json_count(event->total.cost[EP_BASE].runs),
		ep_json_count(event->total.cost[EP_NEW].runs), "samples",
		ep_json_count(event->samples[EP_BASE]), ep_json_count(event->samples[EP_NEW]),
		"drift", event->drift, "total", row_json(&event->total), "rows", rows);
}

static json_t *gate_json(const struct ep_comparison *comparison)
{
	if (comparison->options.fail_above < 0)
		return json_null();
	return json_pack("{s:f, s:b}", "threshold", comparison->options.fail_above / 100, "passed",
			 !comparison->failures);
}

json_t *ep_comparison_json(const struct ep_comparison *comparison)
{
	const struct ep_diff_options *options = &comparison->options;
	json_t *events = json_array(), *warnings = json_array();
	ep_vec_for(event, &comparison->events)
		json_array_append_new(events, event_json(comparison, event));
	ep_vec_for(line, &comparison->warnings.lines)
		json_array_append_new(warnings, ep_json_text(*line));
	EP_AUTO_BUFFER ep_buffer outcome = { 0 }, method = { 0 };
	ep_diff_say_outcome(&outcome, comparison);
	ep_diff_say_method(&method, comparison);
	return json_pack("{s:s, s:s, s:s, s:b, s:f, s:b, s:o, s:o, s:o}", "outcome",
			 ep_buffer_string(&outcome), "method", ep_buffer_string(&method), "cost",
			 options->children ? "total" : "self", "normalized", options->normalize,
			 "confidence", options->confidence / 100, "sampling_error_only",
			 ep_diff_has_lone_runs(comparison), "gate", gate_json(comparison),
			 "warnings", warnings, "events", events);
}

void ep_diff_json(const struct ep_comparison *comparison,
		  const struct ep_diff_view_options *options, FILE *out)
{
	ep_json_print(ep_comparison_json(comparison), out);
}
