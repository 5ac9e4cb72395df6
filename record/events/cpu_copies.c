/* Copies of a command's events that are open on the CPUs, and can sample in their place. */
#include "lib/base/file.h"
#include "lib/event/record.h"
#include "record/events/events_private.h"

static bool may_have_cpu_copy(const struct ep_events *events, const struct ep_selector *selector)
{
	const struct ep_evsel *evsel = selector->evsel;
	bool is_hardware = evsel->attr.type == PERF_TYPE_HARDWARE;
	return selector->role == EP_ROLE_TYPED && (ep_evsel_counts_time(evsel) || is_hardware) &&
	       ep_group_size(events, selector) == 1 && !selector->reads_in_samples &&
	       evsel->attr.inherit;
}

static bool applies(const struct ep_events *events, const struct ep_target *target)
{
	const struct ep_sampling_options *options = &events->sampling;
	ep_vec_for(selector, &events->selectors)
		if (selector->evsel->attr.write_backward)
			return false;
	return options->cpu_copies && target->is_command && target->inherit &&
	       !options->start_disabled && !options->thread_counts;
}

/* Its records look like the original's. */
static bool open_copy(struct ep_events *events, struct ep_descriptor copy,
		      const struct perf_event_attr *attr)
{
	const struct ep_system *system = events->system;
	copy.fd = system->open(system->context, attr, copy.tid, copy.cpu, -1, PERF_FLAG_FD_CLOEXEC);
	return copy.fd >= 0 && system->ioctl(system->context, copy.fd, PERF_EVENT_IOC_ID,
					     &ep_vec_push(&events->descriptors, copy)->id) == 0;
}

/* A disabled event reports no tasks or mappings, so a dummy takes that job from the original. */
static bool open_copies(struct ep_events *events, struct ep_descriptor original)
{
	struct perf_event_attr sampler = original.evsel->attr, tracker = sampler;
	sampler.mmap = sampler.mmap2 = sampler.mmap_data = sampler.build_id = 0;
	sampler.comm = sampler.comm_exec = sampler.task = sampler.context_switch = 0;
	sampler.ksymbol = sampler.namespaces = sampler.cgroup = 0;
	struct perf_event_attr cpu_copy = sampler;
	cpu_copy.inherit = cpu_copy.enable_on_exec = 0;
	cpu_copy.exclude_idle = ep_evsel_counts_time(original.evsel);
	tracker.type = PERF_TYPE_SOFTWARE;
	tracker.config = PERF_COUNT_SW_DUMMY;
	tracker.sample_type &= EP_TRAILER_FIELDS;
	tracker.branch_sample_type = tracker.precise_ip = tracker.freq = 0;

	struct ep_descriptor on_cpu = original, replaceable = original;
	on_cpu.tid = -1;
	on_cpu.use = EP_DESCRIPTOR_CPU_COPY;
	replaceable.use = EP_DESCRIPTOR_REPLACEABLE;
	return open_copy(events, on_cpu, &cpu_copy) && open_copy(events, replaceable, &sampler) &&
	       (!(tracker.task || tracker.context_switch) || open_copy(events, original, &tracker));
}

static bool is_copied(const struct ep_events *events, const struct ep_descriptor *descriptor)
{
	return may_have_cpu_copy(events, &events->selectors.items[descriptor->evsel->index]);
}

void ep_events_open_cpu_copies(struct ep_events *events, const struct ep_target *target)
{
	if (!applies(events, target))
		return;
	ep_descriptor_vec *all = &events->descriptors;
	size_t originals = all->count, kept = 0;
	for (size_t i = 0; i < originals; i++) {
		if (!is_copied(events, &all->items[i]) || open_copies(events, all->items[i]))
			continue;
		while (all->count > originals)
			ep_close(&all->items[--all->count].fd);
		return;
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
	all->count = kept;
}

void ep_events_use_cpu_copies(struct ep_events *events, bool use)
{
	const struct ep_system *system = events->system;
	enum ep_descriptor_use wanted = use ? EP_DESCRIPTOR_CPU_COPY : EP_DESCRIPTOR_REPLACEABLE;
	ep_vec_for(descriptor, &events->descriptors)
		if (descriptor->use != EP_DESCRIPTOR_STEADY)
			system->ioctl(system->context, descriptor->fd,
				      descriptor->use == wanted ? PERF_EVENT_IOC_ENABLE
								: PERF_EVENT_IOC_DISABLE,
				      NULL);
}
