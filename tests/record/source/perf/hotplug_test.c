/* CPUs come and go on a made machine, whose descriptors are files that can be mapped. */
#include "record/source/perf/hotplug.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "lib/base/clock.h"
#include "tests/support/made_machine.h"
#include "tests/support/unit.h"

#define CPUS "sys/devices/system/cpu"

static uint64_t last_id;
static size_t enabled;

static int open_mappable(void *context, const struct perf_event_attr *attr, pid_t pid, int cpu,
			 int group_fd, unsigned long flags)
{
	int fd = memfd_create("event", MFD_CLOEXEC);
	ck_assert_int_eq(ftruncate(fd, 2 * (off_t)getpagesize()), 0);
	return fd;
}

static int count_calls(void *context, int fd, unsigned long request, const void *argument)
{
	if (request == PERF_EVENT_IOC_ID)
		*(uint64_t *)argument = ++last_id;
	enabled += request == PERF_EVENT_IOC_ENABLE;
	return 0;
}

EP_TEST(a_cpu_is_opened_once_when_it_comes_online_and_the_evlist_stays)
{
	struct ep_made_machine *m = ep_made_machine_new((struct ep_made_kernel){ 0 });
	m->system.open = open_mappable;
	m->system.ioctl = count_calls;
	m->target.is_command = m->target.inherit = false;
	m->target.cpu_wide = true;
	ep_made_file(CPUS "/online", "0-3\n");
	ep_assert_ok(ep_made_open(m, "cpu-clock"), m->err);
	ep_assert_ok(ep_events_enable(m->events, EP_ALL_EVENTS, &m->err), m->err);
	struct ep_capture capture = { m->events, .notes = &m->notes,
				      .sizing.rings.forward = (size_t)getpagesize() };
	const ep_descriptor_vec *all = ep_events_descriptors(m->events);
	struct ep_hotplug hotplug;
	ep_hotplug_init(&hotplug, &capture, &m->target, &m->system);
	uint64_t now = 0;
	ck_assert(!ep_hotplug_check(&hotplug, now += EP_NS_PER_SECOND));

	ep_made_file(CPUS "/online", "0-1,3\n");
	ck_assert(!ep_hotplug_check(&hotplug, now += EP_NS_PER_SECOND));
	ep_made_file(CPUS "/online", "0-4\n");
	enabled = 0;
	ck_assert(ep_hotplug_check(&hotplug, now += EP_NS_PER_SECOND));
	ck_assert_uint_eq(enabled, 2);
	ck_assert_uint_eq(all->count, 6);
	ck_assert_uint_eq(ep_map_get(&capture.rings.known_ids, all->items[4].id), all->items[2].id);
	ck_assert_int_eq(all->items[5].cpu, 4);
	ck_assert_uint_eq(ep_made_evsel(m, 0)->ids.count, 4);
	ck_assert(!ep_hotplug_check(&hotplug, now += EP_NS_PER_SECOND));

	/* It went and came back between two checks. */
	ep_made_file(CPUS "/cpu2/topology/core_id", "2\n");
	ck_assert(ep_hotplug_check(&hotplug, now + EP_NS_PER_SECOND));
	ck_assert_uint_eq(all->count, 6);
	ep_hotplug_free(&hotplug);
	ep_rings_unmap(&capture.rings);
	ep_made_machine_free(m);
}
