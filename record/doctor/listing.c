#include "record/doctor/listing.h"

#include <fnmatch.h>
#include <strings.h>

#include "lib/base/pool.h"
#include "lib/event/names.h"
#include "record/events/lookup.h"
#include "record/events/suggest.h"
#include "record/events/tracefs.h"
#include "record/events/vendor.h"

/* Any aligned address of user space shows whether there are breakpoints. */
#define SOME_BREAKPOINT "mem:0x1000:w"

/* The short names are perf's. */
static const struct {
	const char *name, *short_name;
} kinds[EP_EVENT_KINDS] = {
	{ "hardware", "hw" },	 { "cache", "hwcache" }, { "software", "sw" },
	{ "tool", "tool" },	 { "pmu", "pmu" },	 { "vendor", "pfm" },
	{ "breakpoint", "mem" }, { "tracepoint", "tp" },
};

const char *ep_event_kind_name(enum ep_event_kind kind)
{
	return kinds[kind].name;
}

struct search {
	struct ep_event_list *listing;
	char *const *patterns;
	struct ep_suggestion nearest;
	struct ep_pool vendor_names;
	uint32_t vendor_names_end;
};

static int kind_named(const char *pattern)
{
	for (int kind = 0; kind < EP_EVENT_KINDS; kind++)
		if (strcasecmp(pattern, kinds[kind].name) == 0 ||
		    strcasecmp(pattern, kinds[kind].short_name) == 0)
			return kind;
	return -1;
}

static bool name_matches(const char *pattern, const char *name)
{
	return name && (strcasestr(name, pattern) || fnmatch(pattern, name, FNM_CASEFOLD) == 0);
}

static bool is_wanted(const struct search *s, const struct ep_listed_event *event)
{
	for (char *const *pattern = s->patterns; *pattern; pattern++) {
		int kind = kind_named(*pattern);
		if (kind >= 0 ? kind == (int)event->kind
			      : name_matches(*pattern, event->name) ||
					name_matches(*pattern, event->alias))
			return true;
	}
	return !*s->patterns;
}

/* Returns its entry if it is wanted, or NULL. */
static struct ep_listed_event *list_event(struct search *s, enum ep_event_kind kind,
					  const char *name, const char *alias)
{
	struct ep_listed_event event = { kind, ep_strdup(name), alias };
	event.probe.event = kind == EP_KIND_BREAKPOINT ? SOME_BREAKPOINT : event.name;
	if (is_wanted(s, &event))
		return ep_vec_push(&s->listing->events, event);
	ep_suggest(&s->nearest, name);
	free(event.name);
	return NULL;
}

static void list_generic(struct search *s, enum ep_event_kind kind, uint32_t type)
{
	for (const struct ep_generic_event *event = ep_generic_events; event->name; event++)
		if (event->type == type)
			list_event(s, kind, event->name, event->alias);
}

static void list_caches(struct search *s)
{
	EP_CLEANUP(ep_string_vec_free) ep_string_vec names = { 0 };
	ep_cache_event_names(&names);
	ep_vec_for(name, &names)
		list_event(s, EP_KIND_CACHE, *name, NULL);
}

static char *describe_on_pmu(const struct ep_pmu *pmu, const char *name)
{
	struct ep_evsel evsel = { 0 };
	ep_pmu_describe_event(pmu, name, &evsel);
	EP_AUTO_FREE char *unit = evsel.unit;
	EP_AUTO_FREE char *terms = ep_pmu_event_terms(pmu, name);
	return ep_format("%s%s%s", terms ? terms : "", unit ? ", in " : "", unit ? unit : "");
}

static void list_pmu(struct search *s, const struct ep_pmu *pmu)
{
	ep_vec_for(event, &pmu->events) {
		EP_AUTO_FREE char *name = ep_format("%s/%s/", pmu->name, *event);
		struct ep_listed_event *listed = list_event(s, EP_KIND_PMU, name, NULL);
		if (listed)
			listed->detail = describe_on_pmu(pmu, *event);
	}
}

static void list_vendor_event(void *search, const char *name, const char *description)
{
	struct search *s = search;
	uint32_t number = ep_pool_add_string(&s->vendor_names, name);
	if (number < s->vendor_names_end)
		return; /* Another PMU has it too. */
	s->vendor_names_end = number + 1;
	struct ep_listed_event *listed = list_event(s, EP_KIND_VENDOR, name, NULL);
	if (listed)
		listed->detail = ep_strdup(description);
}

static bool wants_tracepoints(const struct search *s)
{
	for (char *const *pattern = s->patterns; *pattern; pattern++)
		if (kind_named(*pattern) < 0 || kind_named(*pattern) == EP_KIND_TRACEPOINT)
			return true;
	return !*s->patterns;
}

static void list_tracepoints(struct search *s, const struct ep_system *system)
{
	EP_AUTO_FREE char *directory = ep_tracefs_find(system, &s->listing->tracefs);
	EP_CLEANUP(ep_string_vec_free) ep_string_vec names = { 0 };
	if (directory)
		ep_tracefs_match(directory, "*", "*", &names);
	ep_vec_for(name, &names)
		list_event(s, EP_KIND_TRACEPOINT, *name, NULL);
}

static int fail_no_match(const struct search *s, struct ep_error *err)
{
	const char *pattern = s->nearest.typed;
	const struct ep_error *tracefs = &s->listing->tracefs;
	if (kind_named(pattern) == EP_KIND_VENDOR)
		return ep_fail(err, EP_ERR_NOT_FOUND, 0, "use raw codes or a PMU's terms", "%s",
			       ep_vendor_events_problem() ?: "libpfm4 does not know this CPU");
	if (tracefs->kind && (strchr(pattern, ':') || kind_named(pattern) == EP_KIND_TRACEPOINT)) {
		*err = *tracefs;
		return -1;
	}
	return ep_fail(err, EP_ERR_NOT_FOUND, 0, s->nearest.remedy, "no event matches '%s'%s%s",
		       pattern, tracefs->kind ? ", and " : "", tracefs->cause);
}

int ep_event_list_make(struct ep_event_list *listing, const struct ep_system *system,
		       char *const *patterns, struct ep_error *err)
{
	*listing = (struct ep_event_list){ .is_everything = !*patterns };
	struct search s = { listing, patterns,
			    ep_suggestion_start(*patterns ? *patterns : "", "see 'evprof list'") };
	list_generic(&s, EP_KIND_HARDWARE, PERF_TYPE_HARDWARE);
	list_caches(&s);
	list_generic(&s, EP_KIND_SOFTWARE, PERF_TYPE_SOFTWARE);
	for (const char *const *name = ep_tool_events; *name; name++)
		list_event(&s, EP_KIND_TOOL, *name, NULL);
	EP_CLEANUP(ep_pmus_free) ep_pmu_vec pmus = { 0 };
	ep_pmus_read(&pmus, system);
	ep_vec_for(pmu, &pmus)
		list_pmu(&s, pmu);
	ep_vendor_events_each(list_vendor_event, &s);
	ep_pool_free(&s.vendor_names);
	list_event(&s, EP_KIND_BREAKPOINT, "mem:ADDRESS[/LENGTH][:rwx]", NULL);
	if (wants_tracepoints(&s))
		list_tracepoints(&s, system);
	return listing->events.count ? 0 : fail_no_match(&s, err);
}

void ep_event_list_try(struct ep_event_list *listing, const struct ep_system *system)
{
	EP_VEC(struct ep_probe *) probes = { 0 };
	size_t counts[EP_EVENT_KINDS] = { 0 };
	ep_vec_for(event, &listing->events)
		counts[event->kind]++;
	ep_vec_for(event, &listing->events)
		if ((event->kind != EP_KIND_TRACEPOINT && event->kind != EP_KIND_VENDOR) ||
		    counts[event->kind] <= EP_MAX_TRIED_OF_MANY)
			ep_vec_push(&probes, &event->probe);
	ep_probes_run(system, probes.items, probes.count, false);
	ep_vec_free(&probes);
}

void ep_event_list_free(struct ep_event_list *listing)
{
	ep_vec_for(event, &listing->events) {
		free(event->name);
		free(event->detail);
		ep_probe_free(&event->probe);
	}
	ep_vec_free(&listing->events);
}
