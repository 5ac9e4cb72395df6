/* From a function's name to its place in a file. */
#pragma once
#include "lib/base/error.h"

/* The name may be mangled, or as reports show it. Returns 1 if one function has it, and 0 if none
 * has; see_other() is then shown each name that there is. */
int ep_function_offset(const char *path, const char *name,
		       void (*see_other)(void *context, const char *name), void *context,
		       uint64_t *offset, struct ep_error *err);
