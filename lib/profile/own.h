/* The program's own function: the innermost one outside the kernel, the C and C++ libraries, an
 * allocator, and the language's runtime and standard library. */
#pragma once
#include "lib/profile/catalog.h"

/* Whether the frame's function is none of the program's own. */
bool ep_frame_is_system(const struct ep_catalog *catalog, const struct ep_frame *frame);
/* The stack that ends in that function. If it has none, the one that ends in its innermost user
 * code, or 0. */
uint32_t ep_own_node(const struct ep_catalog *catalog, uint32_t node);
/* Its name, which lasts as long as the catalog. */
const char *ep_own_function(const struct ep_catalog *catalog, uint32_t node);
/* The line in that frame that is the program's own, and not that of a header or a standard
 * library which was inlined there. `scratch` is overwritten. */
struct ep_stack_entry ep_own_entry(const struct ep_catalog *catalog, uint32_t frame,
				   ep_stack_entries *scratch);
