#include "report/tui/table.h"

#if EP_HAVE_NCURSES
#include <inttypes.h>

#include "lib/base/text.h"
#include "report/info/summary.h"
#include "report/views/graph_text.h"

#define GAP 2
#define PERCENT_WIDTH 7
#define MARK_WIDTH 2
#define MOST_COLUMNS (EP_SHOW_KEY + EP_MAX_SORT_KEYS)
/* Widths follow the first rows and those in sight, so that they seldom change in scrolling. */
#define ROWS_MEASURED 100
#define SHORTEST_NAME 24

struct table {
	struct ep_screen *screen;
	struct ep_outline *outline;
	const ep_table_columns *columns;
	size_t widths[MOST_COLUMNS];
	ep_buffer raw, safe, fitted;
};

static void draw_title(struct table *table)
{
	struct ep_outline *outline = table->outline;
	const struct ep_profile_event *event = ep_outline_event(outline);
	const struct ep_recording *recording = outline->part.files.items[0].recording;
	EP_AUTO_BUFFER ep_buffer weight = { 0 }, subject = { 0 }, zoom = { 0 }, state = { 0 },
				 quality = { 0 };
	ep_text_escape(&weight, event->evsel->name, "");
	ep_buffer_text(&weight, ": ");
	ep_summary_event(&weight, &outline->part, event);
	ep_summary_subject(&subject, recording);
	ep_screen_line(table->screen, 0, true);
	ep_screen_put(table->screen, EP_INK_BOLD, " %s", ep_buffer_string(&weight));
	ep_screen_put(table->screen, EP_INK_PLAIN, "  %s", ep_buffer_string(&subject));

	if (outline->zoom.by_thread)
		ep_buffer_printf(&zoom, " [thread %" PRId64 "]", (int64_t)outline->zoom.tid);
	if (outline->zoom.object || outline->zoom.by_kernel)
		ep_buffer_printf(&zoom, " [%s]",
				 outline->zoom.object ? ep_catalog_string(&outline->part.catalog,
									  outline->zoom.object)
						      : "kernel");
	if (outline->search.count)
		ep_buffer_printf(&zoom, " [/%s]", ep_buffer_string(&outline->search));
	EP_AUTO_FREE char *safe_zoom = ep_text_safe(ep_buffer_string(&zoom));
	ep_summary_state(&state, recording);
	ep_summary_quality(&quality, &event->quality, event->weight.samples);
	ep_screen_line(table->screen, 1, false);
	ep_screen_put(table->screen, EP_INK_ACCENT, "%s", safe_zoom);
	ep_screen_put(table->screen, EP_INK_HOT, "%s%s", state.count ? " " : "",
		      ep_buffer_string(&state));
	ep_screen_put(table->screen, EP_INK_DIM, " %s", ep_buffer_string(&quality));
}

/* Safe text. Without a line, the title. */
static const char *cell_text(struct table *table, size_t at, const struct ep_line *line)
{
	const struct ep_table_column *column = &table->columns->items[at];
	table->safe.count = 0;
	ep_text_escape(&table->safe,
		       line ? ep_column_readable_text(&table->raw, column,
						      ep_outline_listing(table->outline), line)
			    : ep_column_title(column, &table->outline->part.sort),
		       "");
	return ep_buffer_string(&table->safe);
}

static void measure(struct table *table, const struct ep_line *line)
{
	for (size_t at = 0; at < table->columns->count; at++) {
		size_t width = table->columns->items[at].kind <= EP_SHOW_TOTAL
				       ? PERCENT_WIDTH
				       : ep_text_width(cell_text(table, at, line));
		table->widths[at] = EP_MAX(table->widths[at], width);
	}
}

static void choose_widths(struct table *table, size_t from, size_t to)
{
	const struct ep_listing *listing = ep_outline_listing(table->outline);
	measure(table, NULL);
	for (size_t i = 0; i < EP_MIN(listing->lines.count, ROWS_MEASURED); i++)
		measure(table, &listing->lines.items[i]);
	for (size_t i = from; i < to; i++)
		measure(table, table->outline->items.items[i].line);
	size_t width = ep_screen_width(table->screen), fixed = GAP * table->columns->count;
	ep_columns_squeeze(table->columns, &table->outline->part.sort, table->widths,
			   width > fixed ? width - fixed : 0);
}

static void draw_cells(struct table *table, const struct ep_line *line)
{
	const struct ep_outline *outline = table->outline;
	enum ep_column_kind leading = outline->order.by_total ? EP_SHOW_TOTAL : EP_SHOW_SELF;
	for (size_t at = 0; at < table->columns->count; at++) {
		const struct ep_table_column *column = &table->columns->items[at];
		const char *text = cell_text(table, at, line);
		enum ep_ink ink = line ? EP_INK_PLAIN : EP_INK_DIM;
		if (column->kind == leading)
			ink = line ? ep_ink_of_share(ep_column_percent(
					     column, ep_outline_listing(outline), line))
				   : EP_INK_BOLD;
		int gap = at ? GAP : 0, width = (int)table->widths[at];
		if (ep_column_is_numeric(column, &outline->part.sort)) {
			ep_screen_put(table->screen, ink, "%*s", gap + width, text);
			continue;
		}
		table->fitted.count = 0;
		int used = (int)ep_value_shorten(&table->fitted,
						 outline->part.sort.keys[column->index], text,
						 (size_t)width);
		ep_screen_put(table->screen, ink, "%*s%s%*s", gap, "",
			      ep_buffer_string(&table->fitted), width - used, "");
	}
}

static void draw_branch(struct table *table, const struct ep_outline_item *item)
{
	const struct ep_outline *outline = table->outline;
	const struct ep_branch *branch = item->branch;
	const char *margin = ep_pool_string(&outline->margins, item->margin);
	/* Far in, the outer lines give way to the name. */
	size_t spare = ep_screen_width(table->screen);
	spare -= EP_MIN(spare, SHORTEST_NAME + PERCENT_WIDTH + 3 * MARK_WIDTH);
	for (size_t width = ep_text_width(margin); width > spare; width--)
		margin += *margin == ' ' ? 1 : 3;
	double share = ep_weight_percent(branch->weight, ep_outline_event(outline)->whole);
	bool has_more = !ep_outline_is_open(outline, item) &&
			(branch->positions.count || branch->branches.count);
	ep_screen_put(table->screen, EP_INK_DIM, "    %s%c", margin, has_more ? '+' : ' ');
	ep_screen_put(table->screen, ep_ink_of_share(share), "%*.2f%% ", PERCENT_WIDTH - 1, share);
	table->fitted.count = 0;
	ep_branch_show(&table->fitted, &outline->part.catalog, branch, &(struct ep_terminal){ 0 },
		       ep_screen_room(table->screen));
	ep_screen_put(table->screen, branch->callable.inlined ? EP_INK_DIM : EP_INK_PLAIN, "%s",
		      ep_buffer_string(&table->fitted));
}

void ep_table_draw(struct ep_screen *screen, struct ep_outline *outline,
		   const ep_table_columns *columns, struct ep_list *list)
{
	struct table table = { screen, outline, columns };
	list->count = outline->items.count;
	size_t end = ep_list_clamp(list, ep_list_height(screen, EP_TABLE_TITLE_LINES));
	choose_widths(&table, list->top, end);
	ep_screen_clear(screen);
	draw_title(&table);
	ep_screen_line(screen, EP_TABLE_TITLE_LINES - 1, false);
	ep_screen_put(screen, EP_INK_PLAIN, "%*s", MARK_WIDTH, "");
	draw_cells(&table, NULL);
	for (size_t i = list->top; i < end; i++) {
		const struct ep_outline_item *item = &outline->items.items[i];
		ep_screen_line(screen, EP_TABLE_TITLE_LINES + i - list->top, i == list->cursor);
		if (item->branch) {
			draw_branch(&table, item);
			continue;
		}
		ep_screen_put(screen, EP_INK_DIM, "%-*c", MARK_WIDTH,
			      ep_outline_is_open(outline, item) ? '-' : '+');
		draw_cells(&table, item->line);
	}
	if (!list->count) {
		ep_screen_line(screen, EP_TABLE_TITLE_LINES + 1, false);
		ep_screen_put(screen, EP_INK_PLAIN, "  %s",
			      outline->search.count ? "No row matches." : "No samples.");
	}
	ep_buffer_free(&table.raw);
	ep_buffer_free(&table.safe);
	ep_buffer_free(&table.fitted);
}
#endif
