#include "lib/event/hybrid.h"

#include "lib/base/text.h"

/* PMU/BODY/MODIFIERS */
struct name_parts {
	int pmu_length, body_length;
	const char *body, *modifiers;
};

static bool split_name(const char *name, struct name_parts *parts)
{
	const char *first = strchr(name, '/'), *last = strrchr(name, '/');
	if (first == last)
		return false;
	*parts = (struct name_parts){ (int)(first - name), (int)(last - first - 1), first + 1,
				      last + 1 };
	return true;
}

/* perf's files do not flag these, and nor is a raw event flagged; Intel's PMUs are cpu_KIND. */
char *ep_evsel_core_pmu(const struct ep_evsel *evsel)
{
	struct name_parts parts;
	if (evsel->pmu && (evsel->flags & EP_EVSEL_HYBRID || ep_starts_with(evsel->pmu, "cpu_")))
		return ep_strdup(evsel->pmu);
	if (ep_starts_with(evsel->name, "cpu_") && split_name(evsel->name, &parts))
		return ep_strndup(evsel->name, (size_t)parts.pmu_length);
	return NULL;
}

char *ep_evsel_name_without_pmu(const struct ep_evsel *evsel)
{
	struct name_parts parts;
	if (!split_name(evsel->name, &parts))
		return ep_strdup(evsel->name);
	return ep_format("%.*s%s%s", parts.body_length, parts.body, *parts.modifiers ? ":" : "",
			 parts.modifiers);
}
