/* The kernel reports only changes. These make up the records for what was there before. They have
 * time 0, so they take effect before any that the kernel wrote. */
#pragma once
#include "lib/event/build.h"
#include "record/process/target.h"

/* The kernel with its modules and BPF programs, and the cgroups, if an event needs them. */
void ep_existing_system(const struct ep_evlist *evlist, ep_buffer *out);
/* The threads and mappings of the target's processes, or of all if it is CPU-wide. Those that end
 * meanwhile are skipped. */
void ep_existing_tasks(const struct ep_evlist *evlist, const struct ep_target *target,
		       bool with_argv, ep_buffer *out, struct ep_notes *notes);
