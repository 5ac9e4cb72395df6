/* What stands between an event's slashes: our own terms, the PMU's, and its named events. */
#include <errno.h>
#include <inttypes.h>
#include <strings.h>

#include "lib/base/number.h"
#include "lib/event/names.h"
#include "record/events/lookup.h"
#include "record/events/suggest.h"
#include "record/events/values.h"

/* value is "1" for a bare term. */
#define SETTER(name) \
	static int name(struct ep_selector *selector, const char *value, struct ep_error *err)

static int parse_between(const char *text, uint64_t least, uint64_t most, uint64_t *number,
			 struct ep_error *err)
{
	if (ep_parse_u64(text, number, err) < 0)
		return -1;
	if (*number < least || *number > most)
		return ep_fail(err, EP_ERR_USAGE, 0, NULL,
			       "%s is not between %" PRIu64 " and %" PRIu64, text, least, most);
	return 0;
}

static int parse_switch(const char *text, bool negated, enum ep_switch *result,
			struct ep_error *err)
{
	uint64_t on;
	if (parse_between(text, 0, 1, &on, err) < 0)
		return -1;
	*result = on != negated ? EP_ON : EP_OFF;
	return 0;
}

SETTER(set_name)
{
	ep_replace_string(&selector->evsel->name, ep_strdup(value));
	selector->has_own_name = true;
	selector->name_ends_in_modifiers = false;
	return 0;
}

SETTER(set_period)
{
	selector->terms.frequency = 0;
	return parse_between(value, 1, INT64_MAX, &selector->terms.period, err);
}

SETTER(set_frequency)
{
	selector->terms.period = 0;
	return parse_between(value, 1, INT64_MAX, &selector->terms.frequency, err);
}

SETTER(set_time)
{
	return parse_switch(value, false, &selector->terms.time, err);
}

SETTER(set_call_graph)
{
	return ep_parse_call_graph(value, &selector->terms.call_graph, err);
}

SETTER(set_stack_size)
{
	return ep_parse_dump_size(value, &selector->terms.dump_size, err);
}

SETTER(set_max_stack)
{
	return ep_parse_stack_depth(value, &selector->terms.max_stack, err);
}

SETTER(set_inherit)
{
	return parse_switch(value, false, &selector->terms.inherit, err);
}

SETTER(set_no_inherit)
{
	return parse_switch(value, true, &selector->terms.inherit, err);
}

SETTER(set_overwrite)
{
	return parse_switch(value, false, &selector->terms.overwrite, err);
}

SETTER(set_no_overwrite)
{
	return parse_switch(value, true, &selector->terms.overwrite, err);
}

SETTER(set_branch_type)
{
	struct ep_event_terms *terms = &selector->terms;
	terms->no_branches = strcasecmp(value, "no") == 0;
	return terms->no_branches ? 0 : ep_parse_branch_filter(value, &terms->branch_filter, err);
}

SETTER(set_per_core)
{
	enum ep_switch per_core;
	if (parse_switch(value, false, &per_core, err) < 0)
		return -1;
	if (per_core == EP_ON)
		selector->evsel->flags |= EP_EVSEL_PER_CORE;
	return 0;
}

SETTER(refuse_aux)
{
	return ep_fail(err, EP_ERR_UNSUPPORTED, 0, "use perf for hardware traces",
		       "evprof does not record AUX-area traces");
}

static const struct common_term {
	const char *name;
	int (*set)(struct ep_selector *selector, const char *value, struct ep_error *err);
	bool needs_value;
} common_terms[] = {
	{ "name", set_name, true },
	{ "period", set_period, true },
	{ "freq", set_frequency, true },
	{ "time", set_time },
	{ "call-graph", set_call_graph, true },
	{ "stack-size", set_stack_size, true },
	{ "max-stack", set_max_stack, true },
	{ "inherit", set_inherit },
	{ "no-inherit", set_no_inherit },
	{ "overwrite", set_overwrite },
	{ "no-overwrite", set_no_overwrite },
	{ "branch_type", set_branch_type, true },
	{ "percore", set_per_core },
	{ "aux-output", refuse_aux },
	{ "aux-sample-size", refuse_aux },
	{ "aux-action", refuse_aux },
};

static const struct common_term *find_common_term(const char *name)
{
	for (size_t i = 0; i < EP_ARRAY_LEN(common_terms); i++)
		if (strcasecmp(name, common_terms[i].name) == 0)
			return &common_terms[i];
	return NULL;
}

bool ep_raw_event_find(const char *name, struct perf_event_attr *attr)
{
	if (*name != 'r' && *name != 'R')
		return false;
	const char *digits = name + (strncasecmp(name + 1, "0x", 2) == 0 ? 3 : 1);
	size_t count = strspn(digits, "0123456789abcdefABCDEF");
	if (!count || count > 16 || digits[count])
		return false;
	attr->type = PERF_TYPE_RAW;
	attr->config = strtoull(digits, NULL, 16);
	return true;
}

void ep_selector_bind_to_core(const struct ep_lookup *lookup, struct ep_selector *selector,
			      const struct ep_pmu *pmu)
{
	struct perf_event_attr *attr = &selector->evsel->attr;
	selector->pmu = pmu;
	if (attr->type == PERF_TYPE_RAW)
		attr->type = pmu->type;
	else if (ep_pmus_count_cores(lookup->pmus) > 1)
		attr->config |= (uint64_t)pmu->type << EP_PMU_TYPE_SHIFT;
}

/* As in cpu_core/L1-dcache-loads/ and cpu/r1a8/. */
static bool apply_core_event(const struct ep_lookup *lookup, const char *name,
			     struct ep_selector *selector)
{
	struct perf_event_attr found = { 0 };
	if (!ep_raw_event_find(name, &found) &&
	    !(selector->pmu->is_core && ep_generic_event_find(name, &found) &&
	      found.type != PERF_TYPE_SOFTWARE))
		return false;
	selector->evsel->attr.type = found.type;
	selector->evsel->attr.config = found.config;
	ep_selector_bind_to_core(lookup, selector, selector->pmu);
	return true;
}

static int fail_unknown(const struct ep_pmu *pmu, const char *name, struct ep_error *err)
{
	struct ep_suggestion nearest = ep_suggestion_start(name, "see 'evprof list --help'");
	for (size_t i = 0; i < EP_ARRAY_LEN(common_terms); i++)
		ep_suggest(&nearest, common_terms[i].name);
	if (!pmu)
		return ep_fail(err, EP_ERR_USAGE, 0, nearest.remedy, "unknown term '%s'", name);
	ep_suggest_each(&nearest, &pmu->terms);
	ep_suggest_each(&nearest, &pmu->events);
	return ep_fail(err, EP_ERR_USAGE, 0, nearest.remedy, "%s has no term or event '%s'",
		       pmu->name, name);
}

static int apply_term(const struct ep_lookup *lookup, const struct ep_term_syntax *term,
		      struct ep_selector *selector)
{
	struct ep_error *err = lookup->err;
	const struct ep_pmu *pmu = selector->pmu;
	const char *name = term->name.text, *value = term->value.text ? term->value.text : "1";
	const struct common_term *common = find_common_term(name);
	if (common && common->needs_value && !term->value.text)
		return ep_fail(err, EP_ERR_USAGE, 0, NULL, "'%s' needs a value", name);
	if (common)
		return common->set(selector, value, err) < 0 ? ep_error_prefix(err, "%s", name) : 0;

	uint64_t number;
	bool is_number = ep_parse_u64(value, &number, err) == 0;
	const char *pmu_term = pmu ? ep_pmu_find_term(pmu, name) : NULL;
	if (pmu_term)
		return is_number ? ep_pmu_set_term(pmu, pmu_term, number, selector->evsel, err)
				 : -1;
	if (ep_evsel_set_config(selector->evsel, name, UINT64_MAX, number))
		return is_number ? 0 : -1;
	if (pmu && !term->value.text && apply_core_event(lookup, name, selector))
		return 0;
	return fail_unknown(pmu, name, err);
}

static bool has_term(const ep_term_vec *terms, const char *name)
{
	ep_vec_for(term, terms)
		if (strcasecmp(term->name.text, name) == 0)
			return true;
	return false;
}

static int apply_named_event(const struct ep_lookup *lookup, const char *event,
			     const ep_term_vec *typed, struct ep_selector *selector)
{
	struct ep_error *err = lookup->err;
	const struct ep_pmu *pmu = selector->pmu;
	EP_AUTO_FREE char *text = ep_pmu_event_terms(pmu, event);
	EP_CLEANUP(ep_syntax_free) struct ep_syntax definition = { 0 };
	if (!text)
		return ep_fail(err, EP_ERR_SYSTEM, errno, NULL, "cannot read %s/events/%s",
			       pmu->path, event);
	if (ep_syntax_parse_terms(&definition, text, err) < 0)
		return ep_error_prefix(err, "%s/events/%s", pmu->path, event);

	ep_vec_for(term, &definition.terms) {
		const char *name = term->name.text;
		if (!term->value.text || strcmp(term->value.text, "?") != 0) {
			if (apply_term(lookup, term, selector) < 0)
				return ep_error_prefix(err, "%s/events/%s", pmu->path, event);
		} else if (!has_term(typed, name)) {
			EP_AUTO_FREE char *remedy =
				ep_format("write %s/%s,%s=N/", pmu->name, event, name);
			return ep_fail(err, EP_ERR_USAGE, 0, remedy, "'%s' needs a value for '%s'",
				       event, name);
		}
	}
	selector->terms.usual_period = selector->terms.period;
	selector->terms.period = 0;
	ep_pmu_describe_event(pmu, event, selector->evsel);
	return 0;
}

/* The event that NAME or event=NAME names, or NULL. */
static const char *event_named_by(const struct ep_term_syntax *term, const struct ep_pmu *pmu)
{
	const char *name = term->name.text;
	if (!pmu)
		return NULL;
	if (term->value.text)
		return strcasecmp(name, "event") ? NULL : ep_pmu_find_event(pmu, term->value.text);
	return ep_pmu_find_term(pmu, name) ? NULL : ep_pmu_find_event(pmu, name);
}

int ep_terms_apply(const struct ep_lookup *lookup, const ep_term_vec *terms,
		   const char *named_event, struct ep_selector *selector)
{
	/* A named event goes first, so that the other terms refine it wherever they stand. */
	size_t named_at = 0;
	ep_vec_for(term, terms) {
		const char *event = event_named_by(term, selector->pmu);
		if (event && named_event) {
			ep_fail(lookup->err, EP_ERR_USAGE, 0, "give each its own pair of slashes",
				"'%s' and '%s' are two events", named_event, event);
			return ep_syntax_locate_error(lookup->syntax, term->name.at, lookup->err);
		}
		if (event) {
			named_event = event;
			named_at = term->name.at;
		}
	}
	if (named_event && apply_named_event(lookup, named_event, terms, selector) < 0)
		return ep_syntax_locate_error(lookup->syntax, named_at, lookup->err);
	ep_vec_for(term, terms)
		if (!event_named_by(term, selector->pmu) && apply_term(lookup, term, selector) < 0)
			return ep_syntax_locate_error(lookup->syntax, term->name.at, lookup->err);
	return 0;
}
