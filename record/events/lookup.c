#include "record/events/lookup.h"

#include <ctype.h>
#include <linux/hw_breakpoint.h>
#include <strings.h>

#include "lib/base/number.h"
#include "lib/base/text.h"
#include "lib/event/names.h"
#include "record/events/suggest.h"
#include "record/events/tracefs.h"
#include "record/events/vendor.h"

#define SEE_LIST "see 'evprof list'"

/* An execution breakpoint has the one length that the architecture takes. */
#if defined(__aarch64__)
#define EXECUTE_LENGTH 4
#else
#define EXECUTE_LENGTH sizeof(long)
#endif

const char *const ep_tool_events[] = { "duration_time", "user_time", "system_time", "peak_memory",
				       NULL };

/* One typed event. Each find_ function returns 1 if the event is of its kind, 0 if not, or -1. */
struct query {
	struct ep_lookup *lookup;
	const struct ep_group_syntax *group;
	const struct ep_event_syntax *event;
	struct ep_token modifiers[2];
	struct ep_error *err;
};

static int locate_error(const struct query *q, const struct ep_token *token)
{
	return ep_syntax_locate_error(q->lookup->syntax, token->at, q->err);
}

static struct ep_selector *start(const struct query *q, const char *name)
{
	struct ep_lookup *lookup = q->lookup;
	struct ep_selector *selector =
		ep_selector_add(&lookup->selectors, ep_evlist_add(&lookup->evlist, name));
	selector->name_ends_in_modifiers =
		q->modifiers[1].text || (q->modifiers[0].text && !q->event->has_slashes);
	return selector;
}

static int finish(const struct query *q, struct ep_selector *selector, const char *named_event)
{
	if (ep_terms_apply(q->lookup, &q->event->terms, named_event, selector) < 0 ||
	    ep_modifiers_apply(q->lookup, q->modifiers, &q->group->modifiers, selector) < 0)
		return -1;
	const struct perf_event_attr *attr = &selector->evsel->attr;
	selector->needs_kernel |= ep_attr_is_software(attr, PERF_COUNT_SW_CONTEXT_SWITCHES) ||
				  ep_attr_is_software(attr, PERF_COUNT_SW_CPU_MIGRATIONS) ||
				  ep_attr_is_software(attr, PERF_COUNT_SW_CGROUP_SWITCHES);
	if (selector->pmu)
		selector->evsel->pmu = ep_strdup(selector->pmu->name);
	return 1;
}

static int parse_access(const struct query *q, __u32 *type)
{
	const struct ep_token *access = &q->event->access;
	*type = access->text ? 0 : HW_BREAKPOINT_RW;
	for (const char *c = access->text; c && *c; c++) {
		int letter = tolower((unsigned char)*c);
		*type |= letter == 'r'	 ? HW_BREAKPOINT_R
			 : letter == 'w' ? HW_BREAKPOINT_W
			 : letter == 'x' ? HW_BREAKPOINT_X
					 : HW_BREAKPOINT_INVALID;
	}
	if (*type <= HW_BREAKPOINT_X)
		return 0;
	ep_fail(q->err, EP_ERR_USAGE, 0, "use r, w, rw or x", "'%s' is not a kind of access",
		access->text);
	return locate_error(q, access);
}

static int find_breakpoint(struct query *q)
{
	const struct ep_event_syntax *event = q->event;
	if (!event->address.text)
		return 0;
	struct ep_selector *selector = start(q, event->whole.text);
	struct perf_event_attr *attr = &selector->evsel->attr;
	if (parse_access(q, &attr->bp_type) < 0)
		return -1;
	uint64_t address, length = attr->bp_type == HW_BREAKPOINT_X ? EXECUTE_LENGTH : 4;
	if (ep_parse_u64(event->address.text, &address, q->err) < 0) {
		snprintf(q->err->remedy, sizeof(q->err->remedy), "write an address as 0x601040");
		return locate_error(q, &event->address);
	}
	if (event->length.text && ep_parse_u64(event->length.text, &length, q->err) < 0)
		return locate_error(q, &event->length);
	attr->type = PERF_TYPE_BREAKPOINT;
	attr->bp_addr = address;
	attr->bp_len = length;
	selector->terms.usual_period = 1;
	return finish(q, selector, NULL);
}

static int find_probe(struct query *q)
{
	const struct ep_event_syntax *event = q->event;
	if (!event->function.text)
		return 0;
	struct ep_selector *selector = start(q, event->whole.text);
	selector->probe =
		ep_function_probe_new(q->lookup->pmus, event->path.text, event->function.text,
				      &selector->evsel->attr, q->err);
	if (!selector->probe)
		return locate_error(q, &event->function);
	ep_vec_push(q->lookup->probes, selector->probe);
	selector->terms.usual_period = 1;
	selector->needs_kernel = !event->path.text;
	return finish(q, selector, NULL);
}

static int find_tool_event(struct query *q)
{
	for (const char *const *name = ep_tool_events; *name; name++) {
		if (strcasecmp(*name, q->event->name.text) != 0)
			continue;
		struct ep_selector *selector = start(q, *name);
		selector->evsel->attr.type = PERF_TYPE_SOFTWARE;
		selector->evsel->attr.config = PERF_COUNT_SW_DUMMY;
		selector->evsel->flags = EP_EVSEL_TOOL;
		selector->evsel->unit = ep_strdup(ep_ends_with(*name, "_time") ? "ns" : "bytes");
		return finish(q, selector, NULL);
	}
	return 0;
}

/* cycles/period=9/u on cpu_atom is cpu_atom/cycles,period=9/u. */
static char *name_on_pmu(const struct query *q, const struct ep_pmu *pmu)
{
	ep_buffer name = { 0 };
	ep_buffer_printf(&name, "%s/%s", pmu->name, q->event->name.text);
	ep_vec_for(term, &q->event->terms)
		ep_buffer_printf(&name, ",%s%s%s", term->name.text, term->value.text ? "=" : "",
				 term->value.text ? term->value.text : "");
	ep_buffer_text(&name, "/");
	for (size_t i = 0; i < EP_ARRAY_LEN(q->modifiers); i++)
		ep_buffer_text(&name, q->modifiers[i].text ? q->modifiers[i].text : "");
	return ep_buffer_string(&name);
}

static struct ep_selector *start_hybrid_part(const struct query *q, const struct ep_pmu *pmu)
{
	EP_AUTO_FREE char *name = name_on_pmu(q, pmu);
	struct ep_selector *selector = start(q, name);
	selector->name_ends_in_modifiers = q->modifiers[0].text || q->modifiers[1].text;
	selector->evsel->flags |= EP_EVSEL_HYBRID;
	return selector;
}

static bool is_hybrid(const struct query *q)
{
	return ep_pmus_count_cores(q->lookup->pmus) > 1;
}

static int find_generic_event(struct query *q)
{
	struct perf_event_attr attr = { .size = sizeof(attr) };
	const char *name = q->event->name.text;
	if (!ep_generic_event_find(name, &attr) && !ep_raw_event_find(name, &attr))
		return 0;
	if (attr.type == PERF_TYPE_SOFTWARE || !is_hybrid(q)) {
		struct ep_selector *selector = start(q, q->event->whole.text);
		selector->evsel->attr = attr;
		return finish(q, selector, NULL);
	}
	ep_vec_for(pmu, q->lookup->pmus) {
		if (!pmu->is_core)
			continue;
		struct ep_selector *selector = start_hybrid_part(q, pmu);
		selector->evsel->attr = attr;
		ep_selector_bind_to_core(q->lookup, selector, pmu);
		if (finish(q, selector, NULL) < 0)
			return -1;
	}
	return 1;
}

static int add_on_pmu(const struct query *q, const struct ep_pmu *pmu, const char *named_event)
{
	struct ep_selector *selector = named_event && pmu->is_core && is_hybrid(q)
					       ? start_hybrid_part(q, pmu)
					       : start(q, q->event->whole.text);
	selector->pmu = pmu;
	selector->evsel->attr.type = pmu->type;
	return finish(q, selector, named_event);
}

static int find_pmu(struct query *q)
{
	const char *name = q->event->name.text;
	if (!q->event->has_slashes || q->event->qualifier.text)
		return 0;
	if (ep_pmu_name_is_tracer(name)) {
		ep_fail(q->err, EP_ERR_UNSUPPORTED, 0, "use perf for hardware traces",
			"%s writes an AUX-area trace, which evprof does not record", name);
		return locate_error(q, &q->event->name);
	}
	ep_vec_for(pmu, q->lookup->pmus)
		if (strcasecmp(pmu->name, name) == 0)
			return add_on_pmu(q, pmu, NULL);
	int found = 0;
	ep_vec_for(pmu, q->lookup->pmus)
		if (found >= 0 && ep_pmu_matches(pmu, name))
			found = add_on_pmu(q, pmu, NULL);
	return found;
}

/* An event from sysfs, on every PMU that has it. */
static int find_named_event(struct query *q)
{
	int found = 0;
	ep_vec_for(pmu, q->lookup->pmus) {
		const char *event = ep_pmu_find_event(pmu, q->event->name.text);
		if (found >= 0 && event)
			found = add_on_pmu(q, pmu, event);
	}
	return found;
}

static const struct ep_pmu *pmu_of_type(const struct query *q, uint32_t type)
{
	ep_vec_for(pmu, q->lookup->pmus)
		if (pmu->type == type)
			return pmu;
	return NULL;
}

static int add_vendor_event(const struct query *q, const struct ep_vendor_encoding *encoding)
{
	const struct ep_pmu *pmu = pmu_of_type(q, encoding->type);
	struct ep_selector *selector = pmu && pmu->is_core && is_hybrid(q)
					       ? start_hybrid_part(q, pmu)
					       : start(q, q->event->whole.text);
	struct perf_event_attr *attr = &selector->evsel->attr;
	selector->pmu = pmu;
	attr->type = encoding->type;
	attr->config = encoding->config;
	attr->config1 = encoding->config1;
	attr->config2 = encoding->config2;
	return finish(q, selector, NULL);
}

/* As perf writes it, EVENT.UNIT_MASK, or as libpfm4 does, EVENT:UNIT_MASK. */
static int find_vendor_event(struct query *q)
{
	const char *qualifier = q->event->qualifier.text;
	bool has_mask = qualifier && !ep_looks_like_modifiers(qualifier);
	EP_AUTO_FREE char *name = ep_format("%s%s%s", q->event->name.text, has_mask ? "." : "",
					    has_mask ? qualifier : "");
	ep_vendor_encodings encodings = { 0 };
	ep_vendor_event_find(name, &encodings);
	if (encodings.count && has_mask)
		q->modifiers[0] = (struct ep_token){ 0 };
	int found = 0;
	ep_vec_for(encoding, &encodings)
		if (found >= 0)
			found = add_vendor_event(q, encoding);
	ep_vec_free(&encodings);
	return found;
}

static int fail_unknown_tracepoint(const struct query *q, const char *directory)
{
	EP_AUTO_FREE char *typed =
		ep_format("%s:%s", q->event->name.text, q->event->qualifier.text);
	EP_CLEANUP(ep_string_vec_free) ep_string_vec all = { 0 };
	struct ep_suggestion nearest = ep_suggestion_start(typed, "see 'evprof list tracepoint'");
	ep_tracefs_match(directory, "*", "*", &all);
	ep_suggest_each(&nearest, &all);
	ep_fail(q->err, EP_ERR_USAGE, 0, nearest.remedy, "no tracepoint matches '%s'", typed);
	return locate_error(q, &q->event->name);
}

static int find_tracepoints(struct query *q)
{
	const struct ep_event_syntax *event = q->event;
	if (!event->qualifier.text)
		return 0;
	EP_AUTO_FREE char *directory = ep_tracefs_find(q->lookup->system, q->err);
	EP_CLEANUP(ep_string_vec_free) ep_string_vec names = { 0 };
	if (directory)
		ep_tracefs_match(directory, event->name.text, event->qualifier.text, &names);
	if (!names.count && ep_looks_like_modifiers(event->qualifier.text))
		return 0;
	int found = names.count ? 0 : find_vendor_event(q);
	if (found)
		return found;
	if (!names.count)
		return directory ? fail_unknown_tracepoint(q, directory)
				 : locate_error(q, &event->name);

	q->modifiers[0] = (struct ep_token){ 0 };
	size_t head_length = event->qualifier.at + strlen(event->qualifier.text) - event->whole.at;
	ep_vec_for(name, &names) {
		EP_AUTO_FREE char *whole =
			ep_format("%s%s", *name, event->whole.text + head_length);
		struct ep_selector *selector = start(q, whole);
		selector->terms.usual_period = 1;
		selector->needs_kernel = !ep_tracepoint_fires_in_user_mode(*name);
		selector->is_function_tracer = strcmp(*name, "ftrace:function") == 0;
		if (ep_tracefs_describe(directory, *name, selector->evsel, q->err) < 0 ||
		    finish(q, selector, NULL) < 0)
			return -1;
	}
	return 1;
}

static void suggest_vendor_event(void *nearest, const char *name, const char *description)
{
	ep_suggest(nearest, name);
}

static void suggest_events(const struct query *q, struct ep_suggestion *nearest)
{
	EP_CLEANUP(ep_string_vec_free) ep_string_vec caches = { 0 };
	for (const struct ep_generic_event *event = ep_generic_events; event->name; event++) {
		ep_suggest(nearest, event->name);
		if (event->alias)
			ep_suggest(nearest, event->alias);
	}
	for (const char *const *name = ep_tool_events; *name; name++)
		ep_suggest(nearest, *name);
	ep_cache_event_names(&caches);
	ep_suggest_each(nearest, &caches);
	ep_vendor_events_each(suggest_vendor_event, nearest);
	ep_vec_for(pmu, q->lookup->pmus) {
		ep_suggest_each(nearest, &pmu->events);
		if (q->event->has_slashes)
			ep_suggest(nearest, pmu->name);
	}
}

/* A tracepoint that was typed without its system. */
static void suggest_tracepoint(const struct query *q, struct ep_suggestion *nearest)
{
	struct ep_error ignored;
	EP_AUTO_FREE char *directory = ep_tracefs_find(q->lookup->system, &ignored);
	EP_CLEANUP(ep_string_vec_free) ep_string_vec names = { 0 };
	if (directory)
		ep_tracefs_match(directory, "*", nearest->typed, &names);
	if (names.count == 1) {
		nearest->typed = names.items[0];
		ep_suggest(nearest, names.items[0]);
	}
}

static int fail_unknown(const struct query *q)
{
	const char *name = q->event->name.text;
	const char *problem = strchr(name, '.') ? ep_vendor_events_problem() : NULL;
	struct ep_suggestion nearest = ep_suggestion_start(name, problem ?: SEE_LIST);
	if (q->event->has_slashes && strcasecmp(name, "cpu") == 0) {
		bool has_cores = ep_pmus_count_cores(q->lookup->pmus);
		EP_AUTO_FREE char *remedy =
			has_cores ? ep_format("its cores have %s", q->lookup->pmus->items[0].name)
				  : ep_strdup("it has no hardware counters; " SEE_LIST);
		ep_fail(q->err, EP_ERR_UNSUPPORTED, 0, remedy, "this machine has no PMU 'cpu'");
		return locate_error(q, &q->event->name);
	}
	suggest_events(q, &nearest);
	suggest_tracepoint(q, &nearest);
	ep_fail(q->err, EP_ERR_USAGE, 0, nearest.remedy, "unknown event%s '%s'",
		q->event->has_slashes ? " or PMU" : "", name);
	return locate_error(q, &q->event->name);
}

int ep_lookup_event(struct ep_lookup *lookup, const struct ep_group_syntax *group,
		    const struct ep_event_syntax *event)
{
	static int (*const finders[])(struct query *) = {
		find_breakpoint, find_probe,	   find_tool_event,  find_generic_event,
		find_pmu,	 find_named_event, find_tracepoints, find_vendor_event,
	};
	struct query q = {
		lookup, group, event, { event->qualifier, event->modifiers }, lookup->err
	};
	size_t first = lookup->selectors.count;
	int found = 0;
	for (size_t i = 0; !found && i < EP_ARRAY_LEN(finders); i++)
		found = finders[i](&q);
	if (found <= 0)
		return found ? -1 : fail_unknown(&q);
	for (size_t i = first; i < lookup->selectors.count; i++) {
		struct ep_selector *selector = &lookup->selectors.items[i];
		selector->is_one_of_many_pmus =
			selector->pmu && lookup->selectors.count - first > 1;
	}
	return 0;
}

void ep_lookup_free(struct ep_lookup *lookup)
{
	ep_evlist_free(&lookup->evlist);
	ep_vec_free(&lookup->selectors);
}
