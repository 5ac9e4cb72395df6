/* An inherited event lets each new task run a whole period before its first sample, so it misses
 * brief tasks. An event on a CPU has no such bias, but it interrupts other programs too. So those
 * take over only while the command's tasks end often, and other programs' samples are dropped. */
#pragma once
#include "lib/event/sample.h"
#include "record/source/perf/rings.h"

/* Zero does nothing. */
struct ep_brief_tasks {
	struct ep_events *events; /* Borrowed. NULL if none of them is open on the CPUs. */
	struct ep_map cpu_wide_ids;
	struct ep_map ends; /* By tid: when the command's task ended, or UINT64_MAX. */
	uint64_t window_start_ns, exits_in_window;
	bool is_cpu_wide;
};

void ep_brief_tasks_init(struct ep_brief_tasks *brief, struct ep_events *events);
void ep_brief_tasks_free(struct ep_brief_tasks *brief);

/* Learns which tasks began and ended. Call it after beginning to read the rings: a task's first
 * sample can be in another ring than its FORK record, but cannot be written before it. */
void ep_brief_tasks_preview(struct ep_brief_tasks *brief, const struct ep_rings *rings);
bool ep_brief_tasks_is_foreign(const struct ep_brief_tasks *brief, const struct ep_sample *sample);
/* Moves sampling to the CPUs or back to the tasks, if that is due. */
void ep_brief_tasks_adapt(struct ep_brief_tasks *brief, uint64_t now_ns);
