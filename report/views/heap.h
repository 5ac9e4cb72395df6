/* The heap's parts of the text and JSON views. */
#pragma once
#include "format/json.h"
#include "report/views/view.h"

/* The table of an event that has blocks, by the program's own function and line. */
void ep_heap_sites_print(const struct ep_profile *profile, size_t event,
			 const struct ep_view_options *options, FILE *out);
/* What is not seen. */
ep_view ep_heap_remarks_print;
/* Sites that grow or whose blocks die at once, and the heap beside the resident size. */
ep_view ep_heap_history_print;
json_t *ep_heap_history_json(const struct ep_heap *heap);
