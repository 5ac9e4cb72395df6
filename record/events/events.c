/* The list of events as a whole, and what sampling and counting have in common. */
#include <errno.h>

#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "record/events/events_private.h"

void ep_replace_string(char **string, char *replacement)
{
	free(*string);
	*string = replacement;
}

struct ep_selector *ep_selector_add(ep_selector_vec *selectors, struct ep_evsel *evsel)
{
	return ep_vec_push(selectors, { .evsel = evsel, .cgroup_fd = -1 });
}

struct ep_selector *ep_selector_in_role(const struct ep_events *events, enum ep_selector_role role)
{
	ep_vec_for(selector, &events->selectors)
		if (selector->role == role)
			return selector;
	return NULL;
}

size_t ep_group_size(const struct ep_events *events, const struct ep_selector *selector)
{
	size_t leader = selector->evsel->leader, end = leader + 1;
	while (end < events->selectors.count && events->evlist.evsels.items[end]->leader == leader)
		end++;
	return end - leader;
}

void ep_selector_set_start(const struct ep_events *events, struct ep_selector *selector,
			   bool starts_late)
{
	struct perf_event_attr *attr = &selector->evsel->attr;
	const struct ep_selector *leader = ep_selector_leader(events, selector);
	bool on_tasks = !selector->pmu || !selector->pmu->is_uncore;
	enum ep_switch inherit = leader->terms.inherit;
	attr->inherit = on_tasks && (inherit ? inherit == EP_ON : events->inherit);
	attr->disabled = selector == leader;
	attr->enable_on_exec = attr->disabled && on_tasks && events->is_command && !starts_late;
	if (selector != leader)
		attr->pinned = attr->exclusive = 0;
}

void ep_note_short_tick(const struct ep_events *events, uint64_t period)
{
	if (period && period < EP_SHORTEST_TICK_NS)
		ep_note(events->notes,
			"the clock's period is %d ns instead of %ju, the least that its timer "
			"allows",
			EP_SHORTEST_TICK_NS, (uintmax_t)period);
}

void ep_events_truncate(struct ep_events *events, size_t count)
{
	struct ep_evlist removed = { 0 };
	while (events->selectors.count > count) {
		struct ep_selector *last = ep_vec_last(&events->selectors);
		ep_close(&last->cgroup_fd);
		free(last->refusal);
		ep_vec_push(&removed.evsels, last->evsel);
		events->evlist.evsels.count = --events->selectors.count;
	}
	ep_evlist_free(&removed);
}

void ep_events_free(struct ep_events *events)
{
	if (!events)
		return;
	ep_events_close(events);
	ep_events_truncate(events, 0);
	ep_evlist_free(&events->evlist);
	ep_vec_free(&events->selectors);
	ep_vec_free(&events->descriptors);
	ep_vec_for(probe, &events->probes)
		ep_function_probe_free(*probe);
	ep_vec_free(&events->probes);
	ep_pmus_free(&events->pmus);
	free(events);
}

bool ep_events_have_cgroup(const struct ep_events *events)
{
	ep_vec_for(selector, &events->selectors)
		if (selector->evsel->cgroup)
			return true;
	return false;
}

bool ep_events_is_plain_clock(const struct ep_events *events, const struct ep_evsel *evsel)
{
	const struct ep_selector *selector = &events->selectors.items[evsel->index];
	const struct ep_event_terms *terms = &selector->terms;
	return ep_evsel_counts_time(evsel) && !(evsel->flags & EP_EVSEL_TOOL) &&
	       !evsel->attr.exclude_user && !evsel->filter && !selector->reads_in_samples &&
	       !terms->branch_filter && terms->call_graph != EP_CALL_GRAPH_LBR &&
	       terms->overwrite != EP_ON && !terms->inherit;
}

uint64_t ep_evsel_tick_ns(const struct ep_evsel *evsel)
{
	const struct perf_event_attr *attr = &evsel->attr;
	bool is_cycles = attr->type == PERF_TYPE_HARDWARE &&
			 (uint32_t)attr->config == PERF_COUNT_HW_CPU_CYCLES;
	if (!attr->sample_period || !(ep_evsel_counts_time(evsel) || (is_cycles && attr->freq)))
		return 0;
	return attr->freq ? EP_NS_PER_SECOND / attr->sample_freq : attr->sample_period;
}

bool ep_events_want_kernel(const struct ep_events *events, const struct ep_evsel *evsel)
{
	return !evsel->attr.exclude_kernel || !events->selectors.items[evsel->index].levels_chosen;
}

struct ep_evlist *ep_events_evlist(struct ep_events *events)
{
	return &events->evlist;
}

const ep_descriptor_vec *ep_events_descriptors(const struct ep_events *events)
{
	return &events->descriptors;
}

const struct ep_error *ep_events_refusal(const struct ep_events *events,
					 const struct ep_evsel *evsel)
{
	return events->selectors.items[evsel->index].refusal;
}

static bool is_selected(const struct ep_events *events, const struct ep_evsel *evsel,
			enum ep_event_selection which)
{
	if (evsel->leader != evsel->index) /* Members start and stop with their leader. */
		return false;
	if (which == EP_TRACKING_EVENTS)
		return evsel->index == events->tracker;
	return which == EP_ALL_EVENTS || !evsel->attr.enable_on_exec;
}

int ep_descriptor_enable(struct ep_events *events, struct ep_descriptor *descriptor, bool enable)
{
	const struct ep_system *system = events->system;
	descriptor->is_enabled = enable;
	return descriptor->has_ended
		       ? 0
		       : system->ioctl(system->context, descriptor->fd,
				       enable ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE,
				       NULL);
}

int ep_events_enable(struct ep_events *events, enum ep_event_selection which, struct ep_error *err)
{
	ep_vec_for(descriptor, &events->descriptors)
		if (is_selected(events, descriptor->evsel, which) &&
		    descriptor->use != EP_DESCRIPTOR_FAST_COPY &&
		    ep_descriptor_enable(events, descriptor, true) < 0)
			return ep_fail(err, EP_ERR_SYSTEM, errno, NULL, "cannot start '%s'",
				       descriptor->evsel->name);
	return 0;
}

void ep_events_disable(struct ep_events *events)
{
	ep_vec_for(descriptor, &events->descriptors)
		if (is_selected(events, descriptor->evsel, EP_ALL_EVENTS))
			ep_descriptor_enable(events, descriptor, false);
}

void ep_events_enable_use(struct ep_events *events, enum ep_descriptor_use use, bool enable)
{
	ep_vec_for(descriptor, &events->descriptors)
		if (descriptor->use == use)
			ep_descriptor_enable(events, descriptor, enable);
}

void ep_events_close_from(struct ep_events *events, size_t count)
{
	while (events->descriptors.count > count)
		ep_close(&events->descriptors.items[--events->descriptors.count].fd);
}

void ep_events_close(struct ep_events *events)
{
	ep_events_close_from(events, 0);
	ep_events_close_uninherited(events);
	events->threads_opened = 0;
	events->is_open = false;
}
