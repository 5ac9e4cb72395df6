/* The recorder's last line. */
#pragma once
#include "record/store/files.h"

/* "2,990 samples, 0 lost, 99.8% whole stacks, 21.3 KiB in evprof.evp". name is the latest file's.
 */
EP_ALLOCATES char *ep_summary(const struct ep_file_totals *totals, bool raw, const char *name);
