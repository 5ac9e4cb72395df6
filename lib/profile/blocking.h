/* What a stack says of a wait. Each answer is text that lasts as long as the catalog. */
#pragma once
#include "lib/profile/catalog.h"

/* The system call or fault that the thread blocked in: "futex", "page fault", "[unknown]". */
const char *ep_blocked_in(struct ep_catalog *catalog, uint32_t node);
