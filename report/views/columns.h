/* Which columns a table has, and what stands in their cells. */
#pragma once
#include "report/views/listing.h"

enum ep_column_kind {
	EP_SHOW_SELF,
	EP_SHOW_TOTAL,
	EP_SHOW_SAMPLES,
	EP_SHOW_PERIOD,
	/* Only for an event that has blocks: */
	EP_SHOW_BYTES,
	EP_SHOW_ERROR,
	EP_SHOW_BLOCKS,
	EP_SHOW_KEY,
};

struct ep_table_column {
	enum ep_column_kind kind;
	uint32_t index; /* Of the sort key; or once spread, of the listing's event. */
};

typedef EP_VEC(struct ep_table_column) ep_table_columns;

static inline bool ep_column_applies(const struct ep_table_column *column,
				     const struct ep_evsel *evsel)
{
	return column->kind < EP_SHOW_BYTES || column->kind == EP_SHOW_KEY ||
	       ep_evsel_has_blocks(evsel);
}

/* Appends the columns that -F names, and adds the keys among them to the sort. */
int ep_columns_parse(ep_table_columns *columns, const char *text, struct ep_sort *sort,
		     struct ep_error *err);
/* Appends the column unless it is there. */
void ep_columns_add(ep_table_columns *columns, struct ep_table_column column);
/* Replaces `spread` with the columns, those of costs once for each of the listing's events. */
void ep_columns_spread(ep_table_columns *spread, const ep_table_columns *columns,
		       const struct ep_profile *profile, const struct ep_listing *listing);

const char *ep_column_title(const struct ep_table_column *column, const struct ep_sort *sort);
/* Whether it lines up on the right. */
bool ep_column_is_numeric(const struct ep_table_column *column, const struct ep_sort *sort);
/* For a column of self or total. */
double ep_column_percent(const struct ep_table_column *column, const struct ep_listing *listing,
			 const struct ep_line *line);
/* Replaces the buffer's contents with the cell's text, not yet escaped, and returns that. */
const char *ep_column_text(ep_buffer *out, const struct ep_table_column *column,
			   const struct ep_listing *listing, const struct ep_line *line);
/* The same for people, to whom a period in bytes is shown as "64.0 MiB". */
const char *ep_column_readable_text(ep_buffer *out, const struct ep_table_column *column,
				    const struct ep_listing *listing, const struct ep_line *line);
/* Appends safe text within width columns, shortened as suits the key. Returns the columns used. */
size_t ep_value_shorten(ep_buffer *out, const struct ep_sort_key *key, const char *safe,
			size_t width);
/* Numbers keep their width. The widest names give way until all add up to `room`, or are narrow. */
void ep_columns_squeeze(const ep_table_columns *columns, const struct ep_sort *sort, size_t *widths,
			size_t room);
