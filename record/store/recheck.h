/* What was lost may have been a mapping record, and the code that it replaced would then lend its
 * names. So after a loss, each process's mappings are compared with /proc before its next sample.
 */
#pragma once
#include "lib/resolve/resolver.h"

/* Set the first three, and zero the rest. */
struct ep_recheck {
	const struct ep_evlist *evlist;
	struct ep_resolver *resolver;
	struct ep_notes *notes;
	bool has_seen_losses; /* Ahead of their turn. From then on, checks should be prompt. */
	uint64_t lost_at;
	struct ep_map checked_at; /* By pid. */
	ep_buffer records;	  /* For the mappings that were missed. The caller adds them. */
};

/* Call it for each record, in its turn. */
void ep_recheck_see(struct ep_recheck *recheck, const struct ep_record *record);
/* Show it each ring's records before they are ordered. The kernel dates a loss a moment after the
 * sample that it writes behind it. This undoes that, or that sample would go unchecked. */
void ep_recheck_date_losses(struct ep_recheck *recheck, ep_buffer *records);
void ep_recheck_free(struct ep_recheck *recheck);
