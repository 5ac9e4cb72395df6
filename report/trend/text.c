#include "lib/base/text.h"
#include "report/trend/views.h"

#define MOST_BARS 40
#define COST_WIDTH 10
#define NARROWEST_NAME 16

struct page {
	const struct ep_trend *trend;
	struct ep_terminal terminal;
	FILE *out;
	ep_buffer text;
};

/* Prints the text that was built, wrapped. */
static void print_remark(struct page *page, size_t indent, enum ep_style style)
{
	if (!page->text.count)
		return;
	EP_AUTO_BUFFER ep_buffer wrapped = { 0 };
	ep_text_wrap(&wrapped, ep_buffer_string(&page->text), indent, page->terminal.width);
	wrapped.count--;
	fprintf(page->out, "%*s%s%s%s\n", (int)indent, "", ep_style(&page->terminal, style),
		ep_buffer_string(&wrapped), ep_style(&page->terminal, EP_STYLE_PLAIN));
	page->text.count = 0;
}

static void print_row(struct page *page, const struct ep_trend_event *event,
		      const struct ep_trend_row *row)
{
	size_t width = page->terminal.width;
	ep_buffer_printf(&page->text, "%*s  ", COST_WIDTH,
			 ep_trend_show_cost(page->trend, event, row,
					    row->costs[event->points.count - 1].cost)
				 .text);
	size_t used = COST_WIDTH + 4 +
		      ep_trend_sparkline(&page->text, event, row, EP_MIN(MOST_BARS, width / 3 + 1));
	EP_AUTO_FREE char *object = ep_text_safe(row->object ? row->object : "");
	used += ep_text_width(object) + 2;
	ep_buffer_text(&page->text, "  ");
	ep_trend_say_name(&page->text, row,
			  width > used + NARROWEST_NAME ? width - used : NARROWEST_NAME);
	fprintf(page->out, "%s%s%s%s%s\n", ep_buffer_string(&page->text), *object ? "  " : "",
		ep_style(&page->terminal, EP_STYLE_DIM), object,
		ep_style(&page->terminal, EP_STYLE_PLAIN));
	page->text.count = 0;
	ep_vec_for(change, &row->changes) {
		ep_trend_say_change(&page->text, page->trend, event, row, change);
		print_remark(page, COST_WIDTH + 2,
			     change->kind == EP_CHANGE_OF_SETUP ? EP_STYLE_YELLOW
			     : change->after > change->before	? EP_STYLE_RED
								: EP_STYLE_GREEN);
	}
}

void ep_trend_text(const struct ep_trend *trend, FILE *out)
{
	struct page page = { trend, ep_terminal_of(out), out };
	ep_trend_say_points(&page.text, trend);
	print_remark(&page, 0, EP_STYLE_PLAIN);
	ep_trend_say_conditions(&page.text, trend);
	print_remark(&page, 0, EP_STYLE_YELLOW);
	ep_vec_for(event, &trend->events) {
		fputc('\n', out);
		ep_trend_say_event(&page.text, event);
		ep_buffer_text(&page.text, ": a run of ");
		ep_text_escape(&page.text,
			       ep_trend_has_newest(trend, event)
				       ? "the newest point"
				       : ep_trend_label(trend, event, event->points.count - 1),
			       "");
		ep_buffer_text(&page.text, ", and all points from the oldest on");
		print_remark(&page, 0, EP_STYLE_BOLD);
		ep_vec_for(row, &event->rows)
			print_row(&page, event, row);
		ep_trend_say_minor_rows(&page.text, trend, event);
		print_remark(&page, 0, EP_STYLE_DIM);
	}
	fputc('\n', out);
	ep_trend_say_outcome(&page.text, trend);
	print_remark(&page, 0, ep_trend_fails(trend) ? EP_STYLE_RED : EP_STYLE_BOLD);
	ep_buffer_free(&page.text);
}
