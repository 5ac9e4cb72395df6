/* Reads and inflates blocks on a thread of its own, while the caller works on earlier ones. */
#pragma once
#include "format/perfdata/parts.h"

struct ep_perf_readahead;

/* Until ep_perf_readahead_next() has returned 0 or -1, or this is freed, the thread owns the parts,
 * and the recording's damage and skipped counts. NULL on failure. */
struct ep_perf_readahead *ep_perf_readahead_start(struct ep_perf_parts *parts,
						  struct ep_error *err);
/* As ep_perf_parts_next(), and ep_perf_parts_progress() after it. */
int ep_perf_readahead_next(struct ep_perf_readahead *ahead, struct ep_perf_block *block,
			   uint64_t *progress, struct ep_error *err);
void ep_perf_readahead_free(struct ep_perf_readahead *ahead); /* Accepts NULL. */
