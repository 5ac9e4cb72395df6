/* Builds the evlist from -e, --filter and -G. */
#include <unistd.h>

#include "record/events/lookup.h"

static void append_copy(struct ep_events *events, const struct ep_selector *original,
			const struct ep_group_syntax *group, size_t leader)
{
	struct ep_evsel *evsel = ep_evlist_add_copy(&events->evlist, original->evsel);
	ep_vec_push(&events->selectors, *original)->evsel = evsel;
	if (!group->has_braces)
		return;
	evsel->leader = (uint32_t)leader;
	if (group->name.text && evsel->index == leader)
		evsel->group_name = ep_strdup(group->name.text);
}

/* A group cannot span PMUs, so one whose events exist on several is made once for each. */
static bool belongs_on(const struct ep_selector *selector, const struct ep_pmu *pmu)
{
	bool is_tied = selector->is_one_of_many_pmus || (selector->pmu && selector->pmu->is_core);
	return !pmu || !is_tied || selector->pmu == pmu;
}

static void append_group(struct ep_events *events, const ep_selector_vec *found,
			 const struct ep_group_syntax *group, const struct ep_pmu *pmu)
{
	size_t leader = events->selectors.count;
	ep_vec_for(selector, found)
		if (belongs_on(selector, pmu))
			append_copy(events, selector, group, leader);
}

static bool is_first_on_its_pmu(const ep_selector_vec *found, const struct ep_selector *selector)
{
	for (const struct ep_selector *other = found->items; other < selector; other++)
		if (other->is_one_of_many_pmus && other->pmu == selector->pmu)
			return false;
	return true;
}

static int add_group(struct ep_events *events, const struct ep_syntax *syntax,
		     const struct ep_group_syntax *group, struct ep_error *err)
{
	EP_CLEANUP(ep_lookup_free)
	struct ep_lookup lookup = { events->system, &events->pmus, syntax, err, &events->probes };
	const ep_selector_vec *found = &lookup.selectors;
	ep_vec_for(event, &group->events) {
		size_t first = found->count;
		if (ep_lookup_event(&lookup, group, event) < 0)
			return -1;
		if (events->selectors.count + found->count > EP_MAX_EVENTS - EP_ROLES)
			return ep_fail(err, EP_ERR_LIMIT, 0, "choose fewer",
				       "there are more than %d events", EP_MAX_EVENTS - EP_ROLES);
		for (size_t i = first; i < found->count; i++)
			found->items[i].ordinal = events->typed_count;
		events->typed_count++;
	}
	size_t before = events->selectors.count;
	ep_vec_for(selector, found)
		if (group->has_braces && selector->is_one_of_many_pmus &&
		    is_first_on_its_pmu(found, selector))
			append_group(events, found, group, selector->pmu);
	if (events->selectors.count == before)
		append_group(events, found, group, NULL);
	return 0;
}

static void apply_level_options(const struct ep_event_options *options,
				struct ep_selector *selector)
{
	if (!options->all_user && !options->all_kernel)
		return;
	selector->levels_chosen = true;
	selector->evsel->attr.exclude_kernel = options->all_user;
	selector->evsel->attr.exclude_user = options->all_kernel;
}

static int add_events(struct ep_events *events, const char *text, struct ep_error *err)
{
	EP_CLEANUP(ep_syntax_free) struct ep_syntax syntax = { 0 };
	size_t first = events->selectors.count;
	if (ep_syntax_parse(&syntax, text, err) < 0)
		return -1;
	ep_vec_for(group, &syntax.groups) {
		if (add_group(events, &syntax, group, err) < 0) {
			ep_events_truncate(events, first);
			return -1;
		}
	}
	for (size_t i = first; i < events->selectors.count; i++)
		apply_level_options(events->options, &events->selectors.items[i]);
	return 0;
}

int ep_events_add(struct ep_events *events, const char *text, struct ep_error *err)
{
	size_t first = events->selectors.count;
	const char *cgroup = first ? events->evlist.evsels.items[first - 1]->cgroup : NULL;
	if (add_events(events, text, err) < 0)
		return -1;
	for (size_t i = first; cgroup && i < events->selectors.count; i++)
		events->evlist.evsels.items[i]->cgroup = ep_strdup(cgroup);
	return 0;
}

int ep_events_join_in_group(struct ep_events *events, struct ep_error *err)
{
	ep_vec_for(selector, &events->selectors)
		if (selector->is_one_of_many_pmus)
			return ep_fail(err, EP_ERR_USAGE, 0,
				       "write -e '{a,b}', which makes a group on each",
				       "one group cannot hold '%s', which counts on several PMUs",
				       selector->evsel->name);
	ep_vec_for(selector, &events->selectors)
		selector->evsel->leader = 0;
	return 0;
}

/* To the tracepoints from `first` on. Filters add up. */
static int add_filter(struct ep_events *events, size_t first, const char *filter,
		      struct ep_error *err)
{
	bool used = false;
	for (size_t i = first; i < events->selectors.count; i++) {
		struct ep_evsel *evsel = events->evlist.evsels.items[i];
		if (evsel->attr.type != PERF_TYPE_TRACEPOINT)
			continue;
		ep_replace_string(&evsel->filter,
				  evsel->filter ? ep_format("(%s) && (%s)", evsel->filter, filter)
						: ep_strdup(filter));
		used = true;
	}
	return used ? 0
		    : ep_fail(err, EP_ERR_USAGE, 0, "put it right after -e SYSTEM:EVENT",
			      "the filter '%s' does not follow a tracepoint", filter);
}

static int exclude_self(struct ep_events *events, size_t first, struct ep_error *err)
{
	EP_AUTO_FREE char *filter = ep_format("common_pid != %d", getpid());
	return add_filter(events, first, filter, err);
}

/* To the typed events from `first` on: one name to all of them, or a name to each in turn. */
static int add_cgroups(struct ep_events *events, size_t first, const char *list,
		       struct ep_error *err)
{
	EP_AUTO_FREE char *copy = ep_strdup(list);
	bool for_all = !strchr(list, ',');
	size_t ordinal = first;
	for (char *rest = copy, *name; (name = strsep(&rest, ",")); ordinal++) {
		if (ordinal == events->typed_count)
			return ep_fail(err, EP_ERR_USAGE, 0,
				       "repeat the event for each, as in -e cycles,cycles -G a,b",
				       "-G %s names more cgroups than there are events", list);
		name += strspn(name, " ");
		ep_vec_for(selector, &events->selectors)
			if (*name &&
			    (for_all ? selector->ordinal >= first : selector->ordinal == ordinal))
				selector->evsel->cgroup = ep_strdup(name);
	}
	return 0;
}

static int apply_arguments(struct ep_events *events, const char *default_events,
			   struct ep_error *err)
{
	size_t last_added = 0, without_cgroup = 0;
	const char *early_cgroups = NULL;
	ep_vec_for(argument, &events->options->arguments) {
		int result = 0;
		if (argument->kind == EP_ARGUMENT_EVENTS) {
			last_added = events->selectors.count;
			result = add_events(events, argument->text, err);
		} else if (argument->kind == EP_ARGUMENT_FILTER) {
			result = add_filter(events, last_added, argument->text, err);
		} else if (argument->kind == EP_ARGUMENT_EXCLUDE_SELF) {
			result = exclude_self(events, last_added, err);
		} else if (!events->typed_count && !early_cgroups) {
			early_cgroups = argument->text;
		} else {
			result = add_cgroups(events, without_cgroup, argument->text, err);
			without_cgroup = events->typed_count;
		}
		if (result < 0)
			return -1;
	}
	events->are_defaults = !events->typed_count;
	if (events->are_defaults && add_events(events, default_events, err) < 0)
		return -1;
	return early_cgroups ? add_cgroups(events, without_cgroup, early_cgroups, err) : 0;
}

struct ep_events *ep_events_parse(const struct ep_event_options *options,
				  const char *default_events, struct ep_notes *notes,
				  struct ep_error *err)
{
	if (options->all_user && options->all_kernel) {
		ep_fail(err, EP_ERR_USAGE, 0, NULL,
			"--all-user and --all-kernel exclude each other");
		return NULL;
	}
	struct ep_events *events = ep_new(struct ep_events);
	events->options = options;
	events->system = options->system ? options->system : &ep_this_system;
	events->notes = notes;
	ep_pmus_read(&events->pmus, events->system);
	if (apply_arguments(events, default_events, err) == 0)
		return events;
	ep_events_free(events);
	return NULL;
}
