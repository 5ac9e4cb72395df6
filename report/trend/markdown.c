#include "lib/base/text.h"
#include "report/trend/views.h"

#define MOST_BARS 30
#define MOST_STEADY_ROWS 20
#define NAME_WIDTH 80

/* Also empties the text. */
static void print_text(FILE *out, const char *before, ep_buffer *safe, const char *after)
{
	fputs(before, out);
	EP_AUTO_BUFFER ep_buffer escaped = { 0 };
	ep_text_markdown(&escaped, ep_buffer_string(safe));
	fputs(ep_buffer_string(&escaped), out);
	fputs(after, out);
	safe->count = 0;
}

static void print_row(const struct ep_trend *trend, const struct ep_trend_event *event,
		      const struct ep_trend_row *row, FILE *out)
{
	EP_AUTO_BUFFER ep_buffer text = { 0 };
	ep_trend_say_name(&text, row, NAME_WIDTH);
	print_text(out, "| ", &text, " | ");
	ep_text_escape(&text, row->object ? row->object : "", "");
	print_text(out, "", &text, " | ");
	fputs(ep_trend_show_cost(trend, event, row, row->costs[event->points.count - 1].cost).text,
	      out);
	ep_trend_sparkline(&text, event, row, MOST_BARS);
	print_text(out, " | ", &text, " | ");
	ep_vec_for(change, &row->changes) {
		ep_trend_say_change(&text, trend, event, row, change);
		print_text(out, change == row->changes.items ? "" : "<br>", &text, "");
	}
	fputs(" |\n", out);
}

void ep_trend_markdown(const struct ep_trend *trend, FILE *out)
{
	EP_AUTO_BUFFER ep_buffer text = { 0 };
	ep_trend_say_outcome(&text, trend);
	print_text(out, "### ", &text, "\n\n");
	ep_trend_say_points(&text, trend);
	ep_buffer_text(&text, " ");
	ep_trend_say_conditions(&text, trend);
	print_text(out, "", &text, "\n");
	ep_vec_for(event, &trend->events) {
		ep_trend_say_event(&text, event);
		print_text(out, "\n**", &text,
			   "**\n\n| Function | Object | Newest | Points | Changes "
			   "|\n|---|---|--:|---|---|\n");
		size_t steady = 0;
		ep_vec_for(row, &event->rows)
			if (row->changes.count || ++steady <= MOST_STEADY_ROWS)
				print_row(trend, event, row, out);
		if (steady > MOST_STEADY_ROWS)
			fprintf(out, "\n%zu more without a change are not shown.\n",
				steady - MOST_STEADY_ROWS);
	}
}
