#include "report/views/grid.h"

#include <stdarg.h>

#include "lib/base/clock.h"
#include "lib/base/text.h"

#define GAP 2

void ep_grid_add(struct ep_grid *grid, const char *format, ...)
{
	char *text;
	va_list arguments;
	va_start(arguments, format);
	if (vasprintf(&text, format, arguments) < 0)
		ep_out_of_memory();
	va_end(arguments);
	ep_vec_push(&grid->cells, text);
}

void ep_grid_add_name(struct ep_grid *grid, const char *name)
{
	ep_vec_push(&grid->cells, ep_text_safe(name));
}

void ep_grid_add_ms(struct ep_grid *grid, uint64_t ns)
{
	ep_grid_add(grid, "%.1f", (double)ns / EP_NS_PER_MS);
}

void ep_grid_add_titles(struct ep_grid *grid, const char *titles)
{
	ep_text_split(&grid->cells, titles, '|');
	grid->columns = grid->cells.count;
}

void ep_grid_print(struct ep_grid *grid, const struct ep_terminal *terminal, FILE *out)
{
	EP_AUTO_FREE size_t *widths = ep_alloc_zeroed(grid->columns, sizeof(*widths));
	for (size_t i = 0; i < grid->cells.count; i++)
		widths[i % grid->columns] =
			EP_MAX(widths[i % grid->columns],
			       EP_MIN(ep_text_width(grid->cells.items[i]), EP_GRID_WIDEST));
	EP_AUTO_BUFFER ep_buffer line = { 0 }, fitted = { 0 };
	for (size_t i = 0; i < grid->cells.count; i++) {
		size_t column = i % grid->columns, width = ep_text_width(grid->cells.items[i]);
		int padding = (int)(widths[column] - EP_MIN(widths[column], width));
		bool is_number = column < grid->number_columns,
		     is_last = column + 1 == grid->columns;
		ep_buffer_printf(&line, "%*s%s%*s", is_number ? padding : 0, "",
				 grid->cells.items[i],
				 is_last ? 0 : GAP + (is_number ? 0 : padding), "");
		if (!is_last)
			continue;
		bool is_title = i < grid->columns;
		while (line.count && *ep_vec_last(&line) == ' ')
			line.count--;
		ep_text_fit(&fitted, ep_buffer_string(&line), terminal->width);
		fprintf(out, "%s%s%s\n", is_title ? ep_style(terminal, EP_STYLE_DIM) : "",
			ep_buffer_string(&fitted),
			is_title ? ep_style(terminal, EP_STYLE_PLAIN) : "");
		line.count = fitted.count = 0;
	}
	ep_string_vec_free(&grid->cells);
}
