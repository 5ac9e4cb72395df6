/* What `report` was asked for, and how that becomes a way to load and a way to view. */
#pragma once
#include "format/load.h"
#include "report/views/view.h"

enum ep_report_format {
	EP_REPORT_TEXT,
	EP_REPORT_JSON,
	EP_REPORT_CSV,
	EP_REPORT_MARKDOWN,
	EP_REPORT_FOLDED,
	EP_REPORT_HTML,
	EP_REPORT_SVG,
};

/* Zero is the default. */
struct ep_request {
	struct ep_profile_options loading;
	struct ep_view_options view;
	ep_view *print;

	const char *format_name, *output, *sort, *fields, *call_graph;
	enum ep_report_format format;
	const char *subject;   /* The option that chose another view than the rows, or NULL. */
	const char *shaped_by; /* The last option that says what the rows are to be, or NULL. */
	bool children, no_children, no_inline, show_samples, show_period, branch_mode, memory_mode;
};

extern const struct ep_option ep_request_output_option_table[], ep_request_row_option_table[],
	ep_request_graph_option_table[];

/* Whether a word starts as the value of -g does. */
bool ep_request_is_graph_value(const char *word);
/* Once the options are parsed: fills in `loading`, `view`, `print` and `format`. */
int ep_request_complete(struct ep_request *request, struct ep_error *err);
void ep_request_free(struct ep_request *request);
