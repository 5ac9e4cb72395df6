#include "record/source/ptrace/tracer/ticks.h"

#include <complex.h>
#include <math.h>

#include "lib/base/clock.h"

#define WINDOW_TICKS 250
/* A difference counts if it is this many variances of a Poisson count, and this part of the sum. */
#define VARIANCES 10
#define NOTABLE_PART 4
/* One late signal outweighs so many timely ones. */
#define LATE_WEIGHT 8
#define MOST_LATE (4 * LATE_WEIGHT)
#define SMOOTHING 8	/* In samples. */
#define WEIGHT_STEPS 16 /* In an interval. Few distinct weights keep the file small. */
#define PATTERN_TICKS 64
#define LONGEST_CYCLE 25 /* That of any whole number of milliseconds up to 25, or of 100 ms. */
#define LEAST_EDGES 8
#define MOST_AWAKE_PERCENT 85
#define PACE_MEMORY 16	       /* In wake-ups. */
#define LEAST_AGREEMENT 0.6    /* Random phases come to about 0.2. */
#define LONGEST_LENIENT_GAP 64 /* In intervals. */
#define DENSITY_CALLS 64
#define DENSE_NS_PER_CALL (150 * EP_NS_PER_US)

struct ep_ticks ep_ticks_new(uint64_t interval_ns, bool is_lenient,
			     const struct ep_account *account)
{
	return (struct ep_ticks){ interval_ns, account->cpu_ns, .is_lenient = is_lenient,
				  .first_cpu_ns = account->cpu_ns, .last_cpu_ns = account->cpu_ns };
}

/* On a shared CPU a thread gets more or fewer ticks than its time is worth. To weigh a sample by
 * the time since the last would favour the first function after a sleep, so it makes up for a
 * little of what the earlier ones were off by. */
uint64_t ep_ticks_weigh(struct ep_ticks *ticks, uint64_t expiries, const struct ep_account *account)
{
	int64_t interval_ns = (int64_t)ticks->interval_ns, step_ns = interval_ns / WEIGHT_STEPS;
	int64_t amends_ns = ++ticks->count > SMOOTHING || ticks->is_lenient
				    ? ticks->owed_ns / SMOOTHING / step_ns * step_ns
				    : 0;
	if (!ticks->is_lenient)
		amends_ns = EP_MAX(EP_MIN(amends_ns, interval_ns / 2), -interval_ns / 2);
	int64_t weight = EP_MAX((int64_t)expiries * interval_ns + amends_ns, step_ns);
	if (ticks->count > 1)
		ticks->owed_ns += (int64_t)(account->cpu_ns - ticks->last_cpu_ns) - weight;
	ticks->last_cpu_ns = account->cpu_ns;
	ticks->weighed_ns += (uint64_t)weight;
	return (uint64_t)weight;
}

static uint64_t used_ns(const struct ep_ticks *ticks, const struct ep_account *account)
{
	return account->cpu_ns - EP_MIN(ticks->from_cpu_ns, account->cpu_ns);
}

static bool is_far_above(const struct ep_ticks *ticks, uint64_t more_ns, uint64_t less_ns)
{
	double more = (double)more_ns / (double)ticks->interval_ns;
	double excess = more - (double)less_ns / (double)ticks->interval_ns;
	return excess * excess > VARIANCES * more && excess > more / NOTABLE_PART;
}

bool ep_ticks_are_missing(const struct ep_ticks *ticks, const struct ep_account *account)
{
	if (ticks->is_lenient)
		return account->cpu_ns >
		       ticks->last_cpu_ns + LONGEST_LENIENT_GAP * ticks->interval_ns;
	return is_far_above(ticks, used_ns(ticks, account), ticks->sampled_ns);
}

uint64_t ep_ticks_unweighed(const struct ep_ticks *ticks, const struct ep_account *account)
{
	return account->cpu_ns - EP_MIN(ticks->first_cpu_ns + ticks->weighed_ns, account->cpu_ns);
}

uint64_t ep_tick_tally_add(struct ep_tick_tally *tally, const struct ep_ticks *ticks,
			   const struct ep_account *account)
{
	tally->used_ns += account->cpu_ns - EP_MIN(ticks->first_cpu_ns, account->cpu_ns);
	tally->weighed_ns += ticks->weighed_ns;
	uint64_t missed_ns = is_far_above(ticks, tally->used_ns, tally->weighed_ns)
				     ? tally->used_ns - tally->weighed_ns
				     : 0;
	if (missed_ns || tally->used_ns > WINDOW_TICKS * ticks->interval_ns)
		*tally = (struct ep_tick_tally){ 0 };
	return missed_ns;
}

/* The sums can agree by chance while the ticks always fall at the same places in the work. */
static bool repeats(uint64_t pattern)
{
	int hits = __builtin_popcountll(pattern);
	if (__builtin_popcountll(pattern ^ pattern >> 1) < LEAST_EDGES)
		return false;
	for (int cycle = 2; cycle <= LONGEST_CYCLE; cycle++)
		if (__builtin_popcountll((pattern ^ pattern >> cycle) << cycle) <= hits / 8)
			return true;
	return false;
}

/* Threads that share a CPU also take turns in a pattern, but they never sleep. */
static bool keeps_step(struct ep_ticks *ticks, const struct ep_account *account, uint64_t now)
{
	uint64_t elapsed_ns = now - ticks->pattern_ns;
	uint64_t index = (elapsed_ns + ticks->interval_ns / 2) / ticks->interval_ns;
	uint64_t awake_ns = account->cpu_ns + account->queued_ns;
	if (ticks->pattern && index < PATTERN_TICKS) {
		ticks->pattern |= UINT64_C(1) << index;
		return false;
	}
	bool in_step = repeats(ticks->pattern) && ep_percent(awake_ns - ticks->pattern_awake_ns,
							     elapsed_ns) < MOST_AWAKE_PERCENT;
	ticks->pattern = 1;
	ticks->pattern_ns = now;
	ticks->pattern_awake_ns = awake_ns;
	return in_step;
}

enum ep_tick_verdict ep_ticks_add(struct ep_ticks *ticks, uint64_t expiries, bool was_blocked,
				  const struct ep_account *account, uint64_t now)
{
	uint64_t used = used_ns(ticks, account);
	ticks->sampled_ns += expiries * ticks->interval_ns;
	ticks->late = was_blocked ? ticks->late + expiries * LATE_WEIGHT
				  : ticks->late - EP_MIN(ticks->late, 1);
	if (ticks->late > MOST_LATE || keeps_step(ticks, account, now))
		return EP_TICKS_BIASED;
	if (!ticks->is_lenient &&
	    (ep_ticks_are_missing(ticks, account) || is_far_above(ticks, ticks->sampled_ns, used)))
		return EP_TICKS_UNEVEN;
	if (used > WINDOW_TICKS * ticks->interval_ns) { /* So that old fairness hides no change. */
		ticks->from_cpu_ns += used;
		ticks->sampled_ns = 0;
	}
	return EP_TICKS_FAIR;
}

bool ep_pace_add(struct ep_pace *pace, uint64_t woken_ns)
{
	double angle = 2 * M_PI * (double)(woken_ns % EP_NS_PER_MS) / EP_NS_PER_MS, agreement = 0;
	for (size_t i = 0; i < EP_ARRAY_LEN(pace->phases); i++) {
		pace->phases[i] +=
			(cexp(I * angle * (double)(i + 1)) - pace->phases[i]) / PACE_MEMORY;
		agreement = fmax(agreement, cabs(pace->phases[i]));
	}
	return agreement > LEAST_AGREEMENT;
}

bool ep_density_add(struct ep_density *density, uint64_t cpu_ns, bool *is_dense)
{
	if (!density->calls)
		density->from_cpu_ns = cpu_ns;
	if (density->calls++ < DENSITY_CALLS)
		return false;
	*is_dense = cpu_ns - density->from_cpu_ns < DENSITY_CALLS * DENSE_NS_PER_CALL;
	density->calls = 0;
	return true;
}
