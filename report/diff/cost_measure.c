#include "report/diff/cost_measure.h"

#include <math.h>
#include <stdio.h>

static bool is_repeatable(const struct ep_evsel *evsel)
{
	uint32_t config = (uint32_t)evsel->attr.config;
	if (ep_measure(evsel).precision == EP_PRECISION_UNKNOWN)
		return false;
	if (ep_measure(evsel).unit != EP_UNIT_COUNT || ep_measure(evsel).kind == EP_MEASURE_CHANGE)
		return ep_measure(evsel).unit != EP_UNIT_NANOSECONDS;
	switch (evsel->attr.type) {
	case PERF_TYPE_HARDWARE:
		return config == PERF_COUNT_HW_INSTRUCTIONS ||
		       config == PERF_COUNT_HW_BRANCH_INSTRUCTIONS;
	case PERF_TYPE_SOFTWARE:
		return config != PERF_COUNT_SW_CONTEXT_SWITCHES &&
		       config != PERF_COUNT_SW_BPF_OUTPUT &&
		       config != PERF_COUNT_SW_CPU_MIGRATIONS &&
		       config != PERF_COUNT_SW_CGROUP_SWITCHES;
	default:
		return evsel->attr.type == PERF_TYPE_TRACEPOINT ||
		       evsel->attr.type == PERF_TYPE_BREAKPOINT;
	}
}

struct ep_cost_measure ep_cost_measure_of(const struct ep_evsel *evsel)
{
	if (evsel->flags & EP_EVSEL_TOOL)
		return (struct ep_cost_measure){ EP_UNIT_NANOSECONDS };
	struct ep_cost_measure measure = { ep_measure(evsel).unit, ep_measure(evsel).precision,
					   is_repeatable(evsel) };
	if (measure.unit == EP_UNIT_COUNT && evsel->unit)
		snprintf(measure.own_unit, sizeof(measure.own_unit), "%s", evsel->unit);
	return measure;
}

bool ep_cost_measure_join(struct ep_cost_measure *measure, struct ep_cost_measure other)
{
	if (measure->precision == EP_PRECISION_EXACT || other.precision == EP_PRECISION_UNKNOWN)
		measure->precision = other.precision;
	measure->repeatable &= other.repeatable;
	return strcmp(ep_cost_unit_name(measure), ep_cost_unit_name(&other)) == 0;
}

const char *ep_cost_unit_name(const struct ep_cost_measure *measure)
{
	if (measure->unit != EP_UNIT_COUNT)
		return measure->unit == EP_UNIT_BYTES ? "bytes" : "ns";
	return *measure->own_unit ? measure->own_unit : "count";
}

const struct ep_cost_words *ep_cost_words(const struct ep_cost_measure *measure)
{
	static const struct ep_cost_words of_speed = { "slower",   "faster",   "Slower: ",
						       "Faster: ", "slowdown", "is slower" },
					  of_size = { "more",	"less",	    "More: ",
						      "Less: ", "increase", "grew" };
	return measure->unit == EP_UNIT_BYTES ? &of_size : &of_speed;
}

struct ep_shown ep_show_cost(const struct ep_cost_measure *measure, double cost, bool is_share)
{
	struct ep_shown size, shown;
	double magnitude = fabs(cost);
	uint64_t whole = (uint64_t)fmin(magnitude + 0.5, 1e19);
	if (is_share)
		snprintf(size.text, sizeof(size.text), "%.2f%%", 100 * magnitude);
	else if (magnitude >= 1e19)
		snprintf(size.text, sizeof(size.text), "%.3g", magnitude);
	else if (measure->unit != EP_UNIT_COUNT && magnitude > 0)
		size = ep_cost_is_time(measure) ? ep_show_duration(whole) : ep_show_size(whole);
	else if (magnitude >= 100 || magnitude == floor(magnitude))
		size = ep_show_count(whole);
	else
		snprintf(size.text, sizeof(size.text), "%.*f", magnitude < 1 ? 2 : 1, magnitude);
	snprintf(shown.text, sizeof(shown.text), "%s%.30s", cost < 0 ? "-" : "", size.text);
	return shown;
}
