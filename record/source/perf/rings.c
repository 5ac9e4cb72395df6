#include "record/source/perf/rings.h"

#include <errno.h>
#include <sys/ioctl.h>

#include "lib/base/clock.h"
#include "lib/base/number.h"

static int fail_map(size_t size, struct ep_error *err)
{
	if (errno == EPERM)
		return ep_fail(err, EP_ERR_LIMIT, errno,
			       "end your other profilers, or raise ulimit -l or "
			       "kernel.perf_event_mlock_kb",
			       "no locked memory is left for a ring of %s",
			       ep_show_size(size).text);
	return ep_fail(err, errno == ENOMEM ? EP_ERR_LIMIT : EP_ERR_SYSTEM, errno,
		       errno == EINVAL ? "to follow threads on any CPU, add --no-inherit" : NULL,
		       "cannot map a ring of %s", ep_show_size(size).text);
}

static int add_ring(struct ep_rings *rings, const struct ep_descriptor *descriptor,
		    struct ep_ring_sizes sizes, struct ep_error *err)
{
	struct ep_shared_ring shared = { 0 };
	bool backward = descriptor->evsel->attr.write_backward;
	size_t size = backward ? sizes.backward : sizes.forward;
	if (ep_ring_map(&shared.ring, descriptor->fd, size, backward) < 0)
		return fail_map(size, err);
	ep_vec_push(&shared.writers, descriptor->fd);
	ep_vec_push(&rings->all, shared);
	rings->overwrites |= backward;
	return 0;
}

static int join_ring(struct ep_shared_ring *shared, const struct ep_descriptor *descriptor,
		     struct ep_error *err)
{
	if (ioctl(descriptor->fd, PERF_EVENT_IOC_SET_OUTPUT, shared->ring.fd) < 0)
		return ep_fail(err, EP_ERR_SYSTEM, errno, "record it by itself",
			       "event '%s' cannot share a ring with the others",
			       descriptor->evsel->name);
	if (!descriptor->is_replacement) /* That may be closed before the ring is. */
		ep_vec_push(&shared->writers, descriptor->fd);
	return 0;
}

static uint64_t ring_key(const struct ep_descriptor *descriptor)
{
	bool any_cpu = descriptor->cpu < 0;
	return ep_map_key((uint32_t)(any_cpu ? descriptor->tid : descriptor->cpu),
			  2u * any_cpu + descriptor->evsel->attr.write_backward);
}

int ep_rings_map(struct ep_rings *rings, const ep_descriptor_vec *descriptors, size_t first,
		 struct ep_ring_sizes sizes, struct ep_error *err)
{
	for (size_t i = first; i < descriptors->count; i++) {
		const struct ep_descriptor *descriptor = &descriptors->items[i];
		if (descriptor->known_id)
			*ep_map_at(&rings->known_ids, descriptor->id) = descriptor->known_id;
		uint64_t *number = ep_map_at(&rings->numbers, ring_key(descriptor));
		if ((*number ? join_ring(&rings->all.items[*number - 1], descriptor, err)
			     : add_ring(rings, descriptor, sizes, err)) < 0)
			return -1;
		if (!*number)
			*number = rings->all.count;
	}
	return 0;
}

size_t ep_rings_find(const struct ep_rings *rings, const struct ep_descriptor *descriptor)
{
	return ep_map_get(&rings->numbers, ring_key(descriptor)) - 1;
}

void ep_rings_unmap(struct ep_rings *rings)
{
	ep_vec_for(shared, &rings->all) {
		ep_ring_unmap(&shared->ring);
		ep_vec_free(&shared->writers);
	}
	ep_vec_free(&rings->all);
	ep_vec_free(&rings->polled);
	ep_map_free(&rings->numbers);
	ep_map_free(&rings->known_ids);
	rings->overwrites = false;
}

bool ep_rings_wait(struct ep_rings *rings, int other_fd, uint64_t timeout_ns)
{
	rings->polled.count = 0;
	ep_vec_for(shared, &rings->all)
		ep_vec_push(&rings->polled,
			    { .fd = shared->writers.count ? *ep_vec_last(&shared->writers) : -1,
			      .events = shared->ring.backward ? 0 : POLLIN });
	ep_vec_push(&rings->polled, { .fd = other_fd, .events = POLLIN });
	poll(rings->polled.items, rings->polled.count,
	     (int)((timeout_ns + EP_NS_PER_MS - 1) / EP_NS_PER_MS));

	bool alive = false;
	for (size_t i = 0; i < rings->all.count; i++) {
		struct ep_shared_ring *shared = &rings->all.items[i];
		if (rings->polled.items[i].revents & (POLLHUP | POLLERR))
			shared->writers.count--;
		alive |= shared->writers.count > 0;
	}
	return alive;
}
