/* The ways to print a comparison. */
#pragma once
#include "format/json.h"
#include "lib/base/terminal.h"
#include "report/diff/comparison.h"

#define EP_DIFF_FORMATS "text|json|markdown|html|svg"

enum ep_diff_format {
	EP_DIFF_FORMAT_TEXT,
	EP_DIFF_FORMAT_JSON,
	EP_DIFF_FORMAT_MARKDOWN,
	EP_DIFF_FORMAT_HTML,
	EP_DIFF_FORMAT_SVG
};

struct ep_diff_view_options {
	int format;    /* enum ep_diff_format */
	bool all_rows; /* Text and Markdown: also the minor rows that have no verdict. */
	struct ep_terminal terminal;
	struct ep_notes *notes;
};

typedef void ep_diff_view(const struct ep_comparison *comparison,
			  const struct ep_diff_view_options *options, FILE *out);

ep_diff_view ep_diff_text, ep_diff_json, ep_diff_markdown;
/* Differential flame graphs, for samples only. They are in report/html. */
ep_diff_view ep_diff_html, ep_diff_svg;

/* What ep_diff_json() prints, as a new reference. */
json_t *ep_comparison_json(const struct ep_comparison *comparison);
