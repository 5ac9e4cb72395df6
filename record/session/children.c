#include "record/session/children.h"

#include "lib/base/clock.h"
#include "lib/base/number.h"

#define NOTABLE_NS (50 * EP_NS_PER_MS)
#define NOTABLE_RATIO 2

static uint64_t children_time(const struct ep_children *children)
{
	return ep_cpu_time_of(children->pids.items + children->attached,
			      children->pids.count - children->attached);
}

void ep_children_begin(struct ep_children *children, const struct ep_target *target)
{
	if (target->is_command || target->is_wildcard || !target->inherit)
		return;
	ep_vec_for(thread, &target->threads)
		if (thread->pid == thread->tid)
			ep_vec_push(&children->pids, thread->pid);
	children->attached = children->pids.count;
	if (!children->attached)
		return;
	ep_add_descendants(&children->pids);
	children->own_ns = ep_cpu_time_of(children->pids.items, children->attached);
	children->children_ns = children_time(children);
}

void ep_children_end(struct ep_children *children, struct ep_notes *notes)
{
	if (!children->attached)
		return;
	uint64_t own = ep_cpu_time_of(children->pids.items, children->attached);
	uint64_t theirs = children_time(children);
	own -= EP_MIN(own, children->own_ns);
	theirs -= EP_MIN(theirs, children->children_ns);
	if (theirs >= NOTABLE_NS && theirs > NOTABLE_RATIO * own)
		ep_note(notes,
			"the process was mostly idle, while children that it already had used %s "
			"of CPU time; add --tree to record them too",
			ep_show_duration(theirs).text);
	ep_vec_free(&children->pids);
}
