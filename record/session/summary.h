/* The recorder's last line. */
#pragma once
#include "record/session/settings.h"

/* "2,990 samples, 0 lost, 99.8% whole stacks, 21.3 KiB in evprof.evp". name is the latest file's.
 */
EP_ALLOCATES char *ep_summary(const struct ep_file_totals *totals, bool raw, const char *name);
/* The command that would have named the functions of these runtimes. NULL if there is none. */
char *ep_runtime_hint(const struct ep_record_settings *settings,
		      const struct ep_source_options *source, ep_runtime_set missed);
