/* The browser's page for one function's lines and instructions. */
#pragma once
#include "lib/profile/graph.h"
#include "report/annotate/annotator.h"
#include "report/tui/list.h"

/* Returns once the user has left it. An inlined call shows the function that holds most of it. */
void ep_code_browse(struct ep_screen *screen, const struct ep_profile *profile, uint32_t event,
		    const struct ep_callable *function, const struct ep_annotate_options *options);
