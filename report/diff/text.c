#include "lib/base/text.h"

#include "lib/profile/function_name.h"
#include "report/diff/views.h"
#include "report/diff/wording.h"

#define GAP 2
#define NARROWEST_NAME 12

enum column {
	BASE,
	NEW,
	CHANGE,
	INTERVAL,
	VERDICT,
	NAME,
	OBJECT,
	COLUMNS
};

struct line {
	char *cells[COLUMNS]; /* Safe text. */
	enum ep_style style;
};

struct page {
	const struct ep_comparison *comparison;
	const struct ep_diff_view_options *options;
	FILE *out;
	ep_buffer text;
	EP_VEC(struct line) table;
};

/* Prints the text that was built, wrapped. */
static void print_remark(struct page *page, enum ep_style style)
{
	const struct ep_terminal *terminal = &page->options->terminal;
	if (!page->text.count)
		return;
	EP_AUTO_BUFFER ep_buffer wrapped = { 0 };
	ep_text_wrap(&wrapped, ep_buffer_string(&page->text), 0, terminal->width);
	wrapped.count--;
	fprintf(page->out, "%s%s%s\n", ep_style(terminal, style), ep_buffer_string(&wrapped),
		ep_style(terminal, EP_STYLE_PLAIN));
	page->text.count = 0;
}

static void add_line(struct page *page, enum ep_style style, const char *const cells[COLUMNS])
{
	struct line *line = ep_vec_push(&page->table, { .style = style });
	for (int column = 0; column < COLUMNS; column++)
		line->cells[column] = ep_text_safe(cells[column] ? cells[column] : "");
}

static void add_titles(struct page *page, const char *name, const char *object)
{
	add_line(page, EP_STYLE_DIM,
		 (const char *[]){ "Base", "New", "Change", "Interval", "Verdict", name, object });
}

static void add_row(struct page *page, const struct ep_diff_event *event,
		    const struct ep_diff_row *row, const char *name, const char *object)
{
	static const enum ep_style styles[] = { [EP_UNCLEAR] = EP_STYLE_PLAIN,
						[EP_SLOWER] = EP_STYLE_RED,
						[EP_FASTER] = EP_STYLE_GREEN };
	struct ep_diff_cells cells = ep_diff_cells(page->comparison, event, row);
	add_line(page, styles[row->verdict],
		 (const char *[]){ cells.base.text, cells.new.text, cells.change.text,
				   cells.interval.text, ep_diff_show_verdict(event, row), name,
				   object });
}

/* Figures are never cut. The names share the remaining width, and the wider column shrinks first.
 */
static void choose_widths(const struct page *page, size_t widths[COLUMNS])
{
	size_t limit = page->options->terminal.width, used = GAP * (COLUMNS - 1);
	for (int column = 0; column < COLUMNS; column++) {
		widths[column] = 0;
		ep_vec_for(line, &page->table) {
			size_t wanted = ep_text_width(line->cells[column]);
			widths[column] = EP_MAX(widths[column], wanted);
		}
		used += widths[column];
	}
	for (; used > limit; used--) {
		size_t *wider = &widths[widths[NAME] >= 2 * widths[OBJECT] ? NAME : OBJECT];
		if (widths[NAME] <= NARROWEST_NAME && widths[OBJECT] <= NARROWEST_NAME / 2)
			break;
		--*wider;
	}
}

static void print_line(struct page *page, const struct line *line, const size_t widths[COLUMNS])
{
	const struct ep_terminal *terminal = &page->options->terminal;
	ep_buffer *text = &page->text;
	for (int column = 0; column < VERDICT; column++)
		ep_buffer_printf(text, "%*s%*s", (int)widths[column], line->cells[column], GAP, "");
	ep_buffer_printf(text, "%-*s", (int)widths[VERDICT] + GAP, line->cells[VERDICT]);
	size_t used = ep_function_shorten(text, line->cells[NAME], widths[NAME]);
	if (*line->cells[OBJECT]) {
		ep_buffer_printf(text, "%*s", (int)(widths[NAME] - used) + GAP, "");
		ep_text_fit(text, line->cells[OBJECT], widths[OBJECT]);
	}
	fprintf(page->out, "%s%s%s\n", ep_style(terminal, line->style), ep_buffer_string(text),
		ep_style(terminal, EP_STYLE_PLAIN));
	text->count = 0;
}

/* Also empties it. */
static void print_table(struct page *page)
{
	size_t widths[COLUMNS];
	choose_widths(page, widths);
	fputc('\n', page->out);
	ep_vec_for(line, &page->table) {
		print_line(page, line, widths);
		for (int column = 0; column < COLUMNS; column++)
			free(line->cells[column]);
	}
	page->table.count = 0;
}

static void print_sampled_event(struct page *page, const struct ep_diff_event *event)
{
	fputc('\n', page->out);
	ep_text_escape(&page->text, event->name, "");
	ep_buffer_text(&page->text, ": ");
	ep_diff_say_measure(&page->text, page->comparison, event);
	print_remark(page, EP_STYLE_BOLD);

	add_titles(page, "Function", "Object");
	if (!page->comparison->options.normalize)
		add_row(page, event, &event->total, "(total)", NULL);
	size_t hidden = 0;
	ep_vec_for(row, &event->rows) {
		EP_AUTO_BUFFER ep_buffer name = { 0 };
		ep_diff_put_name(&name, row->function, row->call);
		if (page->options->all_rows || ep_diff_row_is_notable(row))
			add_row(page, event, row, ep_buffer_string(&name), row->object);
		else
			hidden++;
	}
	print_table(page);
	if (hidden)
		ep_buffer_printf(&page->text, "%s more, below %g%% and unclear; --all shows them.",
				 ep_show_count(hidden).text, page->comparison->options.min_share);
	print_remark(page, EP_STYLE_DIM);
	ep_vec_for(row, &event->rows) {
		ep_diff_say_cause(&page->text, page->comparison, event, row);
		print_remark(page, EP_STYLE_PLAIN);
	}
	ep_diff_say_drift(&page->text, event);
	print_remark(page, EP_STYLE_DIM);
}

static void print_counts(struct page *page)
{
	bool has_units = false;
	ep_vec_for(event, &page->comparison->events)
		has_units |= *event->measure.own_unit != '\0';
	add_titles(page, "Event", has_units ? "Unit" : NULL);
	ep_vec_for(event, &page->comparison->events)
		add_row(page, event, &event->total, event->name, event->measure.own_unit);
	print_table(page);
}

static void print_resources(struct page *page)
{
	add_titles(page, "Each run", NULL);
	ep_vec_for(event, &page->comparison->resources)
		add_row(page, event, &event->total, event->name, NULL);
	print_table(page);
}

void ep_diff_text(const struct ep_comparison *comparison,
		  const struct ep_diff_view_options *options, FILE *out)
{
	struct page page = { comparison, options, out };
	for (int side = 0; side < EP_SIDES; side++) {
		ep_buffer_printf(&page.text, "%s: ", side == EP_BASE ? "Base" : "New");
		ep_diff_say_side(&page.text, comparison, side);
		print_remark(&page, EP_STYLE_PLAIN);
	}
	if (comparison->resources.count)
		print_resources(&page);
	if (comparison->of_counts)
		print_counts(&page);
	else
		ep_vec_for(event, &comparison->events)
			print_sampled_event(&page, event);
	fputc('\n', out);
	ep_diff_say_method(&page.text, comparison);
	print_remark(&page, ep_diff_has_lone_runs(comparison) ? EP_STYLE_YELLOW : EP_STYLE_DIM);
	ep_diff_say_outcome(&page.text, comparison);
	print_remark(&page, ep_diff_fails(comparison)	 ? EP_STYLE_RED
			    : comparison->gate.undecided ? EP_STYLE_YELLOW
							 : EP_STYLE_BOLD);
	ep_buffer_free(&page.text);
	ep_vec_free(&page.table);
}
