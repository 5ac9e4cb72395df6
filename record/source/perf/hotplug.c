#include "record/source/perf/hotplug.h"

#include <errno.h>
#include <sys/stat.h>

#include "lib/base/clock.h"
#include "lib/base/file.h"

#define CPUS "%s/sys/devices/system/cpu"
#define CHECK_NS (20 * EP_NS_PER_MS)
#define CHECK_NS_PER_CPU (500 * EP_NS_PER_US) /* So that checking takes under 1% of one. */
#define OFFLINE UINT64_MAX

/* A CPU can go and come back between two checks. The kernel makes this folder anew each time. */
static uint64_t life_of(const struct ep_hotplug *hotplug, int cpu)
{
	EP_AUTO_FREE char *path = ep_format(CPUS "/cpu%d/topology", hotplug->system->root, cpu);
	struct stat status;
	return stat(path, &status) == 0 ? status.st_ino : 1;
}

void ep_hotplug_init(struct ep_hotplug *hotplug, struct ep_capture *capture,
		     const struct ep_target *target, const struct ep_system *system)
{
	*hotplug =
		(struct ep_hotplug){ .system = system,
				     .takes_new_cpus = target->cpu_wide && !target->cpus_chosen };
	ep_vec_for(descriptor, ep_events_descriptors(capture->events)) {
		if (descriptor->tid != -1)
			continue;
		hotplug->first_cpu = hotplug->capture ? hotplug->first_cpu : descriptor->cpu;
		hotplug->capture = capture;
		*ep_vec_at(&hotplug->lives, (size_t)descriptor->cpu) =
			life_of(hotplug, descriptor->cpu);
	}
}

/* Returns false if the CPU is not ready yet. */
static bool open_cpu(struct ep_hotplug *hotplug, int cpu, bool is_new)
{
	struct ep_capture *capture = hotplug->capture;
	struct ep_error err;
	ssize_t added =
		ep_events_reopen_cpu(capture->events, cpu, is_new ? hotplug->first_cpu : cpu);
	if (added < 0 && errno == ENODEV)
		return false;
	const ep_descriptor_vec *all = ep_events_descriptors(capture->events);
	if (added < 0)
		ep_note(capture->notes, "CPU %d came online, and cannot be sampled: %s", cpu,
			strerror(errno));
	else if (ep_rings_map(&capture->rings, all, all->count - (size_t)added,
			      capture->sizing.rings, &err) < 0)
		ep_note(capture->notes, "CPU %d came online, and cannot be sampled: %s", cpu,
			err.cause);
	else
		ep_events_resume_cpu(capture->events, cpu);
	return true;
}

bool ep_hotplug_check(struct ep_hotplug *hotplug, uint64_t now_ns)
{
	if (!hotplug->capture || now_ns < hotplug->next_check_ns)
		return false;
	EP_AUTO_FREE char *text = ep_read_line(CPUS "/online", hotplug->system->root);
	ep_cpu_vec online = { 0 };
	ep_cpu_list_parse(&online, text ?: "", &(struct ep_error){ 0 });
	hotplug->next_check_ns = now_ns + EP_MAX(CHECK_NS, CHECK_NS_PER_CPU * online.count);
	for (size_t cpu = 0; online.count && cpu < hotplug->lives.count; cpu++)
		if (hotplug->lives.items[cpu] && !ep_cpu_list_has(&online, (int)cpu))
			hotplug->lives.items[cpu] = OFFLINE;
	bool has_opened = false;
	ep_vec_for(cpu, &online) {
		uint64_t *known = ep_vec_at(&hotplug->lives, (size_t)*cpu);
		uint64_t life = *known || hotplug->takes_new_cpus ? life_of(hotplug, *cpu) : 0;
		if (life != *known && open_cpu(hotplug, *cpu, !*known)) {
			*known = life;
			has_opened = true;
		}
	}
	ep_vec_free(&online);
	return has_opened;
}

void ep_hotplug_free(struct ep_hotplug *hotplug)
{
	ep_vec_free(&hotplug->lives);
	*hotplug = (struct ep_hotplug){ 0 };
}
