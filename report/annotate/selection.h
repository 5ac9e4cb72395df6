/* Chooses the functions to annotate in each event, and prints them. */
#pragma once
#include "report/annotate/print.h"

struct ep_annotation_request {
	const char *function; /* NULL for the costliest. */
	uint64_t top;	      /* At most this many per event; 0 for the default. */
	double percent_limit;
	enum {
		EP_ANNOTATE_TEXT,
		EP_ANNOTATE_JSON
	} format;
	struct ep_annotation_style style;
};

/* Fails if a function was named that is in no sample's stack. */
int ep_annotations_check(const struct ep_profile *profile, struct ep_annotator *annotator,
			 const struct ep_annotation_request *request, struct ep_error *err);
void ep_annotations_print(const struct ep_profile *profile, struct ep_annotator *annotator,
			  const struct ep_annotation_request *request, FILE *out);
