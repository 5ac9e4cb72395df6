#include <inttypes.h>

#include "lib/base/number.h"
#include "lib/base/text.h"
#include "lib/profile/histogram.h"
#include "report/annotate/print.h"

#define HOTTEST_ROWS 5
#define CONTEXT_ROWS 12
#define ALWAYS_FULL_ROWS 150
#define SHARE_WIDTH 8
#define HOT_PERCENT 10.0
#define WARM_PERCENT 1.0

struct printer {
	const struct ep_annotation *annotation;
	const struct ep_annotation_style *style;
	struct ep_weight total; /* The function's: what percentages are of. */
	bool has_calls;
	int address_width;
	ep_buffer line;
	FILE *out;
};

/* Prints the line, cut to the terminal's width. */
static void end_line(struct printer *printer, enum ep_style style)
{
	const struct ep_terminal *terminal = &printer->style->terminal;
	ep_buffer *line = &printer->line;
	while (line->count && line->items[line->count - 1] == ' ')
		line->count--;
	EP_AUTO_BUFFER ep_buffer fitted = { 0 };
	ep_text_fit(&fitted, ep_buffer_string(line), terminal->width);
	fprintf(printer->out, "%s%s%s\n", ep_style(terminal, style), ep_buffer_string(&fitted),
		ep_style(terminal, EP_STYLE_PLAIN));
	line->count = 0;
}

static void put_share(struct printer *printer, struct ep_weight weight)
{
	if (!weight.samples)
		ep_buffer_printf(&printer->line, "%*s", SHARE_WIDTH, "");
	else if (printer->style->show_samples)
		ep_buffer_printf(&printer->line, "%*" PRIu64, SHARE_WIDTH, weight.samples);
	else
		ep_buffer_printf(&printer->line, "%*.2f%%", SHARE_WIDTH - 1,
				 ep_weight_percent(weight, printer->total));
}

static enum ep_style put_cost(struct printer *printer, struct ep_cost cost)
{
	put_share(printer, cost.self);
	if (printer->has_calls)
		put_share(printer, cost.called);
	ep_buffer_text(&printer->line, "  ");
	ep_weight_add(&cost.self, cost.called);
	double percent = ep_weight_percent(cost.self, printer->total);
	return percent >= HOT_PERCENT	 ? EP_STYLE_RED
	       : percent >= WARM_PERCENT ? EP_STYLE_YELLOW
					 : EP_STYLE_PLAIN;
}

static void print_title(struct printer *printer, const char *title)
{
	ep_buffer_printf(&printer->line, "%*s%*s  %s", SHARE_WIDTH, "Self",
			 printer->has_calls ? SHARE_WIDTH : 0, printer->has_calls ? "Called" : "",
			 title);
	fputc('\n', printer->out);
	end_line(printer, EP_STYLE_BOLD);
}

static void put_place(struct printer *printer, const struct ep_annotation_row *row)
{
	ep_buffer_printf(&printer->line, "%s:%u", ep_basename(row->file), row->line);
	if (*row->inlined)
		ep_buffer_printf(&printer->line, " (%s)", row->inlined);
}

static void put_placed_line(struct printer *printer, const struct ep_annotation_row *row)
{
	put_place(printer, row);
	ep_buffer_printf(&printer->line, "  %s", row->text + strspn(row->text, " "));
}

static void put_instruction(struct printer *printer, const struct ep_annotation_row *row)
{
	ep_buffer_printf(&printer->line, "%c %*" PRIx64 "  %s", row->is_jumped_to ? '>' : ' ',
			 printer->address_width, row->address, row->text);
	if (*row->target && *row->target != '+')
		ep_buffer_printf(&printer->line, " <%s>", row->target);
}

static void print_hottest(struct printer *printer, const char *title,
			  const ep_annotation_rows *rows, const ep_u32_vec *hot)
{
	if (hot->count)
		print_title(printer, title);
	for (size_t i = 0; i < EP_MIN(hot->count, HOTTEST_ROWS); i++) {
		const struct ep_annotation_row *row = &rows->items[hot->items[i]];
		enum ep_style style = put_cost(printer, row->cost);
		if (row->kind == EP_ROW_LINE) {
			put_placed_line(printer, row);
		} else {
			put_instruction(printer, row);
			if (*row->file)
				ep_buffer_printf(&printer->line, "  # %s:%u",
						 ep_basename(row->file), row->line);
		}
		end_line(printer, style);
	}
}

static void print_source(struct printer *printer)
{
	ep_vec_for(row, &printer->annotation->source) {
		if (row->kind == EP_ROW_FILE) {
			print_title(printer, row->text);
			continue;
		}
		enum ep_style style = put_cost(printer, row->cost);
		if (row->kind == EP_ROW_GAP)
			ep_buffer_text(&printer->line, "  ...");
		else
			ep_buffer_printf(&printer->line, "%5u  %s", row->line, row->text);
		end_line(printer, style);
	}
}

static bool is_near_cost(const ep_annotation_rows *rows, size_t at)
{
	size_t end = EP_MIN(rows->count, at + CONTEXT_ROWS + 1);
	for (size_t i = at - EP_MIN(at, CONTEXT_ROWS); i < end; i++)
		if (!ep_cost_is_zero(rows->items[i].cost))
			return true;
	return false;
}

static void print_left_out(struct printer *printer, size_t *instructions)
{
	if (!*instructions)
		return;
	put_cost(printer, (struct ep_cost){ 0 });
	ep_buffer_printf(&printer->line, "... %s without samples",
			 ep_show_count(*instructions).text);
	end_line(printer, EP_STYLE_DIM);
	*instructions = 0;
}

static void print_code(struct printer *printer)
{
	const ep_annotation_rows *rows = &printer->annotation->code;
	if (!rows->count)
		return;
	bool full = printer->style->full || rows->count <= ALWAYS_FULL_ROWS;
	print_title(printer, printer->annotation->is_disassembled ? "Instructions" : "Addresses");
	size_t left_out = 0;
	for (size_t i = 0; i < rows->count; i++) {
		const struct ep_annotation_row *row = &rows->items[i];
		if (row->kind == EP_ROW_LINE && printer->style->hide_source)
			continue;
		if (!full && !is_near_cost(rows, i)) {
			left_out += row->kind == EP_ROW_INSTRUCTION;
			continue;
		}
		print_left_out(printer, &left_out);
		enum ep_style style = put_cost(printer, row->cost);
		if (row->kind == EP_ROW_LINE)
			put_placed_line(printer, row);
		else
			put_instruction(printer, row);
		end_line(printer, row->kind == EP_ROW_LINE ? EP_STYLE_CYAN : style);
	}
	print_left_out(printer, &left_out);
}

static void print_heading(struct printer *printer, const struct ep_profile_event *event)
{
	const struct ep_annotation *annotation = printer->annotation;
	const struct ep_terminal *terminal = &printer->style->terminal;
	EP_AUTO_FREE char *event_name = ep_text_safe(event->evsel->name);
	fprintf(printer->out, "%s%s%s in %s\n%.2f%% of %s itself (%s sample%s)",
		ep_style(terminal, EP_STYLE_BOLD), annotation->name,
		ep_style(terminal, EP_STYLE_PLAIN), annotation->object,
		ep_weight_percent(annotation->cost.self, event->whole), event_name,
		ep_show_count(annotation->cost.self.samples).text,
		annotation->cost.self.samples == 1 ? "" : "s");
	if (printer->has_calls)
		fprintf(printer->out, ", %.2f%% with what it called",
			ep_weight_percent(printer->total, event->whole));
	fputc('\n', printer->out);
	ep_vec_for(note, &annotation->notes)
		fprintf(printer->out, "note: %s\n", *note);
}

void ep_annotation_print(const struct ep_annotation *annotation,
			 const struct ep_profile_event *event,
			 const struct ep_annotation_style *style, FILE *out)
{
	struct printer printer = { annotation, style, annotation->cost.self, .out = out };
	ep_weight_add(&printer.total, annotation->cost.called);
	printer.has_calls = annotation->cost.called.samples;
	printer.address_width = snprintf(NULL, 0, "%" PRIx64, annotation->start + annotation->size);

	print_heading(&printer, event);
	if (!style->hide_source)
		print_hottest(&printer, "Hottest lines", &annotation->source,
			      &annotation->hot_lines);
	if (!style->hide_code && annotation->is_disassembled)
		print_hottest(&printer, "Hottest instructions", &annotation->code,
			      &annotation->hot_instructions);
	if (!style->hide_source)
		print_source(&printer);
	if (!style->hide_code)
		print_code(&printer);
	ep_buffer_free(&printer.line);
}
