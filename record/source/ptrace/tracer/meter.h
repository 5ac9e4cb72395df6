/* Chooses the moments of a watched thread's samples, along its CPU time: one at random in each
 * period. No rhythm of the program can keep step with them, yet a long stretch gets just its
 * share. */
#pragma once
#include "lib/base/util.h"

struct ep_meter {
	uint64_t left_ns; /* To the next moment. */
	uint64_t rest_ns; /* From there to the end of its period. */
	uint64_t due;	  /* Moments that have passed, and have no sample yet. */
};

struct ep_meter ep_meter_new(uint64_t period_ns, uint64_t *seed);
void ep_meter_advance(struct ep_meter *meter, uint64_t cpu_ns, uint64_t period_ns, uint64_t *seed);
/* From 0 to limit - 1. */
uint64_t ep_random_below(uint64_t limit, uint64_t *seed);
