/* Copies of the first event that follow its tasks, for where it cannot be opened on the CPUs. */
#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "record/events/events_private.h"

#define SPEED_UP 8
#define SHORTEST_FAST_PERIOD_NS (100 * EP_NS_PER_US)
#define FAST_DUMP_SIZE (8 * EP_KIB) /* Enough for most brief tasks. */
#define CYCLES_PER_NS 3		    /* A guess, which bears only on the rate. */
#define MOST_ATTACHED 256	    /* Descriptors; each would get two copies. */

static bool is_copied(const struct ep_events *events, const struct ep_descriptor *descriptor)
{
	const struct ep_selector *selector = &events->selectors.items[descriptor->evsel->index];
	return selector->ordinal == events->selectors.items[0].ordinal &&
	       ep_selector_may_have_copies(events, selector) &&
	       ep_evsel_tick_ns(descriptor->evsel) && !descriptor->evsel->attr.exclude_user;
}

uint64_t ep_events_fast_tick_ns(const struct ep_events *events, const struct ep_evsel *evsel)
{
	long most_hz = EP_MAX(ep_system_setting(events->system, "max_sample_rate", 100000) / 2, 1);
	uint64_t shortest = EP_MAX(SHORTEST_FAST_PERIOD_NS, EP_NS_PER_SECOND / (uint64_t)most_hz);
	uint64_t tick = ep_evsel_tick_ns(evsel), fast = EP_MAX(tick / SPEED_UP, shortest);
	return 2 * fast <= tick ? fast : 0;
}

static bool open_copies(struct ep_events *events, struct ep_descriptor original, uint64_t fast_ns)
{
	struct perf_event_attr fast = ep_attr_of_sampler(original.evsel);
	struct perf_event_attr switches = ep_attr_of_dummy(&fast);
	switches.context_switch = 1;
	/* A period that adapts would start afresh in each task. */
	fast.freq = fast.enable_on_exec = 0;
	fast.sample_period =
		ep_evsel_counts_time(original.evsel) ? fast_ns : CYCLES_PER_NS * fast_ns;
	fast.sample_stack_user = EP_MIN(fast.sample_stack_user, FAST_DUMP_SIZE);
	return ep_events_open_copy(events, original, EP_DESCRIPTOR_SWITCHES, &switches) &&
	       (!fast_ns || ep_events_open_copy(events, original, EP_DESCRIPTOR_FAST_COPY, &fast));
}

void ep_events_open_task_copies(struct ep_events *events, const struct ep_target *target)
{
	ep_descriptor_vec *all = &events->descriptors;
	size_t originals = all->count;
	if (!ep_events_may_have_copies(events, target) ||
	    (!target->is_command && originals > MOST_ATTACHED))
		return;
	uint64_t fast_ns = ep_events_fast_tick_ns(events, events->evlist.evsels.items[0]);
	for (size_t i = 0; i < originals; i++) {
		if (is_copied(events, &all->items[i]) &&
		    !open_copies(events, all->items[i], fast_ns)) {
			ep_events_close_from(events, originals);
			return;
		}
	}
	for (size_t i = originals; i < all->count; i++)
		ep_evlist_add_id(&events->evlist, all->items[i].evsel, all->items[i].id);
}

void ep_events_close_uninherited(struct ep_events *events)
{
	ep_vec_for(fd, &events->uninherited)
		ep_close(fd);
	ep_vec_free(&events->uninherited);
}

/* To switch faster, the kernel lets a parent and a child trade their events, and the child's end
 * then takes the progress of the parent's timer. An event that is not inherited prevents the trade,
 * for the children that start while it is open. */
void ep_events_use_fast_copies(struct ep_events *events, bool use)
{
	const struct ep_system *system = events->system;
	const struct perf_event_attr dummy = { .size = sizeof(dummy),
					       .type = PERF_TYPE_SOFTWARE,
					       .config = PERF_COUNT_SW_DUMMY,
					       .disabled = 1,
					       .exclude_kernel = 1 };
	ep_events_enable_use(events, EP_DESCRIPTOR_FAST_COPY, use);
	ep_events_close_uninherited(events);
	pid_t last = 0;
	ep_vec_for(descriptor, &events->descriptors) {
		if (!use || descriptor->use != EP_DESCRIPTOR_FAST_COPY || descriptor->tid == last)
			continue;
		last = descriptor->tid;
		ep_vec_push(&events->uninherited, system->open(system->context, &dummy, last, -1,
							       -1, PERF_FLAG_FD_CLOEXEC));
	}
}
