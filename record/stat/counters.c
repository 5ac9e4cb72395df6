#include "record/stat/counters.h"

#include <errno.h>
#include <unistd.h>

#include "lib/base/file.h"
#include "lib/base/text.h"

/* A group cannot be read while a child is halfway through inheriting it or giving it up. */
#define READ_ATTEMPTS 1000
#define RETRY_US 100

/* Counts need no IDs once they are read, and those of many runs would pile up. */
static void forget_ids(struct ep_evlist *evlist)
{
	ep_map_free(&evlist->by_id);
	ep_vec_for(evsel, &evlist->evsels)
		(*evsel)->ids.count = 0;
}

static void mark_unaccounted(struct ep_evlist *evlist)
{
	uint64_t count;
	ep_vec_for(evsel, &evlist->evsels)
		if (!((*evsel)->flags & EP_EVSEL_TOOL) &&
		    !ep_usage_count(&(struct ep_usage){ 0 }, *evsel, &count))
			(*evsel)->flags |= EP_EVSEL_NOT_SUPPORTED;
}

int ep_counters_open(struct ep_counters *counters, const struct ep_target *target,
		     const struct ep_workload *workload, bool start_disabled, struct ep_error *err)
{
	struct ep_evlist *evlist = ep_events_evlist(counters->events);
	if (!counters->buffer.count)
		ep_events_configure_counting(counters->events, target, start_disabled);
	counters->target = target;
	counters->workload = workload;
	counters->at_start = counters->latest = (struct ep_usage){ 0 };
	if (counters->accounts) {
		mark_unaccounted(evlist);
		return ep_evlist_finish(evlist, err);
	}
	ep_events_close(counters->events);
	forget_ids(evlist);
	if (ep_events_open(counters->events, target, err) < 0)
		return -1;
	ep_vec_resize(&counters->buffer, 3 + 2 * evlist->evsels.count);
	counters->omit_idle = target->is_wildcard && target->per_thread;

	counters->all.count = 0;
	ep_vec_for(descriptor, ep_events_descriptors(counters->events)) {
		struct ep_count count = { descriptor->evsel->index, descriptor->cpu,
					  descriptor->tid };
		EP_AUTO_FREE char *comm = NULL;
		if (count.tid >= 0)
			comm = target->is_command ? ep_strdup(ep_basename(workload->name))
						  : ep_read_line("/proc/%d/comm", count.tid);
		snprintf(count.comm, sizeof(count.comm), "%s", comm ?: "");
		ep_vec_push(&counters->all, count);
	}
	return 0;
}

void ep_counters_keep_up(struct ep_counters *counters)
{
	if (!counters->accounts)
		return;
	if (counters->target->is_command && !counters->workload->pid)
		counters->latest = ep_usage_from(&counters->workload->usage);
	else
		ep_usage_read(counters->target, counters->whole_processes, &counters->latest);
}

int ep_counters_enable(struct ep_counters *counters, enum ep_event_selection which,
		       struct ep_error *err)
{
	ep_counters_keep_up(counters);
	counters->at_start = counters->latest;
	return ep_events_enable(counters->events, which, err);
}

static ssize_t read_with_retries(int fd, ep_u64_vec *buffer)
{
	for (int attempts = 1;; attempts++) {
		ssize_t size = read(fd, buffer->items, buffer->count * sizeof(uint64_t));
		if (size >= 0 || errno != ECHILD || attempts == READ_ATTEMPTS)
			return size;
		usleep(RETRY_US);
	}
}

/* Members follow their leader, in the descriptors as in the reading. A pinned event that has lost
 * its counter reads as empty, and is then not counted. */
static int read_group(struct ep_counters *counters, size_t first, struct ep_error *err)
{
	const ep_descriptor_vec *descriptors = ep_events_descriptors(counters->events);
	const struct ep_evsel *leader = descriptors->items[first].evsel;
	ssize_t size = read_with_retries(descriptors->items[first].fd, &counters->buffer);
	if (size < 0)
		return ep_fail(err, EP_ERR_SYSTEM, errno, NULL, "cannot read the count of '%s'",
			       leader->name);
	struct ep_cursor bytes = ep_cursor_over(counters->buffer.items, (size_t)size);
	struct ep_words reading = ep_read_take(&bytes, leader->attr.read_format);
	for (size_t i = first; i < descriptors->count; i++) {
		const struct ep_evsel *member = descriptors->items[i].evsel;
		if (i > first && member->leader == member->index)
			break;
		struct ep_read_value value;
		if (!ep_read_get(reading, leader->attr.read_format, i - first, &value) ||
		    value.id != descriptors->items[i].id)
			value = (struct ep_read_value){ 0 };
		struct ep_count *count = &counters->all.items[i];
		count->value = value.value;
		count->enabled = value.enabled;
		count->running = value.running;
	}
	return 0;
}

static void add_tool_count(const struct ep_evsel *evsel, const struct ep_run *run,
			   struct ep_counts *counts)
{
	struct ep_count count = { evsel->index, -1, -1, .value = counts->elapsed_ns };
	count.enabled = count.running = counts->elapsed_ns;
	bool is_user = ep_starts_with(evsel->name, "user_time");
	if (is_user || ep_starts_with(evsel->name, "system_time")) {
		if (!run)
			return;
		count.value = is_user ? run->user_ns : run->system_ns;
	} else if (ep_starts_with(evsel->name, "peak_memory")) {
		if (!run || !run->peak_memory_bytes)
			return;
		count.value = run->peak_memory_bytes;
	}
	ep_vec_push(&counts->values, count);
}

static void add_accounted_count(const struct ep_counters *counters, const struct ep_evsel *evsel,
				struct ep_counts *counts)
{
	uint64_t before, now;
	if (ep_usage_count(&counters->at_start, evsel, &before) &&
	    ep_usage_count(&counters->latest, evsel, &now))
		ep_vec_push(&counts->values,
			    { evsel->index, -1, -1, .value = now - EP_MIN(before, now),
			      .enabled = counts->elapsed_ns, .running = counts->elapsed_ns });
}

int ep_counters_read(struct ep_counters *counters, const struct ep_run *run,
		     struct ep_counts *counts, struct ep_error *err)
{
	const ep_descriptor_vec *descriptors = ep_events_descriptors(counters->events);
	for (size_t i = 0; i < descriptors->count; i++) {
		const struct ep_evsel *evsel = descriptors->items[i].evsel;
		if (evsel->leader == evsel->index && read_group(counters, i, err) < 0)
			return -1;
	}
	counts->values.count = 0;
	ep_vec_for(count, &counters->all)
		if (count->enabled || !counters->omit_idle)
			ep_vec_push(&counts->values, *count);
	ep_counters_keep_up(counters);
	ep_vec_for(evsel, &ep_events_evlist(counters->events)->evsels)
		if ((*evsel)->flags & EP_EVSEL_TOOL)
			add_tool_count(*evsel, run, counts);
		else if (counters->accounts)
			add_accounted_count(counters, *evsel, counts);
	return 0;
}

void ep_counters_free(struct ep_counters *counters)
{
	ep_vec_free(&counters->all);
	ep_vec_free(&counters->buffer);
}
