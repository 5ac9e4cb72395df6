/* The call graphs that a view shows, grown and pruned as its options say. */
#pragma once
#include "report/views/view.h"

#define EP_MAX_GRAPH_DEPTH 1024

struct ep_call_graphs {
	struct ep_graph *graph;
	const struct ep_graph_options *options;
	const struct ep_profile *profile;
	ep_u32_vec labels[2]; /* The functions meant by `callers_of` and by `callees_of`. */
	EP_VEC(struct ep_branch) roots;
};

static inline bool ep_graph_replaces_rows(const struct ep_graph_options *options)
{
	return options->callers_of || options->callees_of;
}

/* Notes a name that matches nothing, or too much. */
void ep_call_graphs_init(struct ep_call_graphs *graphs, const struct ep_listings *all,
			 const struct ep_view_options *options);
/* Makes one root for each line; it weighs nothing where no graph is to be shown. */
void ep_call_graphs_of_lines(struct ep_call_graphs *graphs, const struct ep_listing *listing);
/* Makes those of the functions that were asked for. */
void ep_call_graphs_of_functions(struct ep_call_graphs *graphs, size_t event);
/* Grows a branch, and returns how many of its first branches matter. */
size_t ep_call_graphs_expand(struct ep_call_graphs *graphs, struct ep_branch *branch,
			     struct ep_weight whole);
void ep_call_graphs_free(struct ep_call_graphs *graphs);

static inline const struct ep_profile_event *ep_line_event(const struct ep_line *line)
{
	const struct ep_profile *profile = line->histogram->profile;
	return &profile->events.items[profile->contexts.items[line->row->context].event];
}
