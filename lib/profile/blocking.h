/* What a stack says of a wait. Each answer is text that lasts as long as the catalog. */
#pragma once
#include "lib/profile/catalog.h"

/* The system call or fault that the thread blocked in: "futex", "page fault", "[unknown]". */
const char *ep_blocked_in(struct ep_catalog *catalog, uint32_t node);
/* The innermost function that is the program's own, and not the kernel's or a standard library's.
 */
const char *ep_own_function(const struct ep_catalog *catalog, uint32_t node);
/* The stack that ends in that function, or 0 if there is no user code in it. */
uint32_t ep_own_node(const struct ep_catalog *catalog, uint32_t node);
