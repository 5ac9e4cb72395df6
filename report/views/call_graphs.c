#include "report/views/call_graphs.h"

#define MOST_FUNCTIONS 10

static void find(struct ep_trunks *trunks, const char *typed, ep_u32_vec *labels,
		 struct ep_notes *notes)
{
	if (!typed)
		return;
	ep_graph_find(trunks->graph, typed, labels);
	if (!labels->count)
		ep_note(notes,
			"no sampled function matches '%s'; 'evprof report --sort inline' lists "
			"them",
			typed);
	if (labels->count > MOST_FUNCTIONS)
		ep_note(notes, "%zu functions match '%s'; these are the %d heaviest", labels->count,
			typed, MOST_FUNCTIONS);
}

void ep_trunks_init(struct ep_trunks *trunks, const struct ep_listings *all,
		    const struct ep_view_options *options)
{
	const struct ep_graph_options *graph = &options->graph;
	*trunks = (struct ep_trunks){ .options = graph, .profile = all->profile };
	if (!graph->wanted && !ep_graph_replaces_rows(graph))
		return;
	trunks->graph = ep_graph_new(&all->tree, graph->with_inlined);
	find(trunks, graph->callers_of, &trunks->labels[0], options->notes);
	find(trunks, graph->callees_of, &trunks->labels[1], options->notes);
}

static void clear(struct ep_trunks *trunks, size_t from)
{
	for (; trunks->trunks.count > from; trunks->trunks.count--)
		ep_branch_free(ep_vec_last(&trunks->trunks));
}

static bool has_graph(const struct ep_trunks *trunks, const struct ep_line *line)
{
	enum ep_graph_kind kind = trunks->options->kind;
	bool of_total = kind == EP_GRAPH_CALLERS || kind == EP_GRAPH_CALLEES;
	struct ep_weight weight = of_total ? line->row->total : line->row->self;
	return trunks->options->wanted && line->end_key == trunks->profile->sort.count &&
	       ep_weight_percent(weight, ep_line_event(line)->weight) >=
		       trunks->options->percent_limit;
}

void ep_trunks_of_lines(struct ep_trunks *trunks, const struct ep_listing *listing)
{
	clear(trunks, 0);
	ep_vec_resize(&trunks->trunks, listing->lines.count);
	EP_VEC(const struct ep_row *) rows = { 0 };
	const struct ep_histogram *histogram = NULL;
	ep_vec_for(line, &listing->lines) {
		if (has_graph(trunks, line)) {
			ep_vec_push(&rows, line->row);
			histogram = line->histogram;
		}
	}
	EP_AUTO_FREE struct ep_branch *made = ep_alloc_zeroed(rows.count, sizeof(*made));
	if (histogram)
		ep_graph_from_rows(trunks->graph, histogram, rows.items, rows.count,
				   trunks->options->kind, made);
	for (size_t i = 0, next = 0; i < listing->lines.count; i++)
		if (has_graph(trunks, &listing->lines.items[i]))
			trunks->trunks.items[i] = made[next++];
	ep_vec_free(&rows);
}

void ep_trunks_of_functions(struct ep_trunks *trunks, size_t event)
{
	clear(trunks, 0);
	for (size_t side = 0; side < EP_ARRAY_LEN(trunks->labels); side++) {
		const ep_u32_vec *labels = &trunks->labels[side];
		size_t start = trunks->trunks.count, found = 0;
		if (!labels->count)
			continue;
		ep_vec_resize(&trunks->trunks, start + labels->count);
		struct ep_branch *made = trunks->trunks.items + start;
		ep_graph_from_functions(trunks->graph, event, labels,
					side ? EP_GRAPH_CALLEES : EP_GRAPH_CALLERS, made);
		while (found < EP_MIN(labels->count, MOST_FUNCTIONS) && made[found].weight.samples)
			found++;
		clear(trunks, start + found);
	}
}

size_t ep_trunks_grow(struct ep_trunks *trunks, struct ep_branch *branch, struct ep_weight whole)
{
	ep_branch_grow(trunks->graph, branch);
	size_t count = 0;
	while (count < branch->branches.count &&
	       ep_weight_percent(branch->branches.items[count].weight, whole) >=
		       trunks->options->percent_limit)
		count++;
	return count;
}

void ep_trunks_free(struct ep_trunks *trunks)
{
	clear(trunks, 0);
	ep_vec_free(&trunks->trunks);
	ep_vec_free(&trunks->labels[0]);
	ep_vec_free(&trunks->labels[1]);
	ep_graph_free(trunks->graph);
}
