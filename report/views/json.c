#include "format/json.h"

#include "report/info/facts.h"
#include "report/views/call_graphs.h"
#include "report/views/heap.h"

static void set_weight(json_t *object, const char *samples, const char *period,
		       struct ep_weight weight)
{
	json_object_set_new(object, samples, ep_json_count(weight.samples));
	json_object_set_new(object, period, json_integer(weight.period));
}

static void set_blocks(json_t *object, const char *blocks, const char *error,
		       struct ep_weight weight)
{
	json_object_set_new(object, blocks, ep_json_count(ep_weight_blocks(weight)));
	json_object_set_new(object, error, ep_json_count(ep_weight_error(weight)));
}

static json_t *line_json(const struct ep_profile *profile, const struct ep_line *line)
{
	EP_AUTO_BUFFER ep_buffer text = { 0 };
	json_t *object = json_object();
	for (size_t i = 0; i < line->end_key; i++) {
		const struct ep_sort_key *key = profile->sort.keys[i];
		uint64_t value = ep_line_value(line, i);
		text.count = 0;
		ep_sort_key_show(key, &text, &profile->catalog, value);
		json_object_set_new(object, ep_sort_name(&profile->sort, i),
				    key->kind == EP_VALUE_NUMBER ? json_integer((json_int_t)value)
				    : key->kind == EP_VALUE_SECONDS
					    ? json_real((double)value / 1e9)
					    : ep_json_text(ep_buffer_string(&text)));
	}
	set_weight(object, "samples", "period", line->costs->self);
	set_weight(object, "total_samples", "total_period", line->costs->total);
	if (ep_evsel_has_blocks(ep_line_event(line)->evsel)) {
		set_blocks(object, "blocks", "error", line->costs->self);
		set_blocks(object, "total_blocks", "total_error", line->costs->total);
	}
	return object;
}

static json_t *branch_json(struct ep_call_graphs *graphs, struct ep_branch *branch,
			   struct ep_weight whole, size_t depth);

static const char *direction(enum ep_graph_kind kind)
{
	return kind == EP_GRAPH_PATHS ? "paths" : kind == EP_GRAPH_CALLEES ? "callees" : "callers";
}

static json_t *branches_json(struct ep_call_graphs *graphs, struct ep_branch *from,
			     struct ep_weight whole, size_t depth)
{
	json_t *branches = json_array();
	size_t count = ep_call_graphs_expand(graphs, from, whole);
	for (size_t i = 0; i < count && depth < graphs->options->max_depth; i++)
		json_array_append_new(
			branches, branch_json(graphs, &from->branches.items[i], whole, depth + 1));
	return branches;
}

static json_t *branch_json(struct ep_call_graphs *graphs, struct ep_branch *branch,
			   struct ep_weight whole, size_t depth)
{
	const struct ep_catalog *catalog = &graphs->profile->catalog;
	json_t *next = branches_json(graphs, branch, whole, depth);
	json_t *object =
		json_pack("{s:o, s:o, s:b, s:b}", "symbol",
			  ep_json_text(ep_callable_name(catalog, &branch->callable)), "dso",
			  ep_json_text(ep_catalog_string(catalog, branch->callable.object)),
			  "inlined", branch->callable.inlined, "recursive", branch->recursive);
	set_weight(object, "samples", "period", branch->weight);
	json_object_set_new(object, branch->kind >= EP_GRAPH_CALLEES ? "callees" : "callers", next);
	ep_branch_free(branch);
	return object;
}

static json_t *rows_json(struct ep_call_graphs *graphs, const struct ep_listing *listing)
{
	json_t *levels[EP_MAX_SORT_KEYS] = { json_array() };
	ep_call_graphs_of_lines(graphs, listing);
	for (size_t i = 0; i < listing->lines.count; i++) {
		const struct ep_line *line = &listing->lines.items[i];
		struct ep_branch *root = &graphs->roots.items[i];
		json_t *row = line_json(graphs->profile, line);
		if (line->end_key < graphs->profile->sort.count)
			json_object_set_new(row, "rows", levels[line->end_key] = json_array());
		if (ep_has_weight(root->weight))
			json_object_set_new(
				row, direction(root->kind),
				branches_json(graphs, root, ep_line_event(line)->whole, 0));
		json_array_append_new(levels[line->first_key], row);
	}
	return levels[0];
}

static json_t *functions_json(struct ep_call_graphs *graphs, size_t event)
{
	json_t *functions = json_array();
	ep_call_graphs_of_functions(graphs, event);
	ep_vec_for(root, &graphs->roots)
		json_array_append_new(
			functions,
			branch_json(graphs, root, graphs->profile->events.items[event].whole, 0));
	return functions;
}

void ep_view_json(const struct ep_profile *profile, const struct ep_view_options *options,
		  FILE *out)
{
	struct ep_listing_options by_event = options->listing;
	by_event.group = false;
	EP_CLEANUP(ep_listings_free) struct ep_listings all;
	ep_listings_build(&all, profile, &by_event);
	EP_CLEANUP(ep_call_graphs_free) struct ep_call_graphs graphs;
	ep_call_graphs_init(&graphs, &all, options);
	json_t *events = json_array();
	for (size_t i = 0; i < profile->events.count; i++) {
		json_t *object = ep_event_json(&profile->events.items[i]);
		if (ep_graph_replaces_rows(&options->graph))
			json_object_set_new(object, "functions", functions_json(&graphs, i));
		json_object_set_new(object, "rows", rows_json(&graphs, &all.listings.items[i]));
		json_array_append_new(events, object);
	}
	enum ep_file_state state = EP_FILE_COMPLETE;
	ep_vec_for(file, &profile->files)
		state = EP_MAX(state, file->recording->state);
	json_t *report =
		json_pack("{s:s, s:o}", "state", ep_file_state_name(state), "events", events);
	if (profile->heap.has_event)
		json_object_set_new(report, "heap", ep_heap_history_json(&profile->heap));
	ep_json_print(report, out);
}
