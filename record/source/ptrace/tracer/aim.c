#include "record/source/ptrace/tracer/aim.h"

#include <string.h>

#include "lib/base/clock.h"

#define SHORTEST_STRETCH_NS (20 * EP_NS_PER_US)
/* An interrupt is on target within this time, or this part of the stretch. */
#define LEAST_TOLERANCE_NS (15 * EP_NS_PER_US)
#define TOLERATED_PART 12
/* Then the offset is halved, as no stretch may be so long again. */
#define MOST_TRIES 64

static void remove_missed(struct ep_aim *aim, size_t index)
{
	aim->missed_earlier -= index < aim->missed_earlier;
	aim->tries = index ? aim->tries : 0;
	aim->missed--;
	memmove(aim->missed_ns + index, aim->missed_ns + index + 1,
		(aim->missed - index) * sizeof(*aim->missed_ns));
}

static void add_missed(struct ep_aim *aim, uint64_t offset_ns)
{
	if (aim->missed == EP_MOST_MISSED) {
		remove_missed(aim, 0);
		aim->given_up++;
	}
	aim->missed_ns[aim->missed++] = offset_ns;
}

void ep_aim_advance(struct ep_aim *aim, uint64_t cpu_ns, uint64_t period_ns, uint64_t *seed)
{
	while (cpu_ns > aim->meter.left_ns) {
		uint64_t step_ns = aim->meter.left_ns + 1;
		ep_meter_advance(&aim->meter, step_ns, period_ns, seed);
		cpu_ns -= step_ns;
		aim->offset_ns += step_ns;
		for (; aim->meter.due; aim->meter.due--)
			add_missed(aim, aim->offset_ns);
	}
	aim->meter.left_ns -= cpu_ns;
	aim->offset_ns += cpu_ns;
}

static uint64_t tolerance(const struct ep_aim *aim)
{
	return EP_MAX(LEAST_TOLERANCE_NS,
		      EP_MAX(aim->offset_ns, aim->last_length_ns) / TOLERATED_PART);
}

uint64_t ep_aim_target(const struct ep_aim *aim)
{
	uint64_t target_ns = aim->offset_ns + aim->meter.left_ns;
	for (size_t i = 0; i < aim->missed; i++)
		if (aim->missed_ns[i] + tolerance(aim) / 2 > aim->offset_ns)
			target_ns = EP_MIN(target_ns, EP_MAX(aim->missed_ns[i], aim->offset_ns));
	return target_ns;
}

uint64_t ep_aim_earliness(const struct ep_aim *aim, uint64_t period_ns)
{
	return EP_MIN(tolerance(aim), period_ns / TOLERATED_PART);
}

uint64_t ep_aim_hit(struct ep_aim *aim, uint64_t period_ns, uint64_t *seed)
{
	uint64_t late_ns = tolerance(aim), early_ns = ep_aim_earliness(aim, period_ns);
	/* In a stretch of several periods, no place is favoured by coming late. */
	bool is_long = aim->offset_ns > 2 * period_ns;
	uint64_t count = is_long ? aim->given_up : 0;
	aim->given_up -= count;
	for (size_t i = aim->missed; i--;) {
		if (!is_long && (aim->missed_ns[i] + late_ns < aim->offset_ns ||
				 aim->missed_ns[i] > aim->offset_ns + early_ns))
			continue;
		remove_missed(aim, i);
		count++;
	}
	uint64_t left_ns = aim->meter.left_ns + 1;
	if (left_ns > early_ns)
		return count;
	ep_meter_advance(&aim->meter, left_ns, period_ns, seed);
	aim->meter.left_ns += left_ns;
	count += aim->meter.due;
	aim->meter.due = 0;
	return count;
}

uint64_t ep_aim_end_stretch(struct ep_aim *aim)
{
	uint64_t count =
		aim->offset_ns < SHORTEST_STRETCH_NS ? aim->missed - aim->missed_earlier : 0;
	aim->missed_earlier = aim->missed -= count;
	if (aim->missed && ++aim->tries % MOST_TRIES == 0)
		aim->missed_ns[0] /= 2;
	aim->last_length_ns = aim->offset_ns;
	aim->offset_ns = 0;
	return count;
}
