#include "report/views/graph_text.h"

#include <math.h>

#include "lib/base/text.h"
#include "lib/profile/function_name.h"

#define SHARE_WIDTH 7
#define SHORTEST_NAME 12

struct pen {
	struct ep_call_graphs *graphs;
	struct ep_weight whole;
	const struct ep_terminal *terminal;
	FILE *out;
	ep_buffer margin, name;
};

void ep_branch_show(ep_buffer *out, const struct ep_catalog *catalog,
		    const struct ep_branch *branch, const struct ep_terminal *terminal,
		    size_t width)
{
	static const char *const marks[] = { "", " (inlined)", " (recursive)",
					     " (inlined, recursive)" };
	const char *mark = marks[branch->callable.inlined + 2 * branch->recursive];
	EP_AUTO_FREE char *name = ep_text_safe(ep_callable_name(catalog, &branch->callable));
	ep_function_shorten(out, name, width > strlen(mark) ? width - strlen(mark) : 1);
	if (*mark)
		ep_buffer_printf(out, "%s%s%s", ep_style(terminal, EP_STYLE_DIM), mark,
				 ep_style(terminal, EP_STYLE_PLAIN));
}

static size_t room_for_names(struct pen *pen)
{
	size_t used = ep_text_width(ep_buffer_string(&pen->margin)) + 3 + SHARE_WIDTH + 1;
	return pen->terminal->width > used ? pen->terminal->width - used : 0;
}

/* A share that is NAN is left blank. */
static void print_line(struct pen *pen, const char *joint, double share, const char *text)
{
	fprintf(pen->out, "%s%s%s%s", ep_style(pen->terminal, EP_STYLE_DIM),
		ep_buffer_string(&pen->margin), joint, ep_style(pen->terminal, EP_STYLE_PLAIN));
	if (!isnan(share))
		fprintf(pen->out, "%*.2f%% %s\n", SHARE_WIDTH - 1, share, text);
	else
		fprintf(pen->out, "%*s %s\n", SHARE_WIDTH, "", text);
}

static void print_branches(struct pen *pen, struct ep_branch *from, size_t count, size_t depth);

/* Prints a branch, the calls that follow it without a fork, and then the fork. */
static void print_chain(struct pen *pen, struct ep_branch *branch, bool last, size_t depth)
{
	size_t margin = pen->margin.count;
	const char *joint = last ? "\u2514\u2500 " : "\u251c\u2500 ",
		   *rail = last ? "   " : "\u2502  ";
	struct ep_weight above = { 0 };
	size_t count;
	for (;; branch = branch->branches.items, joint = rail, depth++) {
		count = ep_call_graphs_expand(pen->graphs, branch, pen->whole);
		pen->name.count = 0;
		ep_branch_show(&pen->name, &pen->graphs->profile->catalog, branch, pen->terminal,
			       room_for_names(pen));
		print_line(pen, joint,
			   branch->weight.samples == above.samples &&
					   branch->weight.period == above.period
				   ? NAN
				   : ep_weight_percent(branch->weight, pen->whole),
			   ep_buffer_string(&pen->name));
		above = branch->weight;
		if (count != 1 || depth >= pen->graphs->options->max_depth)
			break;
	}
	bool cut =
		depth >= pen->graphs->options->max_depth || room_for_names(pen) < SHORTEST_NAME + 3;
	if (count && cut)
		print_line(pen, rail, NAN, "\u2026");
	ep_buffer_text(&pen->margin, rail);
	print_branches(pen, branch, cut ? 0 : count, depth + 1);
	pen->margin.count = margin;
}

static void print_branches(struct pen *pen, struct ep_branch *from, size_t count, size_t depth)
{
	for (size_t i = 0; i < count; i++) {
		print_chain(pen, &from->branches.items[i], i + 1 == count, depth);
		ep_branch_free(&from->branches.items[i]);
	}
}

void ep_graph_print(struct ep_call_graphs *graphs, struct ep_branch *root, struct ep_weight whole,
		    size_t indent, const struct ep_terminal *terminal, FILE *out)
{
	struct pen pen = { graphs, whole, terminal, out };
	ep_buffer_printf(&pen.margin, "%*s", (int)indent, "");
	size_t count = ep_call_graphs_expand(graphs, root, whole);
	print_branches(&pen, root, count, 1);
	if (count)
		fputc('\n', out);
	ep_branch_free(root);
	ep_buffer_free(&pen.margin);
	ep_buffer_free(&pen.name);
}
