/* Whether the newest point is slower than those before it, or cannot be compared with them. */
#pragma once
#include "report/trend/points.h"

/* For a trend whose changes have been found. alpha is the chance of error that each row has. */
void ep_trend_apply_gate(struct ep_trend *trend, const struct ep_history *history, double alpha);
