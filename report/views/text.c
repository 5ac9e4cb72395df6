#include "lib/base/text.h"
#include "lib/base/number.h"
#include "report/summary.h"
#include "report/views/view.h"

#define GAP 2
#define PERCENT_WIDTH 7
#define NARROWEST_COLUMN 4

struct page {
	const struct ep_histogram *histogram;
	const struct ep_view_options *options;
	FILE *out;
	ep_buffer line, raw, safe;
	size_t samples_width, widths[EP_MAX_SORT_KEYS];
};

/* Prints the line that was built, wrapped. */
static void print_remark(struct page *page, enum ep_style style)
{
	const struct ep_terminal *terminal = &page->options->terminal;
	if (!page->line.count)
		return;
	page->safe.count = 0;
	ep_text_wrap(&page->safe, ep_buffer_string(&page->line), 0, terminal->width);
	page->safe.count--;
	fprintf(page->out, "%s%s%s\n", ep_style(terminal, style), ep_buffer_string(&page->safe),
		ep_style(terminal, EP_STYLE_PLAIN));
	page->line.count = 0;
}

static void print_file(struct page *page, const struct ep_recording *recording)
{
	ep_summary_subject(&page->line, recording);
	print_remark(page, EP_STYLE_BOLD);
	ep_summary_host(&page->line, &recording->header);
	print_remark(page, EP_STYLE_DIM);
	if (recording->runs.count > 1)
		ep_buffer_printf(&page->line, "%zu runs", recording->runs.count);
	else if (recording->runs.items[0].ended)
		ep_summary_run(&page->line, &recording->runs.items[0]);
	print_remark(page, EP_STYLE_DIM);
	ep_summary_state(&page->line, recording);
	print_remark(page, EP_STYLE_RED);
}

static const char *value_text(struct page *page, const struct ep_row *row, size_t key)
{
	const struct ep_profile *profile = page->histogram->profile;
	page->raw.count = page->safe.count = 0;
	ep_sort_key_show(profile->sort.keys[key], &page->raw, &profile->catalog,
			 ep_row_value(page->histogram, row, key));
	ep_text_escape(&page->safe, ep_buffer_string(&page->raw), "");
	return ep_buffer_string(&page->safe);
}

/* Takes columns from the widest until all fit. */
static void choose_widths(struct page *page, const struct ep_row *rows, size_t count)
{
	const struct ep_sort *sort = &page->histogram->profile->sort;
	size_t limit = page->options->terminal.width;
	size_t used =
		2 * PERCENT_WIDTH + GAP + (page->samples_width ? page->samples_width + GAP : 0);
	for (size_t key = 0; key < sort->count; key++) {
		size_t width = strlen(sort->keys[key]->title);
		for (size_t i = 0; i < count; i++) {
			size_t wanted = ep_text_width(value_text(page, &rows[i], key));
			width = EP_MAX(width, wanted);
		}
		page->widths[key] = EP_MIN(width, limit);
		used += GAP + page->widths[key];
	}
	for (; used > limit; used--) {
		size_t *widest = page->widths;
		for (size_t key = 1; key < sort->count; key++)
			widest = page->widths[key] > *widest ? &page->widths[key] : widest;
		if (*widest <= NARROWEST_COLUMN)
			break;
		--*widest;
	}
}

static void put_cell(struct page *page, size_t key, const char *text)
{
	const struct ep_sort *sort = &page->histogram->profile->sort;
	size_t width = page->widths[key], wanted = ep_text_width(text);
	int padding = wanted < width ? (int)(width - wanted) : 0;
	bool right = !sort->keys[key]->show;
	ep_buffer_printf(&page->line, "%*s", GAP + (right ? padding : 0), "");
	ep_text_fit(&page->line, text, width);
	if (!right && key + 1 < sort->count)
		ep_buffer_printf(&page->line, "%*s", padding, "");
}

static void print_line(struct page *page)
{
	fprintf(page->out, "%s\n", ep_buffer_string(&page->line));
	page->line.count = 0;
}

static void print_titles(struct page *page)
{
	const struct ep_sort *sort = &page->histogram->profile->sort;
	const struct ep_terminal *terminal = &page->options->terminal;
	ep_buffer_printf(&page->line, "%s%*s%*s", ep_style(terminal, EP_STYLE_DIM), PERCENT_WIDTH,
			 "Self", PERCENT_WIDTH + GAP, "Total");
	if (page->samples_width)
		ep_buffer_printf(&page->line, "%*s", (int)page->samples_width + GAP, "Samples");
	for (size_t key = 0; key < sort->count; key++)
		put_cell(page, key, sort->keys[key]->title);
	ep_buffer_text(&page->line, ep_style(terminal, EP_STYLE_PLAIN));
	print_line(page);
}

static void print_row(struct page *page, const struct ep_row *row, struct ep_weight whole)
{
	const struct ep_terminal *terminal = &page->options->terminal;
	double self = ep_weight_percent(row->self, whole);
	enum ep_style heat = self >= 5	   ? EP_STYLE_RED
			     : self >= 0.5 ? EP_STYLE_YELLOW
					   : EP_STYLE_DIM;
	ep_buffer_printf(&page->line, "%s%6.2f%%%s  %6.2f%%", ep_style(terminal, heat), self,
			 ep_style(terminal, EP_STYLE_PLAIN), ep_weight_percent(row->total, whole));
	if (page->samples_width)
		ep_buffer_printf(&page->line, "%*llu", (int)page->samples_width + GAP,
				 (unsigned long long)row->self.samples);
	for (size_t key = 0; key < page->histogram->profile->sort.count; key++)
		put_cell(page, key, value_text(page, row, key));
	print_line(page);
}

static void print_event(struct page *page, size_t index)
{
	const struct ep_histogram *histogram = page->histogram;
	const struct ep_profile_event *event = &histogram->profile->events.items[index];
	fputc('\n', page->out);
	ep_text_escape(&page->line, event->evsel->name, "");
	ep_buffer_text(&page->line, ": ");
	ep_summary_weight(&page->line, event->evsel, event->weight);
	print_remark(page, EP_STYLE_BOLD);
	ep_summary_quality(&page->line, &event->quality, event->weight.samples);
	print_remark(page, EP_STYLE_DIM);
	if (!event->weight.samples)
		return;

	const struct ep_row *rows = histogram->rows.items + histogram->event_starts.items[index];
	size_t all = histogram->event_starts.items[index + 1] -
		     histogram->event_starts.items[index],
	       count = 0;
	while (count < all &&
	       ep_weight_percent(rows[count].self, event->weight) >= page->options->percent_limit)
		count++;
	size_t digits =
		(size_t)snprintf(NULL, 0, "%llu", (unsigned long long)event->weight.samples);
	page->samples_width = page->options->show_samples ? EP_MAX(digits, strlen("Samples")) : 0;
	choose_widths(page, rows, count);
	fputc('\n', page->out);
	print_titles(page);
	for (size_t i = 0; i < count; i++)
		print_row(page, &rows[i], event->weight);
	if (count < all)
		ep_buffer_printf(&page->line, "%s more rows are below %g%%",
				 ep_show_count(all - count).text, page->options->percent_limit);
	print_remark(page, EP_STYLE_DIM);
}

void ep_view_text(const struct ep_profile *profile, const struct ep_view_options *options,
		  FILE *out)
{
	EP_CLEANUP(ep_histogram_free) struct ep_histogram histogram;
	ep_histogram_build(&histogram, profile);
	struct page page = { &histogram, options, out };
	ep_vec_for(file, &profile->files)
		print_file(&page, file->recording);
	for (size_t i = 0; i < profile->events.count; i++)
		if (ep_event_is_shown(&profile->events.items[i]))
			print_event(&page, i);
	ep_buffer_free(&page.line);
	ep_buffer_free(&page.raw);
	ep_buffer_free(&page.safe);
}
