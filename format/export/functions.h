/* Numbers the functions of stacks, inlined ones included, from 0. As in a report, those with one
 * name in one object are one function. */
#pragma once
#include "lib/profile/catalog.h"

struct ep_export_function {
	uint32_t label, file; /* Strings. The file is the first that was seen. */
	uint32_t object;      /* EP_DAMAGED for a marker too. */
};

/* Zero is empty. */
struct ep_export_functions {
	EP_VEC(struct ep_export_function) all;
	struct ep_map numbers; /* By object's name and label; from 1. */
};

uint32_t ep_export_function_of(struct ep_export_functions *functions,
			       const struct ep_catalog *catalog,
			       const struct ep_stack_entry *entry);
/* An entry that stands for a marker such as "[truncated]", whose text it adds to the catalog. */
struct ep_stack_entry ep_export_marker_entry(struct ep_catalog *catalog, const char *marker);
void ep_export_functions_free(struct ep_export_functions *functions);
