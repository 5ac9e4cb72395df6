/* Empties the rings into batches. It copies and counts, and never waits for anything. */
#pragma once
#include "record/source/batch.h"
#include "record/source/perf/brief_tasks.h"
#include "record/source/perf/losses.h"
#include "record/source/perf/rings.h"
#include "record/source/perf/task_times.h"

struct ep_drain {
	struct ep_rings *rings;
	const struct ep_evlist *evlist;
	struct ep_losses losses;
	struct ep_brief_tasks brief_tasks;
	struct ep_task_times task_times;
	/* Samples are dropped past this backlog, and other records past one and a half times it. */
	size_t backlog_limit;
	/* A thread that began while events were being opened may have inherited them as well as got
	 * its own. Set this, and only one of the two is kept. */
	bool may_get_duplicates;
	struct ep_map chosen_ids; /* By thread, ring and event: the ID that counts. */
	bool throttled;
	/* Each ring that overwrites reaches back to another time, and shares are right only for the
	 * time that all of them cover. This is its start; 0 if nothing was ever overwritten. */
	uint64_t covered_from;
	ep_buffer scratch;
};

/* Borrows the rings and the evlist. */
void ep_drain_init(struct ep_drain *drain, struct ep_rings *rings, const struct ep_evlist *evlist,
		   size_t backlog_limit);
void ep_drain_free(struct ep_drain *drain); /* Accepts a zeroed one. */

/* Adds the new records of every ring to the batch; backlog is the bytes that already wait. Rings
 * that overwrite are read only for a snapshot. Where there are any, other batches are marked as
 * partial, so that the orderer keeps mappings back until the samples that need them have come. */
void ep_drain_pass(struct ep_drain *drain, size_t backlog, bool snapshot, struct ep_batch *batch);
