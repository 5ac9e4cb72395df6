#include "record/source/ptrace/tracer/allowance.h"

#include <math.h>

#include "lib/base/clock.h"

/* Watching a call costs 20 to 100 microseconds. */
#define MOST_CALLS 128.0
#define NS_PER_CALL 5e6
#define POOL_CALLS 768.0
#define POOL_NS_PER_CALL 4e6
#define FIRST_PAUSE_NS (125 * EP_NS_PER_MS)
#define LONGEST_PAUSE_NS (4 * EP_NS_PER_SECOND)

struct ep_call_pool ep_call_pool_new(double scale, uint64_t now)
{
	return (struct ep_call_pool){ POOL_CALLS * scale, scale, now };
}

static void draw(struct ep_allowance *allowance, struct ep_call_pool *pool, double wanted,
		 uint64_t now)
{
	now = EP_MAX(now, pool->filled_ns); /* A child's birth is timed after its parent's stop. */
	double earned = (double)(now - pool->filled_ns) / POOL_NS_PER_CALL * pool->scale;
	pool->calls = fmin(pool->calls + earned, POOL_CALLS * pool->scale);
	pool->filled_ns = now;
	double drawn = fmin(wanted, fmax(MOST_CALLS - allowance->calls, 0));
	if (!allowance->is_exempt) {
		drawn = fmin(drawn, pool->calls);
		pool->calls -= drawn;
	}
	allowance->calls += drawn;
}

void ep_allowance_fill(struct ep_allowance *allowance, struct ep_call_pool *pool, double least,
		       uint64_t now)
{
	draw(allowance, pool, MOST_CALLS, now);
	allowance->calls = fmax(allowance->calls, least);
	allowance->renewed_ns = allowance->spent_ns = now;
}

void ep_allowance_renew(struct ep_allowance *allowance, struct ep_call_pool *pool, uint64_t now)
{
	uint64_t pause_ns = EP_MAX(allowance->pause_ns, FIRST_PAUSE_NS);
	if (!ep_allowance_is_spent(allowance) || now < allowance->renewed_ns + pause_ns)
		return;
	allowance->pause_ns = EP_MIN(2 * pause_ns, LONGEST_PAUSE_NS);
	ep_allowance_fill(allowance, pool, 0, now);
}

void ep_allowance_spend(struct ep_allowance *allowance, struct ep_call_pool *pool, uint64_t now)
{
	draw(allowance, pool, (double)(now - allowance->spent_ns) / NS_PER_CALL * pool->scale, now);
	if (now > allowance->renewed_ns + LONGEST_PAUSE_NS && allowance->calls > MOST_CALLS / 2)
		allowance->pause_ns = 0;
	allowance->overdrawn += ep_allowance_is_spent(allowance);
	allowance->calls = fmax(allowance->calls - 1, 0);
	allowance->spent_ns = now;
}
