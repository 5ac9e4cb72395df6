/* Finds a function that only some programs have: among the program's libraries, or else among
 * those of a plugin that was loaded with a scope of its own. */
#pragma once
#include "preload/preload.h"

#pragma GCC visibility push(hidden)

/* What a call from `caller` would have reached without this library; NULL if nothing. */
void *find_in_scope(const char *name, uintptr_t caller);

/* The same for the hook that it stands in, looked up at its first call. */
#define IN_SCOPE(name)                                                              \
	({                                                                          \
		static void *_Atomic found_;                                        \
		if (!LIKELY(relaxed_load(&found_)))                                 \
			found_ = find_in_scope(#name, CALLER) ?: (void *)-1;        \
		relaxed_load(&found_) == (void *)-1 ? NULL : relaxed_load(&found_); \
	})

#pragma GCC visibility pop
