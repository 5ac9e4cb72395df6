/* What a sample weighs: its period, in every view and export. */
#pragma once
#include "lib/event/sample.h"

struct ep_weight {
	uint64_t samples;
	int64_t period;
	double blocks, variance; /* Only of an event that has blocks. */
};

/* The order is that of --weight's choices. */
enum ep_weighing {
	EP_WEIGH_AS_USUAL,
	EP_WEIGH_SAMPLES,
	EP_WEIGH_PERIOD,
};

#define EP_WEIGHINGS "auto|samples|period"

static inline void ep_weight_add(struct ep_weight *sum, struct ep_weight more)
{
	sum->samples = ep_add_saturating(sum->samples, more.samples);
	sum->period = ep_add_signed(sum->period, more.period);
	sum->blocks += more.blocks;
	sum->variance += more.variance;
}

static inline struct ep_weight ep_sample_weight(const struct ep_sample *sample)
{
	struct ep_weight weight = { ep_sample_count(sample), sample->period };
	if (ep_evsel_has_blocks(sample->evsel) && !sample->change) {
		weight.blocks = ep_block_count(sample->period, sample->weight);
		weight.variance = ep_block_variance(sample->period, sample->weight);
	}
	return weight;
}

static inline uint64_t ep_weight_blocks(struct ep_weight weight)
{
	return (uint64_t)EP_MIN(EP_MAX(weight.blocks, 0) + 0.5, 9e18);
}

/* Half the width of the 95% interval around the period of an event that has blocks. */
static inline uint64_t ep_weight_error(struct ep_weight weight)
{
	return (uint64_t)EP_MIN(1.96 * __builtin_sqrt(EP_MAX(weight.variance, 0)) + 0.5, 9e18);
}

/* The number of samples of equal weight that would give the same error. */
static inline double ep_effective_samples(const struct ep_evsel *evsel, struct ep_weight weight)
{
	double bytes = __builtin_fabs((double)weight.period);
	if (!ep_evsel_has_blocks(evsel))
		return (double)weight.samples;
	return weight.variance > bytes ? bytes * bytes / weight.variance : bytes;
}

/* The rest of an interval that began earlier has a period but no sample. */
static inline bool ep_has_weight(struct ep_weight weight)
{
	return weight.samples || weight.period;
}

/* As a percentage of an event's `whole`; of its samples if they have no period. */
static inline double ep_weight_percent(struct ep_weight part, struct ep_weight whole)
{
	return whole.period ? 100.0 * (double)part.period / (double)whole.period
			    : ep_percent(part.samples, whole.samples);
}

/* A fall counts as much as a rise of its size. */
static inline bool ep_weight_reaches(struct ep_weight part, struct ep_weight whole, double percent)
{
	return __builtin_fabs(ep_weight_percent(part, whole)) >= percent;
}

static inline int ep_heavier_first(struct ep_weight a, struct ep_weight b)
{
	uint64_t x = ep_magnitude(a.period), y = ep_magnitude(b.period);
	return x != y ? EP_COMPARE(y, x) : EP_COMPARE(b.samples, a.samples);
}

/* For a format with room for one number: whether that is the period. Other tools expect a count
 * of samples for a clock or a fixed period. Where those differ in weight, a heavy one must count as
 * several. */
static inline bool ep_shows_period(const struct ep_evsel *evsel, enum ep_weighing weighing)
{
	if (weighing != EP_WEIGH_AS_USUAL)
		return weighing == EP_WEIGH_PERIOD;
	struct ep_measure measure = ep_measure(evsel);
	if (ep_evsel_counts_time(evsel))
		return measure.precision != EP_PRECISION_SAMPLED ||
		       measure.activity != EP_ACTIVITY_WORKING;
	return measure.unit == EP_UNIT_BYTES || evsel->attr.freq || !evsel->attr.sample_period;
}
