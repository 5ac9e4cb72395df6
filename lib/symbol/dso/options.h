/* What the objects of a recording need to know about it. */
#pragma once
#include <time.h>

#include "lib/symbol/search/paths.h"

struct ep_dsos_options {
	const struct ep_symbol_paths *paths; /* Borrowed; may be NULL. */
	bool live;	      /* The processes are running here and now, so /proc speaks of them. */
	clockid_t clock;      /* When live: that of the samples. */
	bool reads_jit_files; /* For the JIT objects of a finished recording. */
	bool keeps_problems_quiet; /* An object's `problem` is not noted. */
	/* When not live, these decide whether a file or kernel without a build ID can be trusted:
	 */
	const char *hostname, *kernel_release; /* Of the recording; NULL if unknown. */
	uint64_t recorded_at_ns;	       /* Wall clock; 0 if unknown. */
	struct ep_notes *notes;		       /* Borrowed; may be NULL. */
};

/* With fewer spare descriptors than this, objects cannot be read. */
#define EP_DSOS_MIN_DESCRIPTORS 8
