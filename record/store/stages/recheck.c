#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "record/process/procfs.h"
#include "record/store/stages/stages.h"

struct recheck {
	struct ep_stage stage;
	struct ep_resolver *resolver;
	uint64_t lost_at;
	struct ep_map checked_at; /* By pid. */
	/* The records of the mappings that were missed, in time order. Those before `passed` have
	 * had their turn. */
	ep_buffer found;
	size_t passed;
};

/* Nobody knows when a missed mapping was made, so it is dated now. Earlier samples in its range get
 * no names. */
static void check_process(struct recheck *recheck, uint32_t pid, uint32_t tid)
{
	const struct perf_event_attr *attr = &recheck->stage.context->evlist->evsels.items[0]->attr;
	struct ep_record_builder b = {
		&recheck->found,
		attr,
		{ .time = ep_kernel_clock_ns(attr->clockid), .pid = pid, .tid = tid }
	};
	*ep_map_at(&recheck->checked_at, pid) = b.trailer.time;
	EP_AUTO_FREE char *maps = ep_read_maps((struct ep_thread_id){ (pid_t)pid, (pid_t)tid });
	if (!maps || !*maps)
		ep_note(recheck->stage.context->notes,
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
		size_t start = recheck->found.count;
		ep_build_mmap2(&b, &mapping);
		struct ep_cursor c =
			ep_cursor_over(recheck->found.items + start, recheck->found.count - start);
		struct ep_stage_message preview = { EP_STAGE_PREVIEW };
		if (ep_record_next(&c, &preview.record))
			ep_stage_pass(&recheck->stage, &preview);
		ep_note(recheck->stage.context->notes,
			"mappings were read again after a loss; samples in those "
			"that had changed have no names until then");
	}
}

static void see_record(struct recheck *recheck, const struct ep_record *record)
{
	struct ep_task_record task;
	if (record->type == PERF_RECORD_LOST)
		recheck->lost_at = ep_record_time(recheck->stage.context->evlist, record);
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
	const struct ep_evsel *evsel =
		record->type == PERF_RECORD_SAMPLE
			? ep_record_evsel(recheck->stage.context->evlist, record)
			: NULL;
	struct ep_sample sample;
	if (evsel && ep_sample_parse(evsel, record, &sample) && (int32_t)sample.pid > 0 &&
	    ep_sample_cpumode(&sample) == PERF_RECORD_MISC_USER &&
	    ep_map_get(&recheck->checked_at, sample.pid) < recheck->lost_at)
		check_process(recheck, sample.pid, sample.tid);
}

static void pass_found(struct recheck *recheck, uint64_t until)
{
	ep_buffer *found = &recheck->found;
	struct ep_cursor c = ep_cursor_over(found->items, found->count);
	struct ep_stage_message next = { EP_STAGE_RECORD };
	ep_cursor_bytes(&c, recheck->passed);
	while (ep_record_next(&c, &next.record) &&
	       ep_record_time(recheck->stage.context->evlist, &next.record) <= until) {
		recheck->passed += next.record.size;
		ep_stage_pass(&recheck->stage, &next);
	}
	if (recheck->passed == found->count)
		recheck->passed = found->count = 0;
}

static void take(struct ep_stage *stage, struct ep_stage_message *message)
{
	struct recheck *recheck = (struct recheck *)stage;
	if (recheck->found.count && message->kind == EP_STAGE_RECORD)
		pass_found(recheck, ep_record_time(stage->context->evlist, &message->record));
	if (recheck->found.count && message->kind == EP_STAGE_END_RUN)
		pass_found(recheck, UINT64_MAX);
	if (message->kind == EP_STAGE_RECORD)
		see_record(recheck, &message->record);
	ep_stage_pass(stage, message);
}

static void destroy(struct ep_stage *stage)
{
	ep_map_free(&((struct recheck *)stage)->checked_at);
	ep_buffer_free(&((struct recheck *)stage)->found);
}

struct ep_stage *ep_recheck_stage_new(const struct ep_store_context *context,
				      struct ep_resolver *resolver)
{
	struct recheck *recheck = ep_new(struct recheck);
	*recheck = (struct recheck){ { take, destroy, context }, resolver };
	return &recheck->stage;
}
