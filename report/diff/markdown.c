/* A comment for a pull request: the outcome first, and within the size that GitHub and GitLab
 * accept. */
#include "lib/base/text.h"
#include "lib/profile/function_name.h"
#include "report/diff/views.h"
#include "report/diff/wording.h"

#define MOST_ROWS 30
#define NAME_WIDTH 80

struct comment {
	const struct ep_comparison *comparison;
	const struct ep_diff_view_options *options;
	FILE *out;
	ep_buffer text;
};

/* Also empties the text. */
static void print_text(struct comment *c, const char *before, const char *after)
{
	if (!c->text.count)
		return;
	fputs(before, c->out);
	EP_AUTO_BUFFER ep_buffer escaped = { 0 };
	ep_text_markdown(&escaped, ep_buffer_string(&c->text));
	fputs(ep_buffer_string(&escaped), c->out);
	fputs(after, c->out);
	c->text.count = 0;
}

static void print_name(struct comment *c, const char *name)
{
	EP_AUTO_FREE char *safe = ep_text_safe(name ? name : "");
	ep_function_shorten(&c->text, safe, NAME_WIDTH);
	print_text(c, " ", "");
	fputs(" |", c->out);
}

static void print_titles(struct comment *c, const char *name, const char *object)
{
	fprintf(c->out,
		"\n| %s | %s | Base | New | Change | Interval | Verdict |\n"
		"|---|---|--:|--:|--:|--:|---|\n",
		name, object);
}

static void print_row(struct comment *c, const struct ep_diff_event *event,
		      const struct ep_diff_row *row, const char *name, const char *object)
{
	struct ep_diff_cells cells = ep_diff_cells(c->comparison, event, row);
	const char *bold = row->verdict == EP_UNCLEAR ? "" : "**";
	fputc('|', c->out);
	print_name(c, name);
	print_name(c, object);
	fprintf(c->out, " %s | %s | %s%s%s | %s | %s%s%s%s |\n", cells.base.text, cells.new.text,
		bold, cells.change.text, bold, cells.interval.text, bold,
		ep_diff_show_verdict(event, row), bold, row->fails_gate ? ", fails the gate" : "");
}

static void print_sampled_event(struct comment *c, const struct ep_diff_event *event)
{
	ep_text_escape(&c->text, event->name, "");
	print_text(c, "\n**", "**: ");
	ep_diff_say_measure(&c->text, c->comparison, event);
	print_text(c, "", "\n");
	print_titles(c, "Function", "Object");
	if (!c->comparison->options.normalize)
		print_row(c, event, &event->total, "(total)", NULL);
	size_t shown = 0;
	ep_vec_for(row, &event->rows) {
		if (c->options->all_rows || row->fails_gate ||
		    (ep_diff_row_is_notable(row) && shown < MOST_ROWS)) {
			EP_AUTO_BUFFER ep_buffer name = { 0 };
			ep_diff_put_name(&name, row->function, row->call);
			print_row(c, event, row, ep_buffer_string(&name), row->object);
			shown++;
		}
	}
	if (shown < event->rows.count)
		fprintf(c->out, "\n%s more not shown.\n",
			ep_show_count(event->rows.count - shown).text);
	ep_vec_for(row, &event->rows) {
		ep_diff_say_cause(&c->text, c->comparison, event, row);
		print_text(c, "\n", "\n");
	}
	ep_diff_say_drift(&c->text, event);
	print_text(c, "\n", "\n");
}

void ep_diff_markdown(const struct ep_comparison *comparison,
		      const struct ep_diff_view_options *options, FILE *out)
{
	struct comment c = { comparison, options, out };
	ep_diff_say_outcome(&c.text, comparison);
	print_text(&c, "### ", "\n\n");
	for (int side = 0; side < EP_SIDES; side++) {
		ep_diff_say_side(&c.text, comparison, side);
		print_text(&c, side == EP_BASE ? "- Base: " : "- New: ", "\n");
	}
	ep_vec_for(warning, &comparison->warnings.lines) {
		ep_text_escape(&c.text, *warning, "");
		print_text(&c, "- **Warning:** ", "\n");
	}
	if (comparison->resources.count)
		print_titles(&c, "Each run", "");
	ep_vec_for(event, &comparison->resources)
		print_row(&c, event, &event->total, event->name, NULL);
	if (comparison->of_counts)
		print_titles(&c, "Event", "Unit");
	ep_vec_for(event, &comparison->events) {
		if (comparison->of_counts)
			print_row(&c, event, &event->total, event->name, event->measure.own_unit);
		else
			print_sampled_event(&c, event);
	}
	ep_diff_say_method(&c.text, comparison);
	print_text(&c, "\n", "\n");
	ep_buffer_free(&c.text);
}
