/* From costs to intervals, verdicts and the gate. docs/statistics.md gives the reasoning. */
#pragma once
#include "report/diff/comparison.h"

void ep_diff_judge(struct ep_comparison *comparison);
/* Whether more runs would tell nothing of note. */
bool ep_diff_is_settled(const struct ep_comparison *comparison);
