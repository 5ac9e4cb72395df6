#include "lib/event/measure.h"

#include <stdio.h>

#include "lib/event/evlist.h"

const char *ep_unit_name(const struct ep_evsel *evsel)
{
	if (ep_measure(evsel).unit != EP_UNIT_COUNT)
		return ep_measure(evsel).unit == EP_UNIT_BYTES ? "bytes" : "ns";
	return evsel->unit && *evsel->unit ? evsel->unit : "count";
}

const char *ep_measure_kind_name(enum ep_measure_kind kind)
{
	return (const char *[]){ "point", "interval", "change" }[kind];
}

const char *ep_precision_name(enum ep_precision precision)
{
	return (const char *[]){ "sampled", "exact", "unknown" }[precision];
}

double ep_value_scale(const struct ep_evsel *evsel)
{
	return ep_measure(evsel).unit == EP_UNIT_COUNT && evsel->scale > 0 ? evsel->scale : 1;
}

struct ep_shown ep_show_value(const struct ep_evsel *evsel, int64_t value)
{
	enum ep_unit unit = ep_measure(evsel).unit;
	uint64_t size = ep_magnitude(value);
	struct ep_shown number = unit == EP_UNIT_NANOSECONDS ? ep_show_duration(size)
				 : unit == EP_UNIT_BYTES     ? ep_show_size(size)
							     : ep_show_count(size);
	if (ep_value_scale(evsel) != 1)
		snprintf(number.text, sizeof(number.text), "%.12g", (double)size * evsel->scale);
	const char *own = unit == EP_UNIT_COUNT && evsel->unit ? evsel->unit : "";
	struct ep_shown shown;
	snprintf(shown.text, sizeof(shown.text), "%s%.26s%s%.32s", value < 0 ? "-" : "",
		 number.text, *own ? " " : "", own);
	return shown;
}
