/* Draws a call graph with lines. A call that takes all of its branch goes on without indenting. */
#pragma once
#include "report/views/call_graphs.h"

/* Prints what lies beyond the root, as shares of `whole`, each line after `indent` columns. */
void ep_graph_print(struct ep_call_graphs *graphs, struct ep_branch *root, struct ep_weight whole,
		    size_t indent, const struct ep_terminal *terminal, FILE *out);
/* Appends the branch's name and its marks, within width columns. */
void ep_branch_show(ep_buffer *out, const struct ep_catalog *catalog,
		    const struct ep_branch *branch, const struct ep_terminal *terminal,
		    size_t width);
