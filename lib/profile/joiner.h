/* Joins the pieces into which the ends of a recording's files have cut its intervals. */
#pragma once
#include "lib/base/map.h"
#include "lib/event/sample.h"

typedef EP_VEC(struct ep_sample) ep_sample_vec;

/* Zero is empty. */
struct ep_joiner {
	ep_sample_vec ready; /* For the caller to take, and empty. */
	/* What the file before this one cut, and what this one does. Those taken have no event. */
	ep_sample_vec earlier, later;
	struct ep_map places; /* In `earlier`, from 1, by thread. */
};

/* Adds to `ready` what this sample completes. An interval that lasts until `cut` is held back, as
 * it may go on in the next file. */
void ep_joiner_add(struct ep_joiner *joiner, const struct ep_sample *sample, uint64_t cut);
/* What was held through a whole file did not go on, and becomes ready. */
void ep_joiner_end_file(struct ep_joiner *joiner);
void ep_joiner_free(struct ep_joiner *joiner);
