/* A slow machine slows all functions at once. This finds how the bulk of the profile moved from
 * point to point, so that what the machine could have caused is taken out of every row. */
#pragma once
#include "report/trend/points.h"

/* Fills in the changes of the event's rows. alpha is the chance of error that each has. */
void ep_trend_search(struct ep_trend_event *event, const struct ep_trend_options *options,
		     double alpha);
