#include "report/diff/comparison.h"

void ep_diff_measure_counts(struct ep_comparison *comparison)
{
	comparison->events.count = 0;
}
