/* What differs between the sides besides the code, and what else could mislead. */
#pragma once
#include "report/diff/comparison.h"

void ep_diff_warn(struct ep_comparison *comparison);
void ep_diff_warn_of_lone_event(struct ep_comparison *comparison, const char *name,
				enum ep_side side);
