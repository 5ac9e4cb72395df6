/* Whether a slowdown past the threshold is certain, ruled out, or neither. */
#pragma once
#include "report/diff/comparison.h"

/* alpha is the chance of error that each of its rows has. */
void ep_diff_apply_gate(struct ep_comparison *comparison, double alpha);
