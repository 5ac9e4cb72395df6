/* The kernel ends the events of a CPU that goes offline. This opens them again. */
#include <errno.h>

#include "lib/base/file.h"
#include "record/events/retry.h"

/* An uncore PMU moves its events to another CPU by itself. */
static bool fits_cpu(const struct ep_events *events, const struct ep_descriptor *model, int cpu)
{
	const struct ep_selector *leader =
		ep_selector_leader(events, &events->selectors.items[model->evsel->index]);
	for (size_t i = ep_group_size(events, leader); i--;) {
		const struct ep_pmu *pmu = leader[i].pmu;
		if (pmu && (pmu->is_uncore || (pmu->has_cpus && !ep_cpu_list_has(&pmu->cpus, cpu))))
			return false;
	}
	return true;
}

static int open_like(struct ep_events *events, struct ep_descriptor model, int cpu, int *group_fd)
{
	const struct ep_system *system = events->system;
	struct ep_evsel *evsel = model.evsel;
	bool leads = evsel->leader == evsel->index;
	struct perf_event_attr attr =
		model.use == EP_DESCRIPTOR_CPU_COPY ? ep_attr_of_cpu_copy(evsel) : evsel->attr;
	struct ep_open_request request = {
		events, &events->selectors.items[evsel->index], { -1, cpu }, leads ? -1 : *group_fd
	};
	int fd = ep_open_attr(&request, &attr);
	if (fd < 0)
		return -1;
	*group_fd = leads ? fd : *group_fd;
	struct ep_descriptor *added = ep_vec_push(
		&events->descriptors,
		{ fd, evsel, cpu, -1, .use = model.use, .is_enabled = model.is_enabled,
		  .known_id = model.known_id ?: model.id, .is_replacement = model.cpu == cpu });
	if (evsel->filter &&
	    system->ioctl(system->context, fd, PERF_EVENT_IOC_SET_FILTER, evsel->filter) < 0)
		return -1;
	return system->ioctl(system->context, fd, PERF_EVENT_IOC_ID, &added->id);
}

/* The first descriptors stay open, as one of them holds the ring. */
static void retire(struct ep_events *events, int cpu)
{
	const struct ep_system *system = events->system;
	size_t kept = 0;
	ep_vec_for(descriptor, &events->descriptors) {
		bool has_ended = descriptor->tid == -1 && descriptor->cpu == cpu &&
				 fits_cpu(events, descriptor, cpu);
		if (has_ended && descriptor->is_replacement) {
			ep_close(&descriptor->fd);
			continue;
		}
		if (has_ended)
			system->ioctl(system->context, descriptor->fd, PERF_EVENT_IOC_DISABLE,
				      NULL);
		descriptor->has_ended |= has_ended;
		events->descriptors.items[kept++] = *descriptor;
	}
	events->descriptors.count = kept;
}

ssize_t ep_events_reopen_cpu(struct ep_events *events, int cpu, int model_cpu)
{
	retire(events, cpu);
	size_t before = events->descriptors.count;
	int group_fd = -1;
	for (size_t i = 0; i < before; i++) {
		struct ep_descriptor model = events->descriptors.items[i];
		if (model.tid != -1 || model.cpu != model_cpu || model.is_replacement ||
		    !fits_cpu(events, &model, cpu) || open_like(events, model, cpu, &group_fd) == 0)
			continue;
		int cause = errno;
		ep_events_close_from(events, before);
		errno = cause;
		return -1;
	}
	return (ssize_t)(events->descriptors.count - before);
}

void ep_events_resume_cpu(struct ep_events *events, int cpu)
{
	ep_vec_for(descriptor, &events->descriptors)
		if (descriptor->cpu == cpu && descriptor->known_id && descriptor->is_enabled)
			ep_descriptor_enable(events, descriptor, true);
}
