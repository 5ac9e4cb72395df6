/* A progress bar on stderr. It appears only on a terminal, and only once the job proves slow.
 * Every call accepts NULL, which shows nothing. Zero is ready for use. */
#pragma once
#include "lib/base/util.h"

struct ep_progress {
	const char *label;
	uint64_t total;
	uint64_t next_draw_ns;
	bool drawn;
};

void ep_progress_begin(struct ep_progress *progress, const char *label, uint64_t total);
/* Reads the clock: call it per block or per unit, not per sample. */
void ep_progress_set(struct ep_progress *progress, uint64_t done);
void ep_progress_end(struct ep_progress *progress); /* Erases the bar. */
