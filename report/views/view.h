/* The ways to print a profile. */
#pragma once
#include "lib/base/terminal.h"
#include "lib/profile/graph.h"
#include "report/views/columns.h"

struct ep_graph_options {
	bool wanted; /* Under each row. */
	enum ep_graph_kind kind;
	bool with_inlined;
	double percent_limit; /* Branches with a smaller share of the event are left out, */
	uint64_t max_depth;   /* and so are deeper ones. */
	const char *callers_of, *callees_of; /* One function's graphs, in place of the rows. */
};

struct ep_view_options {
	struct ep_listing_options listing;
	struct ep_graph_options graph;
	ep_table_columns columns;
	enum ep_weighing weighing;
	const char *separator; /* Between the columns of text, in place of padding. */
	struct ep_terminal terminal;
	struct ep_notes *notes;
	bool time_of_day; /* Show starts as such. */
	/* For the page: */
	const char *filters; /* As options; NULL for none. */
	const ep_string_vec *source_dirs;
};

typedef void ep_view(const struct ep_profile *profile, const struct ep_view_options *options,
		     FILE *out);

ep_view ep_view_text, ep_view_markdown, ep_view_csv, ep_view_json;
ep_view ep_view_waits, ep_view_waits_json, ep_view_wall, ep_view_wall_json;
ep_view ep_view_processes, ep_view_processes_json;

/* Parts of the text views: what was recorded, and the table of waits, which returns the number of
 * rows that it left out. */
ep_view ep_view_heading;
size_t ep_wait_places_print(const struct ep_waits *waits, const struct ep_view_options *options,
			    struct ep_weight whole, FILE *out);
