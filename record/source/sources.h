/* The sources of one recording, driven as one. Each call goes to all that have that operation. */
#pragma once
#include "record/source/source.h"

/* Zero is empty. */
struct ep_sources {
	EP_VEC(struct ep_source *)
	all;		    /* The sampler first. Each sees what earlier ones drained. */
	unsigned abilities; /* Of them all. */
	bool must_end_round, has_open_round;
	uint64_t round_ended_ns;
};

/* Takes the source over. */
void ep_sources_add(struct ep_sources *sources, struct ep_source *source);
void ep_sources_free(struct ep_sources *sources); /* Closes them too. */

static inline struct ep_source *ep_sources_sampler(const struct ep_sources *sources)
{
	return sources->all.items[0];
}

int ep_sources_open(struct ep_sources *sources, struct ep_target *target, struct ep_error *err);
int ep_sources_enable(struct ep_sources *sources, enum ep_event_selection which,
		      struct ep_error *err);
bool ep_sources_wait(struct ep_sources *sources, int other_fd, uint64_t timeout_ns);
/* Makes one pass over them, and ends the batch with a FINISHED_ROUND where that frees records. */
void ep_sources_drain(struct ep_sources *sources, size_t backlog, bool snapshot,
		      struct ep_batch *batch);
/* NULL unless one has ended before its time. */
const struct ep_error *ep_sources_failure(const struct ep_sources *sources);
void ep_sources_disable(struct ep_sources *sources);
void ep_sources_close(struct ep_sources *sources);
