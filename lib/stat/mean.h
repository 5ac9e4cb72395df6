/* A running mean and its standard error, by Welford's method. Zero is empty. Long doubles hold any
 * 64-bit count exactly. */
#pragma once
#include <math.h>

#include "lib/base/util.h"

struct ep_mean {
	long double value, squares;
	uint64_t count;
};

static inline void ep_mean_add(struct ep_mean *mean, long double value)
{
	long double step = value - mean->value;
	mean->value += step / (long double)++mean->count;
	mean->squares += step * (value - mean->value);
}

static inline double ep_mean_error(const struct ep_mean *mean)
{
	long double n = (long double)mean->count;
	return mean->count > 1 ? (double)sqrtl(mean->squares / (n - 1) / n) : 0;
}

static inline double ep_mean_error_percent(const struct ep_mean *mean)
{
	return mean->value > 0 ? 100 * ep_mean_error(mean) / (double)mean->value : 0;
}
