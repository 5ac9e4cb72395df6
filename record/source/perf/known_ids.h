/* A descriptor that is opened during a run has an ID that the evlist lacks, and other threads are
 * reading that. So its records get the ID of the descriptor that it was modelled on. */
#pragma once
#include "lib/event/record.h"

/* `known` has the evlist's IDs by the kernel's. The record may become a copy in `scratch`. */
void ep_record_use_known_ids(struct ep_record *record, const struct ep_map *known,
			     const struct ep_evlist *evlist, ep_buffer *scratch);
