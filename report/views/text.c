#include "lib/base/text.h"
#include "lib/base/number.h"
#include "report/info/summary.h"
#include "report/views/graph_text.h"
#include "report/views/heap.h"

#define MOST_PADDED 80 /* In a pipe names are whole, and a long one widens only its own line. */
#define MOST_FILES 5
#define GAP 2
#define PERCENT_WIDTH 7
#define GRAPH_INDENT 3

struct page {
	const struct ep_profile *profile;
	const struct ep_view_options *options;
	FILE *out;
	struct ep_call_graphs graphs;
	const struct ep_listing *listing;
	ep_table_columns columns;
	size_t *widths; /* By column. */
	ep_buffer line, raw, safe;
};

/* Prints the line that was built, wrapped. */
static void print_remark(struct page *page, enum ep_style style)
{
	const struct ep_terminal *terminal = &page->options->terminal;
	bool for_scripts = page->options->separator;
	if (!page->line.count)
		return;
	page->safe.count = 0;
	ep_text_wrap(&page->safe, ep_buffer_string(&page->line), 0,
		     for_scripts ? SIZE_MAX : terminal->width);
	page->safe.count--;
	fprintf(page->out, "%s%s%s%s\n", ep_style(terminal, style), for_scripts ? "# " : "",
		ep_buffer_string(&page->safe), ep_style(terminal, EP_STYLE_PLAIN));
	page->line.count = 0;
}

static void print_file(struct page *page, const struct ep_recording *recording)
{
	ep_summary_subject(&page->line, recording);
	print_remark(page, EP_STYLE_BOLD);
	ep_summary_host(&page->line, &recording->header);
	print_remark(page, EP_STYLE_DIM);
	ep_summary_labels(&page->line, &recording->header);
	print_remark(page, EP_STYLE_DIM);
	ep_summary_runs(&page->line, recording);
	print_remark(page, EP_STYLE_DIM);
	ep_summary_times(&page->line, recording);
	print_remark(page, EP_STYLE_DIM);
	ep_summary_state(&page->line, recording);
	print_remark(page, EP_STYLE_RED);
}

static void print_files(struct page *page)
{
	size_t count = page->profile->files.count, left_out = 0;
	ep_vec_for(file, &page->profile->files) {
		const struct ep_recording *recording = file->recording;
		if (count <= MOST_FILES || file == page->profile->files.items || recording->state ||
		    recording->source_state)
			print_file(page, recording);
		else
			left_out++;
	}
	if (left_out)
		ep_buffer_printf(&page->line, "and %s more files", ep_show_count(left_out).text);
	print_remark(page, EP_STYLE_BOLD);
}

static void print_heading(struct page *page, size_t member)
{
	const struct ep_profile_event *event =
		&page->profile->events.items[page->listing->events.items[member]];
	if (page->listing->events.count > 1)
		ep_buffer_printf(&page->line, "[%zu] ", member + 1);
	ep_text_escape(&page->line, event->evsel->name, "");
	ep_buffer_text(&page->line, ": ");
	ep_summary_event(&page->line, page->profile, event);
	print_remark(page, EP_STYLE_BOLD);
	ep_summary_quality(&page->line, &event->quality, event->weight.samples);
	print_remark(page, EP_STYLE_DIM);
}

/* Safe text. Without a line, the title. */
static const char *cell_text(struct page *page, const struct ep_table_column *column,
			     const struct ep_line *line)
{
	const char *separator = page->options->separator;
	page->safe.count = 0;
	ep_text_escape(&page->safe,
		       line ? (separator ? ep_column_text : ep_column_readable_text)(
				      &page->raw, column, page->listing, line)
			    : ep_column_title(column, &page->profile->sort),
		       separator && column->kind == EP_SHOW_KEY ? separator : "");
	if (!line && column->kind != EP_SHOW_KEY && page->listing->events.count > 1)
		ep_buffer_printf(&page->safe, "[%u]", column->index + 1);
	return ep_buffer_string(&page->safe);
}

static bool is_nested(const struct page *page, const struct ep_table_column *column)
{
	return column->kind == EP_SHOW_KEY && page->options->listing.hierarchy &&
	       !page->options->separator;
}

static void choose_widths(struct page *page)
{
	for (size_t i = 0; i < page->columns.count; i++) {
		const struct ep_table_column *column = &page->columns.items[i];
		size_t width = ep_text_width(cell_text(page, column, NULL));
		for (size_t at = 0; column->kind > EP_SHOW_TOTAL && at < page->listing->lines.count;
		     at++) {
			size_t wanted = ep_text_width(
				cell_text(page, column, &page->listing->lines.items[at]));
			width = EP_MAX(width, wanted);
		}
		page->widths[i] = EP_MAX(width, column->kind <= EP_SHOW_TOTAL ? PERCENT_WIDTH : 0);
	}
	size_t limit = page->options->terminal.width, gaps = GAP * (page->columns.count - 1);
	ep_columns_squeeze(&page->columns, &page->profile->sort, page->widths,
			   limit > gaps ? limit - gaps : 0);
}

static enum ep_style heat(double percent)
{
	percent = __builtin_fabs(percent);
	return percent >= 5 ? EP_STYLE_RED : percent >= 0.5 ? EP_STYLE_YELLOW : EP_STYLE_DIM;
}

/* Returns the columns used. */
static size_t put_cell(struct page *page, size_t at, const struct ep_line *line)
{
	const struct ep_table_column *column = &page->columns.items[at];
	const struct ep_sort *sort = &page->profile->sort;
	const struct ep_terminal *terminal = &page->options->terminal;
	const char *text = cell_text(page, column, line);
	size_t width = page->widths[at];
	if (page->options->separator) {
		ep_buffer_printf(&page->line, "%s%s", at ? page->options->separator : "", text);
		return 0;
	}
	ep_buffer_printf(&page->line, "%*s", at ? GAP : 0, "");
	enum ep_column_kind leading =
		page->options->listing.by_total ? EP_SHOW_TOTAL : EP_SHOW_SELF;
	if (line && column->kind == leading) {
		ep_buffer_printf(
			&page->line, "%s%*s%s",
			ep_style(terminal, heat(ep_column_percent(column, page->listing, line))),
			(int)width, text, ep_style(terminal, EP_STYLE_PLAIN));
	} else if (ep_column_is_numeric(column, sort)) {
		ep_buffer_printf(&page->line, "%*s%s",
				 (int)(width - EP_MIN(width, ep_text_width(text))), "", text);
	} else {
		size_t used = ep_value_shorten(&page->line, sort->keys[column->index], text, width);
		size_t padded = terminal->width == SIZE_MAX ? EP_MIN(width, MOST_PADDED) : width;
		if (at + 1 < page->columns.count && used < padded)
			ep_buffer_printf(&page->line, "%*s", (int)(padded - used), "");
	}
	return width + (at ? GAP : 0);
}

/* In a hierarchy the keys share the last column, each indented by its level. */
static void put_nested(struct page *page, const struct ep_line *line, size_t used)
{
	const struct ep_sort *sort = &page->profile->sort;
	size_t indent = GAP * (line ? line->first_key + 1 : 1),
	       limit = page->options->terminal.width;
	size_t room = limit > used + indent ? limit - used - indent : 1;
	ep_buffer_printf(&page->line, "%*s", (int)indent, "");
	if (line) {
		struct ep_table_column column = { EP_SHOW_KEY, line->first_key };
		ep_value_shorten(&page->line, sort->keys[column.index],
				 cell_text(page, &column, line), room);
		return;
	}
	EP_AUTO_BUFFER ep_buffer titles = { 0 };
	for (uint32_t key = 0; key < sort->count; key++)
		ep_buffer_printf(
			&titles, "%s%s", key ? " / " : "",
			cell_text(page, &(struct ep_table_column){ EP_SHOW_KEY, key }, NULL));
	ep_text_fit(&page->line, ep_buffer_string(&titles), room);
}

/* Without a line, the titles. */
static void print_line(struct page *page, const struct ep_line *line)
{
	const struct ep_terminal *terminal = &page->options->terminal;
	size_t used = 0;
	bool nests = false;
	for (size_t at = 0; at < page->columns.count; at++) {
		nests |= is_nested(page, &page->columns.items[at]);
		used += is_nested(page, &page->columns.items[at]) ? 0 : put_cell(page, at, line);
	}
	if (nests)
		put_nested(page, line, used);
	fprintf(page->out, "%s%s%s%s\n", line ? "" : ep_style(terminal, EP_STYLE_DIM),
		!line && page->options->separator ? "# " : "", ep_buffer_string(&page->line),
		line ? "" : ep_style(terminal, EP_STYLE_PLAIN));
	page->line.count = 0;
}

static void print_left_out(struct page *page, size_t rows)
{
	if (rows)
		ep_buffer_printf(&page->line, "%s more %s below %g%%", ep_show_count(rows).text,
				 rows == 1 ? "row is" : "rows are",
				 page->options->listing.percent_limit);
	print_remark(page, EP_STYLE_DIM);
}

static void print_table(struct page *page)
{
	const struct ep_listing *listing = page->listing;
	ep_columns_spread(&page->columns, &page->options->columns, page->profile, listing);
	page->widths = ep_realloc(page->widths, page->columns.count, sizeof(*page->widths));
	choose_widths(page);
	ep_call_graphs_of_lines(&page->graphs, listing);
	fputc('\n', page->out);
	print_line(page, NULL);
	for (size_t i = 0; i < listing->lines.count; i++) {
		const struct ep_line *line = &listing->lines.items[i];
		print_line(page, line);
		if (ep_has_weight(page->graphs.roots.items[i].weight))
			ep_graph_print(&page->graphs, &page->graphs.roots.items[i],
				       ep_line_event(line)->whole, GRAPH_INDENT,
				       &page->options->terminal, page->out);
	}
	print_left_out(page, listing->left_out);
}

static void print_functions(struct page *page, size_t event)
{
	const struct ep_terminal *terminal = &page->options->terminal;
	struct ep_weight whole = page->profile->events.items[event].whole;
	ep_call_graphs_of_functions(&page->graphs, event);
	fputc('\n', page->out);
	ep_vec_for(root, &page->graphs.roots) {
		ep_branch_expand(page->graphs.graph, root);
		ep_buffer_printf(&page->line, "%6.2f%%  %s of ",
				 ep_weight_percent(root->weight, whole),
				 root->kind == EP_GRAPH_CALLERS ? "Callers" : "Callees");
		size_t used = page->line.count;
		ep_branch_show(&page->line, &page->profile->catalog, root, terminal,
			       terminal->width > used ? terminal->width - used : 1);
		fprintf(page->out, "%s\n", ep_buffer_string(&page->line));
		page->line.count = 0;
		ep_graph_print(&page->graphs, root, whole, GRAPH_INDENT, terminal, page->out);
	}
}

static void print_listing(struct page *page)
{
	const ep_u32_vec *events = &page->listing->events;
	const struct ep_profile_event *first = &page->profile->events.items[events->items[0]];
	const struct ep_waits *waits = &page->profile->waits;
	/* The table of waits has the wakers. */
	if (!ep_event_is_shown(first) || (waits->places.count && ep_evsel_has_wakers(first->evsel)))
		return;
	fputc('\n', page->out);
	for (size_t member = 0; member < events->count; member++)
		print_heading(page, member);
	if (ep_graph_replaces_rows(&page->options->graph)) {
		print_functions(page, events->items[0]);
	} else if (waits->has_event && ep_evsel_has_waits(first->evsel) && first->weight.samples) {
		fputc('\n', page->out);
		print_left_out(
			page, ep_wait_places_print(waits, page->options, first->weight, page->out));
	} else if (page->profile->heap.has_event && ep_evsel_has_blocks(first->evsel) &&
		   first->weight.samples) {
		fputc('\n', page->out);
		ep_heap_sites_print(page->profile, events->items[0], page->options, page->out);
	} else if (page->listing->lines.count || page->listing->left_out) {
		print_table(page);
	}
}

static void print_listings(struct page *page, const struct ep_listings *all, bool of_heap)
{
	ep_vec_for(listing, &all->listings) {
		page->listing = listing;
		if (ep_evsel_has_blocks(
			    page->profile->events.items[listing->events.items[0]].evsel) == of_heap)
			print_listing(page);
	}
}

void ep_view_heading(const struct ep_profile *profile, const struct ep_view_options *options,
		     FILE *out)
{
	struct page page = { profile, options, out };
	print_files(&page);
	ep_buffer_free(&page.line);
	ep_buffer_free(&page.safe);
}

void ep_view_text(const struct ep_profile *profile, const struct ep_view_options *options,
		  FILE *out)
{
	EP_CLEANUP(ep_listings_free) struct ep_listings all;
	ep_listings_build(&all, profile, &options->listing);
	struct page page = { profile, options, out };
	ep_call_graphs_init(&page.graphs, &all, options);
	print_files(&page);
	ep_heap_remarks_print(profile, options, out);
	print_listings(&page, &all, true);
	ep_heap_history_print(profile, options, out);
	print_listings(&page, &all, false);
	ep_call_graphs_free(&page.graphs);
	ep_vec_free(&page.columns);
	free(page.widths);
	ep_buffer_free(&page.line);
	ep_buffer_free(&page.raw);
	ep_buffer_free(&page.safe);
}
