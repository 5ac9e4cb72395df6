#include "record/source/perf/capture.h"

#include <errno.h>
#include <sys/resource.h>
#include <unistd.h>

#include "lib/base/file.h"
#include "lib/base/number.h"
#include "record/store/output/host.h"

/* A process that keeps starting threads would be listed for ever. After this many attempts, the
 * threads that start others have events, which the new threads inherit. */
#define MAX_LISTINGS 8

static int open_and_map(struct ep_capture *capture, struct ep_target *target, struct ep_error *err)
{
	for (int listing = 1;; listing++) {
		if (ep_events_open(capture->events, target, err) < 0)
			return -1;
		if (target->is_command || listing == MAX_LISTINGS ||
		    !ep_target_find_new_threads(target, capture->target_options))
			break;
		capture->has_late_threads = true;
	}
	return ep_rings_map(&capture->rings, ep_events_descriptors(capture->events), 0,
			    capture->sizing.rings, err);
}

static int configure(struct ep_capture *capture, const struct ep_target *target,
		     struct ep_error *err)
{
	capture->configured = *capture->sampling;
	capture->configured.default_dump_size = capture->sizing.dump_size;
	capture->configured.burst_dump_size = capture->sizing.burst_dump_size;
	capture->configured.cpu_copies = capture->cpu_copies;
	capture->configured.wakeup_bytes = capture->sizing.wakeup_bytes;
	return ep_events_configure_sampling(capture->events, &capture->configured, target, err);
}

/* The first part is shared by all of a user's processes, so some of it may be taken. */
static uint64_t lockable_bytes(void)
{
	struct rlimit limit = { 0 };
	getrlimit(RLIMIT_MEMLOCK, &limit);
	long per_cpu = ep_read_number(0, "/proc/sys/kernel/perf_event_mlock_kb");
	return ep_add_saturating((uint64_t)(per_cpu * sysconf(_SC_NPROCESSORS_ONLN)) * EP_KIB,
				 limit.rlim_cur);
}

static uint32_t largest_dump(struct ep_capture *capture)
{
	return ep_demand_of(ep_events_evlist(capture->events)).largest_dump;
}

static void note_shrinking(struct ep_capture *capture, size_t wanted, bool dumps_shrank, int cause)
{
	EP_AUTO_FREE char *dumps = dumps_shrank
					   ? ep_format(", and stack dumps %s",
						       ep_show_size(largest_dump(capture)).text)
					   : NULL;
	ep_note(capture->notes, "%s, so rings are %s instead of %s%s",
		cause == EPERM ? "locked memory is limited (ulimit -l)" : "memory is short",
		ep_show_size(capture->sizing.rings.backward).text, ep_show_size(wanted).text,
		dumps ? dumps : "");
}

/* The kernel would count every sample as lost. */
static int check_dumps_fit(struct ep_capture *capture, struct ep_error *err)
{
	size_t ring = capture->sizing.rings.backward, dump = largest_dump(capture);
	if (2 * dump <= ring)
		return 0;
	return ep_fail(err, EP_ERR_LIMIT, 0,
		       "ask for a smaller dump, or for larger rings with -m and ulimit -l",
		       "stack dumps of %s do not fit in rings of %s", ep_show_size(dump).text,
		       ep_show_size(ring).text);
}

/* Dump sizes and watermarks are part of the attrs, so each smaller size opens the events afresh. */
static int find_size_and_open(struct ep_capture *capture, struct ep_target *target,
			      struct ep_error *err)
{
	if (configure(capture, target, err) < 0)
		return -1;
	struct ep_demand demand = ep_demand_of(ep_events_evlist(capture->events));
	size_t count = EP_MAX(target->per_thread ? target->threads.count : target->cpus.count, 1);
	size_t wanted = capture->chosen_ring_size
				? capture->chosen_ring_size
				: ep_ring_size_wanted(&demand, count, ep_host_memory());
	uint32_t wanted_dump = 0;
	int cause = 0;
	for (size_t size = wanted;;) {
		capture->sizing = ep_sizing_for(&demand, size);
		if (configure(capture, target, err) < 0 || check_dumps_fit(capture, err) < 0)
			return -1;
		wanted_dump = EP_MAX(wanted_dump, largest_dump(capture));
		if (open_and_map(capture, target, err) == 0)
			break;
		cause = err->os_errno;
		if (err->kind != EP_ERR_LIMIT || (cause != EPERM && cause != ENOMEM) ||
		    size <= (size_t)getpagesize())
			return -1;
		ep_capture_close(capture);
		size /= 2;
		if (cause == EPERM)
			size = EP_MIN(size, ep_ring_size_within(lockable_bytes(), count));
	}
	if (cause)
		note_shrinking(capture, wanted, largest_dump(capture) < wanted_dump, cause);
	capture->is_sized = true;
	return 0;
}

int ep_capture_open(struct ep_capture *capture, struct ep_target *target, struct ep_error *err)
{
	return capture->is_sized ? open_and_map(capture, target, err)
				 : find_size_and_open(capture, target, err);
}

void ep_capture_close(struct ep_capture *capture)
{
	ep_rings_unmap(&capture->rings);
	if (capture->events)
		ep_events_close(capture->events);
	capture->has_late_threads = false;
}
