/* One-file pages that open from disk with no network, and a static picture. */
#pragma once
#include "format/json.h"
#include "report/html/flame.h"
#include "report/views/view.h"

/* Load the profile with lines, and with these sort keys. */
#define EP_HTML_SORT "comm,pid,tid,time"
#define EP_HTML_BUCKETS 600
#define EP_SVG_SORT "comm"

void ep_view_html(const struct ep_profile *profile, const struct ep_view_options *options,
		  FILE *out);
/* A flame graph of the first event that has samples. */
void ep_view_svg(const struct ep_profile *profile, const struct ep_view_options *options,
		 FILE *out);

/* Fills the page with a finished flame, and with facts as page/data.js describes them, which it
 * drops. */
void ep_page_write(struct ep_flame *flame, uint64_t quantum_ns, json_t *facts, FILE *out);
/* The facts that every page has, with empty lists. */
json_t *ep_page_facts(const char *title);
/* Adds what a file says of itself to the facts' "run" and "warnings". */
void ep_page_describe(json_t *facts, const char *heading, const struct ep_profile_file *file);

/* Adds what was lost, cut or left unnamed to the facts' "run". Each term starts with the side. */
void ep_page_add_quality(json_t *facts, const char *side, const struct ep_profile *profile);

struct ep_picture {
	const struct ep_flame *flame;		/* Finished, and of one event. */
	const char *title, *summary;		/* Safe text. */
	const struct ep_flame_scaling *scaling; /* NULL unless it is a diff. */
	const struct ep_evsel *evsel;		/* NULL if it is one. */
};

void ep_picture_write(const struct ep_picture *picture, FILE *out);
