#include "record/store/recheck.h"

#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "record/process/procfs.h"

/* When a missed mapping was made is not known. Its range has no names until now, and then its own.
 */
static void check_process(struct ep_recheck *recheck, uint32_t pid, uint32_t tid)
{
	const struct perf_event_attr *attr = &recheck->evlist->evsels.items[0]->attr;
	struct ep_record_builder b = {
		&recheck->records,
		attr,
		{ .time = ep_kernel_clock_ns(attr->clockid), .pid = pid, .tid = tid }
	};
	*ep_map_at(&recheck->checked_at, pid) = b.trailer.time;
	EP_AUTO_FREE char *maps = ep_read_maps((struct ep_thread_id){ (pid_t)pid, (pid_t)tid });
	if (!maps || !*maps)
		ep_note(recheck->notes,
			"mapping records may be among those lost, and a process ended before that "
			"could be checked; names in code that it loaded then may be wrong");
	for (char *rest = maps, *line; (line = strsep(&rest, "\n"));) {
		struct ep_mmap_record mapping;
		if (!ep_parse_maps_line(line, &mapping) || !mapping.executable ||
		    strcmp(mapping.path, "[vsyscall]") == 0)
			continue;
		mapping.pid = pid;
		mapping.tid = tid;
		if (ep_resolver_confirm(recheck->resolver, &mapping))
			continue;
		ep_build_mmap2(&b, &mapping);
		ep_note(recheck->notes, "mappings were read again after a loss; samples in those "
					"that had changed have no names until then");
	}
}

void ep_recheck_see(struct ep_recheck *recheck, const struct ep_record *record)
{
	struct ep_task_record task;
	if (record->type == PERF_RECORD_LOST)
		recheck->lost_at = ep_record_time(recheck->evlist, record);
	if (!recheck->lost_at)
		return;
	/* A process that starts later has records of its own. */
	if (record->type == PERF_RECORD_FORK && ep_parse_task(record, &task) &&
	    task.pid != task.parent_pid)
		*ep_map_at(&recheck->checked_at, task.pid) =
			ep_map_get(&recheck->checked_at, task.parent_pid);
	if (record->type == PERF_RECORD_EXIT && ep_parse_task(record, &task) &&
	    task.pid == task.tid)
		ep_map_remove(&recheck->checked_at, task.pid);
	const struct ep_evsel *evsel = record->type == PERF_RECORD_SAMPLE
					       ? ep_record_evsel(recheck->evlist, record)
					       : NULL;
	struct ep_sample sample;
	if (evsel && ep_sample_parse(evsel, record, &sample) && (int32_t)sample.pid > 0 &&
	    ep_sample_cpumode(&sample) == PERF_RECORD_MISC_USER &&
	    ep_map_get(&recheck->checked_at, sample.pid) < recheck->lost_at)
		check_process(recheck, sample.pid, sample.tid);
}

void ep_recheck_date_losses(struct ep_recheck *recheck, ep_buffer *records)
{
	const size_t time_offset = 32; /* Past the header, the ID, the count and the thread. */
	struct ep_cursor c = ep_cursor_over(records->items, records->count);
	for (struct ep_record last = { 0 }, record; ep_record_next(&c, &record); last = record) {
		recheck->has_seen_losses |= record.type == PERF_RECORD_LOST;
		if (last.type != PERF_RECORD_LOST || last.size < time_offset + sizeof(uint64_t))
			continue;
		uint64_t time = ep_record_time(recheck->evlist, &record);
		if (time && time < ep_record_time(recheck->evlist, &last))
			memcpy(records->items + (last.data - records->items) + time_offset, &time,
			       sizeof(time));
	}
}

void ep_recheck_free(struct ep_recheck *recheck)
{
	ep_map_free(&recheck->checked_at);
	ep_buffer_free(&recheck->records);
}
