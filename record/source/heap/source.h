/* The source for --heap. It reads what the preloaded library sends from the command's processes,
 * and follows their resident sizes and their ends through /proc. */
#pragma once
#include "record/source/source.h"

/* Appends the variables that the command must be given. NULL on failure. */
struct ep_source *ep_heap_source_new(const struct ep_source *sampler, ep_string_vec *variables,
				     struct ep_error *err);
