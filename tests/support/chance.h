/* Random figures from a seed, for simulated runs. */
#pragma once
#include <math.h>

#include "tests/support/unit.h"

static inline double uniform(uint64_t *seed)
{
	return ((double)(ep_test_random(seed) >> 11) + 0.5) / 0x1p53;
}

static inline double normal(uint64_t *seed)
{
	double radius = sqrt(-2 * log(uniform(seed)));
	return radius * cos(2 * M_PI * uniform(seed));
}

/* A factor whose mean is 1. */
static inline double noise(uint64_t *seed, double deviation)
{
	return exp(deviation * normal(seed) - deviation * deviation / 2);
}

static inline double poisson(uint64_t *seed, double mean)
{
	if (mean > 50)
		return fmax(round(mean + sqrt(mean) * normal(seed)), 0);
	int count = 0;
	while ((mean += log(uniform(seed))) > 0)
		count++;
	return count;
}
