#include "record/source/ptrace/tracer/meter.h"

#include <xxhash.h>

uint64_t ep_random_below(uint64_t limit, uint64_t *seed)
{
	++*seed;
	return XXH3_64bits(seed, sizeof(*seed)) % limit;
}

static void draw(struct ep_meter *meter, uint64_t period_ns, uint64_t *seed)
{
	uint64_t offset = ep_random_below(period_ns, seed);
	meter->left_ns = meter->rest_ns + offset;
	meter->rest_ns = period_ns - offset;
}

struct ep_meter ep_meter_new(uint64_t period_ns, uint64_t *seed)
{
	struct ep_meter meter = { 0 };
	draw(&meter, period_ns, seed);
	return meter;
}

void ep_meter_advance(struct ep_meter *meter, uint64_t cpu_ns, uint64_t period_ns, uint64_t *seed)
{
	while (cpu_ns > meter->left_ns) {
		cpu_ns -= meter->left_ns;
		meter->due++;
		draw(meter, period_ns, seed);
	}
	meter->left_ns -= cpu_ns;
}
