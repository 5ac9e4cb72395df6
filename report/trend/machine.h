/* A slow machine slows all functions at once. This finds how the bulk of the profile moved from
 * point to point, so that what the machine could have caused is taken out of every row. */
#pragma once
#include "report/trend/points.h"

struct ep_machine_noise {
	size_t count;
	struct ep_observation *speeds; /* By point: the bulk's cost, in the total's unit. */
	ep_changes changes; /* Those of the bulk that are too large to be the machine's. */
	double limit;
};

/* drift is the percentage that the machine's speed may change by; negative to estimate it. */
void ep_machine_noise_find(struct ep_machine_noise *noise, const struct ep_trend_event *event,
			   double drift, double alpha);
/* ep_find_changes() for one of the event's rows, without the noise. */
void ep_machine_noise_search(const struct ep_machine_noise *noise, struct ep_trend_row *row,
			     double alpha, struct ep_change *newest);
void ep_machine_noise_free(struct ep_machine_noise *noise);
