/* Copies of a command's events that are open on the CPUs, and can sample in their place. */
#include "lib/base/file.h"
#include "lib/event/record.h"
#include "record/events/events_private.h"

bool ep_selector_may_have_copies(const struct ep_events *events, const struct ep_selector *selector)
{
	const struct ep_evsel *evsel = selector->evsel;
	bool is_hardware = evsel->attr.type == PERF_TYPE_HARDWARE;
	return selector->role == EP_ROLE_TYPED && (ep_evsel_counts_time(evsel) || is_hardware) &&
	       ep_group_size(events, selector) == 1 && !selector->reads_in_samples &&
	       evsel->attr.inherit;
}

bool ep_events_may_have_copies(const struct ep_events *events, const struct ep_target *target)
{
	const struct ep_sampling_options *options = &events->sampling;
	ep_vec_for(selector, &events->selectors)
		if (selector->evsel->attr.write_backward)
			return false;
	return options->cpu_copies && !target->cpu_wide && target->inherit &&
	       !options->start_disabled && !options->thread_counts;
}

bool ep_events_open_copy(struct ep_events *events, struct ep_descriptor copy,
			 enum ep_descriptor_use use, const struct perf_event_attr *attr)
{
	const struct ep_system *system = events->system;
	copy.use = use;
	copy.tid = use == EP_DESCRIPTOR_CPU_COPY ? -1 : copy.tid;
	copy.fd = system->open(system->context, attr, copy.tid, copy.cpu, -1, PERF_FLAG_FD_CLOEXEC);
	return copy.fd >= 0 && system->ioctl(system->context, copy.fd, PERF_EVENT_IOC_ID,
					     &ep_vec_push(&events->descriptors, copy)->id) == 0;
}

struct perf_event_attr ep_attr_of_sampler(const struct ep_evsel *evsel)
{
	struct perf_event_attr sampler = evsel->attr;
	sampler.mmap = sampler.mmap2 = sampler.mmap_data = sampler.build_id = 0;
	sampler.comm = sampler.comm_exec = sampler.task = sampler.context_switch = 0;
	sampler.ksymbol = sampler.namespaces = sampler.cgroup = 0;
	return sampler;
}

struct perf_event_attr ep_attr_of_cpu_copy(const struct ep_evsel *evsel)
{
	struct perf_event_attr copy = ep_attr_of_sampler(evsel);
	copy.inherit = copy.enable_on_exec = 0;
	copy.exclude_idle = ep_evsel_counts_time(evsel);
	return copy;
}

struct perf_event_attr ep_attr_of_dummy(const struct perf_event_attr *attr)
{
	struct perf_event_attr dummy = *attr;
	dummy.type = PERF_TYPE_SOFTWARE;
	dummy.config = PERF_COUNT_SW_DUMMY;
	dummy.sample_type &= EP_TRAILER_FIELDS;
	dummy.branch_sample_type = dummy.precise_ip = dummy.freq = 0;
	return dummy;
}

/* A disabled event reports no tasks or mappings, so a dummy takes that job from the original. */
static bool open_copies(struct ep_events *events, struct ep_descriptor original)
{
	struct perf_event_attr on_cpu = ep_attr_of_cpu_copy(original.evsel),
			       sampler = ep_attr_of_sampler(original.evsel),
			       tracker = ep_attr_of_dummy(&original.evsel->attr);
	return ep_events_open_copy(events, original, EP_DESCRIPTOR_CPU_COPY, &on_cpu) &&
	       ep_events_open_copy(events, original, EP_DESCRIPTOR_REPLACEABLE, &sampler) &&
	       (!(tracker.task || tracker.context_switch) ||
		ep_events_open_copy(events, original, EP_DESCRIPTOR_STEADY, &tracker));
}

static bool is_copied(const struct ep_events *events, const struct ep_descriptor *descriptor)
{
	return ep_selector_may_have_copies(events,
					   &events->selectors.items[descriptor->evsel->index]);
}

bool ep_events_open_cpu_copies(struct ep_events *events, const struct ep_target *target)
{
	if (!target->is_command || !ep_events_may_have_copies(events, target))
		return false;
	ep_descriptor_vec *all = &events->descriptors;
	size_t originals = all->count, kept = 0;
	for (size_t i = 0; i < originals; i++) {
		if (!is_copied(events, &all->items[i]) || open_copies(events, all->items[i]))
			continue;
		ep_events_close_from(events, originals);
		return false;
	}
	for (size_t i = 0; i < all->count; i++) {
		struct ep_descriptor *descriptor = &all->items[i];
		if (i >= originals)
			ep_evlist_add_id(&events->evlist, descriptor->evsel, descriptor->id);
		if (i < originals && is_copied(events, descriptor))
			ep_close(&descriptor->fd);
		else
			all->items[kept++] = *descriptor;
	}
	bool has_copies = all->count > originals;
	all->count = kept;
	return has_copies;
}

void ep_events_use_cpu_copies(struct ep_events *events, bool use)
{
	ep_vec_for(descriptor, &events->descriptors)
		if (descriptor->use != EP_DESCRIPTOR_STEADY)
			ep_descriptor_enable(events, descriptor,
					     use == (descriptor->use == EP_DESCRIPTOR_CPU_COPY));
}
