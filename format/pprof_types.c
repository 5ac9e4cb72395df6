#include "format/pprof_types.h"

#include <inttypes.h>
#include <strings.h>

#include "lib/base/clock.h"

#define MAX_NAME 255

char *ep_pprof_types_text(const struct ep_pprof_types *types)
{
	const char *lines[] = { types->count.name, types->count.unit,  types->value.name,
				types->value.unit, types->period.name, types->period.unit,
				types->preferred };
	ep_buffer text = { 0 };
	for (size_t i = 0; i < EP_ARRAY_LEN(lines); i++) {
		size_t length = strcspn(lines[i], "\n");
		ep_buffer_printf(&text, "%.*s\n", (int)EP_MIN(length, MAX_NAME), lines[i]);
	}
	ep_buffer_printf(&text, "%" PRId64, types->interval);
	return ep_buffer_string(&text);
}

bool ep_pprof_types_of(const struct ep_evsel *evsel, ep_buffer *scratch,
		       struct ep_pprof_types *types)
{
	const char **lines[] = { &types->count.name, &types->count.unit,  &types->value.name,
				 &types->value.unit, &types->period.name, &types->period.unit,
				 &types->preferred };
	scratch->count = 0;
	ep_buffer_text(scratch, evsel->pprof_types ?: "");
	char *rest = ep_buffer_string(scratch);
	for (size_t i = 0; rest && i < EP_ARRAY_LEN(lines); i++)
		*lines[i] = strsep(&rest, "\n");
	types->interval = rest ? strtoll(rest, NULL, 10) : 0;
	return rest;
}

const struct ep_evsel *ep_pprof_preferred(const struct ep_evlist *evlist)
{
	EP_AUTO_BUFFER ep_buffer scratch = { 0 };
	const struct ep_evsel *last = NULL;
	ep_vec_for(evsel, &evlist->evsels) {
		struct ep_pprof_types types;
		if (!ep_pprof_types_of(*evsel, &scratch, &types))
			continue;
		if (*types.preferred && (strcmp(types.preferred, types.value.name) == 0 ||
					 strcmp(types.preferred, types.count.name) == 0))
			return *evsel;
		last = *evsel;
	}
	return last;
}

static bool is_spelled(const char *text, const char *singular)
{
	size_t length = strlen(singular);
	return strncasecmp(text, singular, length) == 0 &&
	       (!text[length] || strcasecmp(text + length, "s") == 0);
}

struct ep_pprof_unit ep_pprof_unit_parse(const char *text)
{
	static const struct {
		const char *name, *symbol;
		enum ep_unit unit;
		int64_t factor;
	} units[] = {
		{ "count", "", EP_UNIT_COUNT, 1 },
		{ "nanosecond", "ns", EP_UNIT_NANOSECONDS, 1 },
		{ "microsecond", "us", EP_UNIT_NANOSECONDS, 1000 },
		{ "millisecond", "ms", EP_UNIT_NANOSECONDS, EP_NS_PER_MS },
		{ "second", "s", EP_UNIT_NANOSECONDS, EP_NS_PER_SECOND },
		{ "minute", "min", EP_UNIT_NANOSECONDS, 60 * EP_NS_PER_SECOND },
		{ "hour", "hr", EP_UNIT_NANOSECONDS, 3600 * EP_NS_PER_SECOND },
		{ "byte", "b", EP_UNIT_BYTES, 1 },
		{ "kilobyte", "kb", EP_UNIT_BYTES, EP_KIB },
		{ "megabyte", "mb", EP_UNIT_BYTES, EP_MIB },
		{ "gigabyte", "gb", EP_UNIT_BYTES, EP_KIB * EP_MIB },
	};
	for (size_t i = 0; i < EP_ARRAY_LEN(units); i++)
		if (is_spelled(text, units[i].name) || strcasecmp(text, units[i].symbol) == 0)
			return (struct ep_pprof_unit){ units[i].unit, units[i].factor, 1 };
	char *end;
	double scale = strtod(text, &end);
	if (*end != ' ' || !(scale > 1e-30 && scale < 1e30))
		return (struct ep_pprof_unit){ EP_UNIT_COUNT, 1, 1, text };
	return (struct ep_pprof_unit){ EP_UNIT_COUNT, 1, scale,
				       strcmp(end + 1, "count") ? end + 1 : NULL };
}

void ep_pprof_unit_put(ep_buffer *out, const struct ep_evsel *evsel)
{
	if (ep_value_scale(evsel) != 1)
		ep_buffer_printf(out, "%.15g ", ep_value_scale(evsel));
	ep_buffer_text(out, ep_evsel_counts_time(evsel) ? "nanoseconds" : ep_unit_name(evsel));
}
