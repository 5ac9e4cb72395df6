/* A function that one build inlines and another calls has not come or gone. This finds such
 * functions, so that their inlined calls can count as the function too. */
#pragma once
#include "lib/profile/profile.h"

/* The least and the most of a function's cost that was inlined, in any file. */
struct ep_inlined_part {
	bool is_seen;
	double least, most;
};

/* Zero is empty. */
struct ep_inlining {
	struct ep_pool names;
	EP_VEC(struct ep_inlined_part) parts; /* By name. */
};

/* With `children`, a function's cost includes what it called. */
void ep_inlining_add(struct ep_inlining *inlining, const struct ep_profile *file, bool children);
/* Adds the names of the functions that the files disagree about. */
void ep_inlining_find_changes(const struct ep_inlining *inlining, struct ep_pool *names);
void ep_inlining_free(struct ep_inlining *inlining);
