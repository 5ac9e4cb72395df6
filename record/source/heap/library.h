/* Finds the heap library, at a path that LD_PRELOAD can name. */
#pragma once
#include "lib/base/error.h"

/* The caller frees it. NULL on failure. */
char *ep_heap_library_path(struct ep_error *err);
