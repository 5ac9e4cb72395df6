/* Finds the inlined function, or else the lines, that account for a row's slowdown. */
#pragma once
#include "report/diff/comparison.h"

void ep_diff_find_causes(struct ep_comparison *comparison);
