/* Allocation that does not return failure. Sizes that come from input are checked against a limit
 * first, so running out of memory is never the input's doing, and no caller could mend it. */
#pragma once
#include <stdlib.h>

#include "lib/base/util.h"

#define EP_ALLOCATES __attribute__((returns_nonnull, warn_unused_result))

/* Says so and exits with status 1. Weak: a program with more to tidy up defines its own. */
_Noreturn void ep_out_of_memory(void);

/* For a program's start; a library must not choose for its host. */
void ep_alloc_tune(void);

/* NULL if memory is short: for what can be done without. */
void *ep_try_alloc(size_t size);
EP_ALLOCATES void *ep_alloc(size_t size);
EP_ALLOCATES void *ep_alloc_zeroed(size_t count, size_t size);
EP_ALLOCATES void *ep_realloc(void *memory, size_t count, size_t size);
EP_ALLOCATES void *ep_memdup(const void *bytes, size_t size);
EP_ALLOCATES char *ep_strdup(const char *text);
EP_ALLOCATES char *ep_strndup(const char *text, size_t max_length);
EP_ALLOCATES char *ep_format(const char *format, ...) EP_PRINTF(1);

#define ep_new(type) ((type *)ep_alloc_zeroed(1, sizeof(type)))

static inline void ep_free_pointer(void *address_of_pointer)
{
	free(*(void **)address_of_pointer);
}
#define EP_AUTO_FREE EP_CLEANUP(ep_free_pointer)
