/* What each run took as a whole, which needs no samples. */
#pragma once
#include "report/diff/comparison.h"

void ep_diff_measure_resources(struct ep_comparison *comparison);
