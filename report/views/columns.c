#include "report/views/columns.h"

#include <inttypes.h>
#include <strings.h>

#include "lib/base/text.h"
#include "lib/profile/function_name.h"
#include "report/info/summary.h"

#define NARROWEST_COLUMN 4

static const struct {
	const char *title, *perf_name;
} costs[] = {
	[EP_SHOW_SELF] = { "Self", "overhead" },
	[EP_SHOW_TOTAL] = { "Total", "overhead_children" },
	[EP_SHOW_SAMPLES] = { "Samples", "sample" },
	[EP_SHOW_PERIOD] = { "Period", "period" },
	[EP_SHOW_BYTES] = { "Bytes", "heap_bytes" },
	[EP_SHOW_ERROR] = { "Error", "heap_error" },
	[EP_SHOW_BLOCKS] = { "Blocks", "heap_blocks" },
};

void ep_columns_add(ep_table_columns *columns, struct ep_table_column column)
{
	ep_vec_for(known, columns)
		if (known->kind == column.kind && known->index == column.index)
			return;
	ep_vec_push(columns, column);
}

int ep_columns_parse(ep_table_columns *columns, const char *text, struct ep_sort *sort,
		     struct ep_error *err)
{
	EP_CLEANUP(ep_string_vec_free) ep_string_vec names = { 0 };
	ep_text_split(&names, text, ',');
	ep_vec_for(name, &names) {
		enum ep_column_kind kind = 0;
		while (kind < EP_SHOW_KEY &&
		       (kind >= EP_SHOW_BYTES || strcasecmp(*name, costs[kind].title) != 0) &&
		       strcasecmp(*name, costs[kind].perf_name) != 0)
			kind++;
		int key = kind == EP_SHOW_KEY ? ep_sort_add(sort, *name, err) : 0;
		if (key < 0)
			return -1;
		ep_columns_add(columns, (struct ep_table_column){ kind, (uint32_t)key });
	}
	return names.count ? 0
			   : ep_fail(err, EP_ERR_USAGE, 0, NULL, "-F/--fields: the list is empty");
}

void ep_columns_spread(ep_table_columns *spread, const ep_table_columns *columns,
		       const struct ep_profile *profile, const struct ep_listing *listing)
{
	spread->count = 0;
	ep_vec_for(column, columns) {
		if (column->kind == EP_SHOW_KEY)
			ep_vec_push(spread, *column);
		for (uint32_t i = 0; column->kind != EP_SHOW_KEY && i < listing->events.count; i++)
			if (ep_column_applies(
				    column, profile->events.items[listing->events.items[i]].evsel))
				ep_vec_push(spread, { column->kind, i });
	}
}

const char *ep_column_title(const struct ep_table_column *column, const struct ep_sort *sort)
{
	return column->kind == EP_SHOW_KEY ? ep_sort_title(sort, column->index)
					   : costs[column->kind].title;
}

bool ep_column_is_numeric(const struct ep_table_column *column, const struct ep_sort *sort)
{
	return column->kind != EP_SHOW_KEY || sort->keys[column->index]->kind >= EP_VALUE_NUMBER;
}

double ep_column_percent(const struct ep_table_column *column, const struct ep_listing *listing,
			 const struct ep_line *line)
{
	const struct ep_row_weights *of_event = &line->costs[column->index];
	return ep_weight_percent(
		column->kind == EP_SHOW_SELF ? of_event->self : of_event->total,
		line->histogram->profile->events.items[listing->events.items[column->index]].whole);
}

const char *ep_column_text(ep_buffer *out, const struct ep_table_column *column,
			   const struct ep_listing *listing, const struct ep_line *line)
{
	const struct ep_profile *profile = line->histogram->profile;
	out->count = 0;
	if (column->kind <= EP_SHOW_TOTAL)
		ep_buffer_printf(out, "%.2f%%", ep_column_percent(column, listing, line));
	else if (column->kind == EP_SHOW_SAMPLES)
		ep_buffer_printf(out, "%" PRIu64, line->costs[column->index].self.samples);
	else if (column->kind == EP_SHOW_ERROR)
		ep_buffer_printf(out, "%" PRIu64, ep_weight_error(line->costs[column->index].self));
	else if (column->kind == EP_SHOW_BLOCKS)
		ep_buffer_printf(out, "%" PRIu64,
				 ep_weight_blocks(line->costs[column->index].self));
	else if (column->kind == EP_SHOW_PERIOD || column->kind == EP_SHOW_BYTES)
		ep_buffer_printf(out, "%" PRId64, line->costs[column->index].self.period);
	else if (column->index < line->end_key)
		ep_sort_key_show(profile->sort.keys[column->index], out, &profile->catalog,
				 ep_line_value(line, column->index));
	return ep_buffer_string(out);
}

const char *ep_column_readable_text(ep_buffer *out, const struct ep_table_column *column,
				    const struct ep_listing *listing, const struct ep_line *line)
{
	if (column->kind == EP_SHOW_ERROR) {
		out->count = 0;
		ep_buffer_text(out, ep_show_error(line->costs[column->index].self).text);
		return ep_buffer_string(out);
	}
	if (column->kind != EP_SHOW_PERIOD && column->kind != EP_SHOW_BYTES)
		return ep_column_text(out, column, listing, line);
	const struct ep_evsel *evsel =
		line->histogram->profile->events.items[listing->events.items[column->index]].evsel;
	if (ep_measure(evsel).unit != EP_UNIT_BYTES && ep_value_scale(evsel) == 1)
		return ep_column_text(out, column, listing, line);
	out->count = 0;
	ep_buffer_text(out, ep_show_value(evsel, line->costs[column->index].self.period).text);
	return ep_buffer_string(out);
}

size_t ep_value_shorten(ep_buffer *out, const struct ep_sort_key *key, const char *safe,
			size_t width)
{
	if (key->kind == EP_VALUE_FUNCTION)
		return ep_function_shorten(out, safe, width);
	return key->kind == EP_VALUE_PATH ? ep_path_shorten(out, safe, width)
					  : ep_text_fit(out, safe, width);
}

void ep_columns_squeeze(const ep_table_columns *columns, const struct ep_sort *sort, size_t *widths,
			size_t room)
{
	size_t used = 0;
	for (size_t i = 0; i < columns->count; i++) {
		if (!ep_column_is_numeric(&columns->items[i], sort))
			widths[i] = EP_MIN(widths[i], EP_MAX(room, NARROWEST_COLUMN));
		used += widths[i];
	}
	for (; used > room; used--) {
		size_t *widest = NULL;
		for (size_t i = 0; i < columns->count; i++)
			if (!ep_column_is_numeric(&columns->items[i], sort) &&
			    widths[i] > (widest ? *widest : NARROWEST_COLUMN))
				widest = &widths[i];
		if (!widest)
			break;
		--*widest;
	}
}
