#include "report/views/call_graphs.h"

#define MOST_FUNCTIONS 10

static void find(struct ep_call_graphs *graphs, const char *typed, ep_u32_vec *labels,
		 struct ep_notes *notes)
{
	if (!typed)
		return;
	ep_graph_find(graphs->graph, typed, labels);
	if (!labels->count)
		ep_note(notes,
			"no sampled function matches '%s'; 'evprof report --sort inline' lists "
			"them",
			typed);
	if (labels->count > MOST_FUNCTIONS)
		ep_note(notes, "%zu functions match '%s'; these are the %d heaviest", labels->count,
			typed, MOST_FUNCTIONS);
}

void ep_call_graphs_init(struct ep_call_graphs *graphs, const struct ep_listings *all,
			 const struct ep_view_options *options)
{
	const struct ep_graph_options *graph = &options->graph;
	*graphs = (struct ep_call_graphs){ .options = graph, .profile = all->profile };
	if (!graph->wanted && !ep_graph_replaces_rows(graph))
		return;
	graphs->graph = ep_graph_new(&all->tree, graph->with_inlined);
	find(graphs, graph->callers_of, &graphs->labels[0], options->notes);
	find(graphs, graph->callees_of, &graphs->labels[1], options->notes);
}

static void clear(struct ep_call_graphs *graphs, size_t from)
{
	for (; graphs->roots.count > from; graphs->roots.count--)
		ep_branch_free(ep_vec_last(&graphs->roots));
}

static bool has_graph(const struct ep_call_graphs *graphs, const struct ep_line *line)
{
	enum ep_graph_kind kind = graphs->options->kind;
	bool of_total = kind == EP_GRAPH_CALLERS || kind == EP_GRAPH_CALLEES;
	struct ep_weight weight = of_total ? line->row->total : line->row->self;
	return graphs->options->wanted && line->end_key == graphs->profile->sort.count &&
	       ep_weight_reaches(weight, ep_line_event(line)->whole,
				 graphs->options->percent_limit);
}

void ep_call_graphs_of_lines(struct ep_call_graphs *graphs, const struct ep_listing *listing)
{
	clear(graphs, 0);
	ep_vec_resize(&graphs->roots, listing->lines.count);
	EP_VEC(const struct ep_row *) rows = { 0 };
	const struct ep_histogram *histogram = NULL;
	ep_vec_for(line, &listing->lines) {
		if (has_graph(graphs, line)) {
			ep_vec_push(&rows, line->row);
			histogram = line->histogram;
		}
	}
	EP_AUTO_FREE struct ep_branch *made = ep_alloc_zeroed(rows.count, sizeof(*made));
	if (histogram)
		ep_graph_from_rows(graphs->graph, histogram, rows.items, rows.count,
				   graphs->options->kind, made);
	for (size_t i = 0, next = 0; i < listing->lines.count; i++)
		if (has_graph(graphs, &listing->lines.items[i]))
			graphs->roots.items[i] = made[next++];
	ep_vec_free(&rows);
}

void ep_call_graphs_of_functions(struct ep_call_graphs *graphs, size_t event)
{
	clear(graphs, 0);
	for (size_t side = 0; side < EP_ARRAY_LEN(graphs->labels); side++) {
		const ep_u32_vec *labels = &graphs->labels[side];
		size_t start = graphs->roots.count, found = 0;
		if (!labels->count)
			continue;
		ep_vec_resize(&graphs->roots, start + labels->count);
		struct ep_branch *made = graphs->roots.items + start;
		ep_graph_from_functions(graphs->graph, event, labels,
					side ? EP_GRAPH_CALLEES : EP_GRAPH_CALLERS, made);
		while (found < EP_MIN(labels->count, MOST_FUNCTIONS) &&
		       ep_has_weight(made[found].weight))
			found++;
		clear(graphs, start + found);
	}
}

size_t ep_call_graphs_expand(struct ep_call_graphs *graphs, struct ep_branch *branch,
			     struct ep_weight whole)
{
	ep_branch_expand(graphs->graph, branch);
	size_t count = 0;
	while (count < branch->branches.count &&
	       ep_weight_reaches(branch->branches.items[count].weight, whole,
				 graphs->options->percent_limit))
		count++;
	return count;
}

void ep_call_graphs_free(struct ep_call_graphs *graphs)
{
	clear(graphs, 0);
	ep_vec_free(&graphs->roots);
	ep_vec_free(&graphs->labels[0]);
	ep_vec_free(&graphs->labels[1]);
	ep_graph_free(graphs->graph);
}
