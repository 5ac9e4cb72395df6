/* One page with a chart for each function. It needs no script: a point's tooltip is its title. */
#include <math.h>

#include "lib/base/text.h"
#include "report/trend/views.h"

#define WIDTH 600
#define HEIGHT 110
#define MARGIN 6
#define NAME_WIDTH 100
#define MOST_DOTS 300

static const char head[] =
	"<!doctype html>\n<html lang=\"en\"><meta charset=\"utf-8\">\n"
	"<meta name=\"viewport\" content=\"width=device-width\">\n"
	"<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src "
	"'unsafe-inline'\">\n"
	"<title>evprof trend</title>\n<style>\n"
	":root { color-scheme: light dark; --dim: #59636e; --line: #0b62c4; --slower: #c22; "
	"--faster: #17702f; --host: #8a6100 }\n"
	"@media (prefers-color-scheme: dark) { :root { --dim: #a0a8b3; --line: #6cb2ff; --slower: "
	"#ff8577; --faster: #5fd07c; --host: #e3b341 } }\n"
	"body { font: 15px/1.4 system-ui, sans-serif; max-width: 90rem; margin: auto; padding: "
	"1rem; overflow-wrap: anywhere }\n"
	"h1 { font-size: 1.2rem } h2 { font-size: 1.1rem } h3 { font: 600 0.95rem ui-monospace, "
	"monospace; margin: 0 }\n"
	".rows { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(26rem, 100%), "
	"1fr)); gap: 1.5rem }\n"
	"small { color: var(--dim); font-weight: 400 } p { margin: 0.2rem 0 }\n"
	".ends { display: flex; justify-content: space-between; gap: 1rem }\n"
	"svg { display: block; width: 100%; background: #8881; color: var(--line) }\n"
	"polyline, line { fill: none; stroke: currentColor; stroke-width: 1.5 } circle { fill: "
	"currentColor }\n"
	"circle:hover { r: 5px } .outlier { fill: transparent; stroke: var(--dim) }\n"
	".slower { color: var(--slower) } .faster { color: var(--faster) } .host { color: "
	"var(--host); stroke-dasharray: 4 }\n"
	"</style>\n<main>\n";

/* Also empties the text. */
static void print_text(FILE *out, const char *before, ep_buffer *safe, const char *after)
{
	fputs(before, out);
	ep_text_print_xml(out, ep_buffer_string(safe));
	fputs(after, out);
	safe->count = 0;
}

static double x_of(const struct ep_trend_event *event, double point)
{
	return MARGIN + (WIDTH - 2 * MARGIN) * (point + 0.5) / (double)event->points.count;
}

static double y_of(double cost, double highest)
{
	return HEIGHT - MARGIN - (HEIGHT - 2 * MARGIN) * (highest > 0 ? cost / highest : 0);
}

static const char *class_of(const struct ep_change *change)
{
	return change->kind == EP_CHANGE_OF_SETUP ? "host"
	       : change->after > change->before	  ? "slower"
						  : "faster";
}

static void print_mark(const struct ep_trend_event *event, const char *class, size_t at, FILE *out)
{
	double x = x_of(event, (double)at - 0.5);
	fprintf(out, "<line class=\"%s\" x1=\"%.1f\" x2=\"%.1f\" y2=\"%d\"/>", class, x, x, HEIGHT);
}

static void print_chart(const struct ep_trend *trend, const struct ep_trend_event *event,
			const struct ep_trend_row *row, double highest, FILE *out)
{
	size_t count = event->points.count;
	fprintf(out, "<svg viewBox=\"0 0 %d %d\" role=\"img\" aria-label=\"Cost at each point\">",
		WIDTH, HEIGHT);
	ep_vec_for(change, &row->changes)
		if (change->kind == EP_CHANGE_STEP)
			print_mark(event, class_of(change), change->at, out);
	fputs("<polyline points=\"", out);
	for (size_t i = 0; i < count; i++)
		fprintf(out, "%.1f,%.1f ", x_of(event, (double)i),
			y_of(row->costs[i].cost, highest));
	fputs("\"/>\n", out);
	EP_AUTO_BUFFER ep_buffer text = { 0 };
	for (size_t i = 0; i < count; i++) {
		const struct ep_observation *seen = &row->costs[i];
		if (seen->follows_other_setup)
			print_mark(event, "host", i, out);
		if (count > MOST_DOTS && !seen->is_outlier)
			continue;
		fprintf(out, "<circle %scx=\"%.1f\" cy=\"%.1f\" r=\"%d\">",
			seen->is_outlier ? "class=\"outlier\" " : "", x_of(event, (double)i),
			y_of(seen->cost, highest), seen->is_outlier ? 4 : 2);
		ep_text_escape(&text, ep_trend_label(trend, event, i), "");
		ep_buffer_printf(&text, ": %s, from %u run%s%s",
				 ep_trend_show_cost(trend, event, row, seen->cost).text, seen->runs,
				 seen->runs == 1 ? "" : "s",
				 seen->is_outlier ? "; an outlier" : "");
		print_text(out, "<title>", &text, "</title></circle>");
	}
	fputs("</svg>\n", out);
}

static void print_row(const struct ep_trend *trend, const struct ep_trend_event *event,
		      const struct ep_trend_row *row, FILE *out)
{
	EP_AUTO_BUFFER ep_buffer text = { 0 };
	double highest = 0;
	for (size_t i = 0; i < event->points.count; i++)
		highest = fmax(highest, row->costs[i].cost);
	ep_trend_say_name(&text, row, NAME_WIDTH);
	print_text(out, "<section><h3>", &text, " ");
	ep_text_escape(&text, row->object ? row->object : "", "");
	print_text(out, "<small>", &text, "</small></h3>\n");
	print_chart(trend, event, row, highest, out);
	ep_text_escape(&text, ep_trend_label(trend, event, 0), "");
	print_text(out, "<small class=\"ends\"><span>", &text, "</span>");
	fprintf(out, "<span>height: 0 to %s</span>",
		ep_trend_show_cost(trend, event, row, highest).text);
	ep_text_escape(&text, ep_trend_label(trend, event, event->points.count - 1), "");
	print_text(out, "<span>", &text, "</span></small>\n");
	ep_vec_for(change, &row->changes) {
		fprintf(out, "<p class=\"%s\">", class_of(change));
		ep_trend_say_change(&text, trend, event, row, change);
		print_text(out, "", &text, "</p>\n");
	}
	fputs("</section>\n", out);
}

void ep_trend_page(const struct ep_trend *trend, FILE *out)
{
	EP_AUTO_BUFFER ep_buffer text = { 0 };
	fputs(head, out);
	ep_trend_say_outcome(&text, trend);
	print_text(out, "<h1>", &text, "</h1>\n");
	ep_trend_say_points(&text, trend);
	print_text(out, "<p>", &text, "</p>\n");
	ep_trend_say_conditions(&text, trend);
	print_text(out, "<p class=\"host\">", &text, "</p>\n");
	ep_vec_for(event, &trend->events) {
		ep_trend_say_event(&text, event);
		print_text(out, "<h2>", &text,
			   " <small>per run</small></h2>\n<div class=\"rows\">\n");
		ep_vec_for(row, &event->rows)
			print_row(trend, event, row, out);
		ep_trend_say_minor_rows(&text, trend, event);
		print_text(out, "</div>\n<p><small>", &text, "</small></p>\n");
	}
	fputs("</main></html>\n", out);
}
