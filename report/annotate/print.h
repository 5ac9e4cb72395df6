/* Annotations as text and as JSON. */
#pragma once
#include "format/json.h"
#include "lib/base/terminal.h"
#include "report/annotate/annotator.h"

/* Zero is the default. */
struct ep_annotation_style {
	struct ep_terminal terminal;
	bool show_samples; /* Instead of percentages. */
	bool hide_source, hide_code;
	bool full; /* Also the long stretches of code without samples. */
};

void ep_annotation_print(const struct ep_annotation *annotation,
			 const struct ep_profile_event *event,
			 const struct ep_annotation_style *style, FILE *out);
json_t *ep_annotation_json(const struct ep_annotation *annotation);
