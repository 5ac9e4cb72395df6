#include "record/source/perf/brief_tasks.h"

#include "lib/base/clock.h"

/* At the default rate, this many tasks in a window hide about 1% of a CPU's time. */
#define MANY_EXITS 8
#define WINDOW_NS EP_NS_PER_SECOND
/* A task frees its memory after its EXIT record. Its number is not used again so soon. */
#define EXIT_GRACE_NS (50 * EP_NS_PER_MS)
#define ALIVE UINT64_MAX

void ep_brief_tasks_init(struct ep_brief_tasks *brief, struct ep_events *events)
{
	*brief = (struct ep_brief_tasks){ 0 };
	ep_vec_for(descriptor, ep_events_descriptors(events)) {
		if (descriptor->use != EP_DESCRIPTOR_CPU_COPY)
			continue;
		*ep_map_at(&brief->cpu_wide_ids, descriptor->id) = true;
		brief->events = events;
	}
}

void ep_brief_tasks_free(struct ep_brief_tasks *brief)
{
	ep_map_free(&brief->cpu_wide_ids);
	ep_map_free(&brief->ends);
}

/* Records come out of order, and some twice. */
static void see_start(struct ep_brief_tasks *brief, uint32_t tid, uint64_t time)
{
	uint64_t *end = ep_map_at(&brief->ends, tid);
	if (*end < time)
		*end = ALIVE;
}

static void see(struct ep_brief_tasks *brief, const struct ep_record *record)
{
	struct ep_comm_record comm;
	struct ep_task_record task;
	if (record->type == PERF_RECORD_COMM && ep_parse_comm(record, &comm) && comm.exec) {
		see_start(brief, comm.tid, ep_record_time(ep_events_evlist(brief->events), record));
	} else if (record->type == PERF_RECORD_FORK && ep_parse_task(record, &task)) {
		see_start(brief, task.tid, task.time);
	} else if (record->type == PERF_RECORD_EXIT && ep_parse_task(record, &task)) {
		uint64_t *end = ep_map_at(&brief->ends, task.tid);
		brief->exits_in_window += *end != task.time;
		*end = task.time;
	}
}

void ep_brief_tasks_preview(struct ep_brief_tasks *brief, const struct ep_rings *rings)
{
	if (!brief->events)
		return;
	ep_vec_for(shared, &rings->all) {
		struct ep_ring ahead = ep_ring_look_ahead(&shared->ring);
		for (struct ep_record record; ep_ring_next_but_samples(&ahead, &record);)
			see(brief, &record);
		ep_buffer_free(&ahead.joined);
	}
}

bool ep_brief_tasks_is_foreign(const struct ep_brief_tasks *brief, const struct ep_sample *sample)
{
	if (!ep_map_get(&brief->cpu_wide_ids, sample->id))
		return false;
	uint64_t end = ep_map_get(&brief->ends, sample->tid);
	return !end || sample->time > ep_add_saturating(end, EXIT_GRACE_NS);
}

/* Keeps the last window's ends, by the samples' own clock. */
static void forget_ended(struct ep_brief_tasks *brief)
{
	struct ep_map kept = { 0 };
	struct ep_map_slot task;
	uint64_t latest = 0;
	for (size_t at = 0; ep_map_next(&brief->ends, &at, &task);)
		latest = task.value == ALIVE ? latest : EP_MAX(latest, task.value);
	for (size_t at = 0; ep_map_next(&brief->ends, &at, &task);)
		if (ep_add_saturating(task.value, WINDOW_NS) > latest)
			*ep_map_at(&kept, task.key) = task.value;
	ep_map_free(&brief->ends);
	brief->ends = kept;
}

void ep_brief_tasks_adapt(struct ep_brief_tasks *brief, uint64_t now_ns)
{
	if (!brief->events)
		return;
	bool are_many = brief->exits_in_window >= MANY_EXITS;
	bool window_is_over = now_ns - brief->window_start_ns >= WINDOW_NS;
	if (are_many != brief->is_cpu_wide && (are_many || window_is_over)) {
		ep_events_use_cpu_copies(brief->events, are_many);
		brief->is_cpu_wide = are_many;
	}
	if (window_is_over) {
		if (brief->exits_in_window)
			forget_ended(brief);
		brief->window_start_ns = now_ns;
		brief->exits_in_window = 0;
	}
}
