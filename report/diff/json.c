#include "report/diff/judge.h"
#include "report/diff/views.h"
#include "report/diff/wording.h"

static json_t *row_json(const struct ep_diff_row *row)
{
	json_t *object = json_pack(
		"{s:o, s:o, s:o, s:o, s:o, s:[o, o], s:s, s:o, s:b}", "dso",
		ep_json_text(row->object), "symbol", ep_json_text(row->function), "base",
		ep_json_real(row->cost[EP_BASE].mean), "new", ep_json_real(row->cost[EP_NEW].mean),
		"change", ep_json_real(row->change), "interval", ep_json_real(row->interval.low),
		ep_json_real(row->interval.high), "verdict", ep_verdict_name(row->verdict), "share",
		ep_json_real(row->share), "fails_gate", row->fails_gate);
	if (row->call)
		json_object_set_new(object, "blocked_in", ep_json_text(row->call));
	const struct ep_diff_cause *cause = &row->cause;
	if (cause->name)
		json_object_set_new(object, "cause",
				    json_pack("{s:o, s:o, s:o}",
					      cause->is_inlined ? "inlined" : "lines",
					      ep_json_text(cause->name), "base",
					      ep_json_real(cause->cost[EP_BASE]), "new",
					      ep_json_real(cause->cost[EP_NEW])));
	return object;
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
		"unit", ep_json_text(ep_cost_unit_name(&event->measure)), "runs",
		ep_json_count(event->total.cost[EP_BASE].runs),
		ep_json_count(event->total.cost[EP_NEW].runs), "samples",
		ep_json_count(event->samples[EP_BASE]), ep_json_count(event->samples[EP_NEW]),
		"drift", event->drift, "total", row_json(&event->total), "rows", rows);
}

static json_t *gate_json(const struct ep_comparison *comparison)
{
	if (comparison->options.fail_above < 0)
		return json_null();
	const struct ep_gate *gate = &comparison->gate;
	bool is_open = !gate->failures && gate->undecided;
	json_t *object =
		json_pack("{s:f, s:b, s:b, s:o}", "threshold", comparison->options.fail_above / 100,
			  "passed", !ep_diff_fails(comparison), "conclusive",
			  !is_open && !ep_diff_cannot_judge(comparison), "obstacles",
			  ep_json_texts(&gate->obstacles.lines));
	if (is_open)
		json_object_set_new(object, "runs_needed", ep_json_count(gate->advice.runs));
	return object;
}

json_t *ep_comparison_json(const struct ep_comparison *comparison)
{
	const struct ep_diff_options *options = &comparison->options;
	json_t *events = json_array(), *resources = json_array();
	ep_vec_for(event, &comparison->resources)
		json_array_append_new(resources, event_json(comparison, event));
	ep_vec_for(event, &comparison->events)
		json_array_append_new(events, event_json(comparison, event));
	EP_AUTO_BUFFER ep_buffer outcome = { 0 }, method = { 0 };
	ep_diff_say_outcome(&outcome, comparison);
	ep_diff_say_method(&method, comparison);
	return json_pack("{s:s, s:s, s:s, s:b, s:f, s:b, s:o, s:o, s:o, s:o, s:b}", "outcome",
			 ep_buffer_string(&outcome), "method", ep_buffer_string(&method), "cost",
			 options->children ? "total" : "self", "normalized", options->normalize,
			 "confidence", options->confidence / 100, "sampling_error_only",
			 ep_diff_has_lone_runs(comparison), "gate", gate_json(comparison),
			 "warnings", ep_json_texts(&comparison->warnings.lines), "events", events,
			 "resources", resources, "settled", ep_diff_is_settled(comparison));
}

void ep_diff_json(const struct ep_comparison *comparison,
		  const struct ep_diff_view_options *options, FILE *out)
{
	ep_json_print(ep_comparison_json(comparison), out);
}
