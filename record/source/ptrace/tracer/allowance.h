/* How many system calls a thread may still make while it is watched. Each costs two stops, so the
 * allowance bounds the slowdown: for one thread by what it earns, and for all by a common pool. */
#pragma once
#include "lib/base/util.h"

struct ep_call_pool {
	double calls;
	double scale; /* How many times the default rate of samples was asked for; at least 1. */
	uint64_t filled_ns;
};

/* Zero has nothing to spend. */
struct ep_allowance {
	double calls;
	bool is_exempt;	    /* From the pool: ignored signals come to this thread. */
	uint64_t overdrawn; /* Calls that it made with nothing left to pay for them. */
	uint64_t spent_ns, renewed_ns, pause_ns;
};

struct ep_call_pool ep_call_pool_new(double scale, uint64_t now);

/* Fills it from the pool, and to at least `least` in any case. */
void ep_allowance_fill(struct ep_allowance *allowance, struct ep_call_pool *pool, double least,
		       uint64_t now);
/* The same for a thread that has run out, if it has waited long enough. Each wait is longer. */
void ep_allowance_renew(struct ep_allowance *allowance, struct ep_call_pool *pool, uint64_t now);
/* Pays for one call, after what it has earned since the last. */
void ep_allowance_spend(struct ep_allowance *allowance, struct ep_call_pool *pool, uint64_t now);

static inline bool ep_allowance_is_spent(const struct ep_allowance *allowance)
{
	return allowance->calls < 1;
}
