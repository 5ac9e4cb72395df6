/* Any interval gives unbiased estimates, as long as a sample is weighed by the one that it was
 * drawn with. The choice only trades precision for cost. The larger of two intervals is taken:
 *
 * - One in proportion to the live bytes, so that a heap of any size has thousands of samples.
 * - One for blocks that come and go. Their samples raise a pressure, the recorder lets it out at
 *   a fixed rate, and this interval grows exponentially with it. It applies to a stratum as far as
 *   that has freed its blocks, so a slow leak is still sampled finely beside a busy loop.
 *
 * In both, a sample with a large stack counts for several, as it costs that much more. */
#include "preload/interval.h"

#define SMALLEST_INTERVAL 80.0f
#define LARGEST_INTERVAL 0x1p26f
#define LIVE_SAMPLES 12288
/* Among many processes, each still gets this many if its heap is large. */
#define LIVE_SAMPLES_OF_A_PROCESS 2048
#define INTERVAL_OF_A_SMALL_PROCESS 32768.0f
/* A block far larger than the interval is known exactly, so it is no reason to sample less. */
#define MOST_INTERVALS_IN_A_BLOCK 128
#define PRESSURE_TO_DOUBLE (6000 * EP_HEAP_SAMPLE_COST)
#define BYTES_THAT_COST_A_SAMPLE 2048
#define LN_2 0.69314718f

union number {
	float value;
	uint32_t bits;
};

static float natural_log(float value)
{
	union number number = { value };
	int exponent = (int)(number.bits >> 23) - 127;
	number.bits = (number.bits & 0x7fffff) | 127 << 23;
	float z = (number.value - 1) / (number.value + 1), z2 = z * z;
	float series = 1 + z2 * (1 / 3.f + z2 * (1 / 5.f + z2 * (1 / 7.f + z2 * (1 / 9.f))));
	return (float)exponent * LN_2 + 2 * z * series;
}

static float live_interval(void)
{
	float of_all = (float)relaxed_load(&shared->usage.live) / LIVE_SAMPLES;
	float own = (float)relaxed_load(&process->live) / LIVE_SAMPLES_OF_A_PROCESS;
	return EP_MAX(EP_MIN(of_all, EP_MAX(own, INTERVAL_OF_A_SMALL_PROCESS)), SMALLEST_INTERVAL);
}

/* 2^x is near enough to a straight line between whole numbers. */
static float churn_interval(void)
{
	int64_t pressure = relaxed_load(&shared->usage.pressure);
	pressure = EP_MIN(EP_MAX(pressure, 0), INT64_C(32) * PRESSURE_TO_DOUBLE);
	return SMALLEST_INTERVAL * (float)(UINT64_C(1) << pressure / PRESSURE_TO_DOUBLE) *
	       (1 + (float)(pressure % PRESSURE_TO_DOUBLE) / PRESSURE_TO_DOUBLE);
}

static float share(uint64_t part, uint64_t whole)
{
	return part < whole ? (float)part / (float)whole : (float)(part != 0);
}

uint32_t interval_for(size_t stratum)
{
	struct ep_heap_usage *usage = &shared->usage;
	float of_frees =
		share(relaxed_load(&usage->strata[stratum].freed), relaxed_load(&usage->freed));
	float churn = churn_interval() * __builtin_sqrtf(of_frees), live = live_interval();
	/* With four bits of precision, weights repeat, and so take less room in the file. */
	union number interval = { EP_MIN(EP_MAX(churn, live), LARGEST_INTERVAL) };
	interval.bits &= ~UINT32_C(0) << 20;
	return (uint32_t)interval.value;
}

uint32_t interval_draw(uint32_t interval)
{
	uint64_t bits = thread.random += UINT64_C(0x9e3779b97f4a7c15); /* SplitMix64 */
	bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
	bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
	/* Short distances decide a small block's chance, so they need all of a float's digits. */
	float near_zero = (float)(int64_t)(bits >> 1) * 0x1p-63f;
	float distance = near_zero < 0x1p-6f
				 ? near_zero * (1 + near_zero * (0.5f + near_zero / 3))
				 : -natural_log((float)(int64_t)(~bits >> 1 | 1) * 0x1p-63f);
	return (uint32_t)EP_MIN(distance * (float)interval, 0x1p32f - 512) + 1;
}

/* Below the interval of the live bytes, more pressure would change nothing. */
static void press(uint64_t cost)
{
	_Atomic int64_t *pressure = &shared->usage.pressure;
	int64_t least = (int64_t)(natural_log(live_interval() / SMALLEST_INTERVAL) / LN_2 *
				  PRESSURE_TO_DOUBLE);
	if (relaxed_add(pressure, (int64_t)cost) < least)
		atomic_store_explicit(pressure, least, memory_order_relaxed);
}

struct block interval_count_sample(size_t stratum, size_t size, uint32_t interval, size_t sent)
{
	struct ep_heap_usage *usage = &shared->usage;
	uint64_t weight = EP_MAX(size, interval + size / 2);
	float cost = 1 + (float)sent / BYTES_THAT_COST_A_SAMPLE;
	struct block block = { (float)weight,
			       cost * (float)EP_MIN(weight,
						    (uint64_t)interval * MOST_INTERVALS_IN_A_BLOCK),
			       (uint32_t)stratum };
	relaxed_add(&usage->live, (uint64_t)block.live);
	relaxed_add(&process->live, (uint64_t)block.live);
	float churn = share(relaxed_load(&usage->strata[stratum].freed),
			    relaxed_add(&usage->strata[stratum].allocated, (uint64_t)block.weight));
	if (churn > 0)
		press((uint64_t)(churn * cost * EP_HEAP_SAMPLE_COST));
	return block;
}

void interval_count_free(struct block block)
{
	struct ep_heap_usage *usage = &shared->usage;
	relaxed_add(&usage->live, -(uint64_t)block.live);
	relaxed_add(&process->live, -(uint64_t)block.live);
	relaxed_add(&usage->freed, (uint64_t)block.weight);
	relaxed_add(&usage->strata[block.stratum % EP_HEAP_STRATA].freed, (uint64_t)block.weight);
}
