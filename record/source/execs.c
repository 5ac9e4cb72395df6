#include "record/source/execs.h"

#include "lib/base/clock.h"
#include "record/process/command_lines.h"
#include "record/process/procfs.h"

/* The kernel tells of an exec before it has set up the arguments. */
#define TRIES 20

struct exec {
	uint32_t pid, tries;
	uint64_t time;
};

struct execs {
	struct ep_source source; /* First, so that a pointer to one is a pointer to the other. */
	EP_VEC(struct exec) pending;
};

static void find_execs(struct execs *execs, const struct ep_evlist *evlist,
		       const ep_buffer *records)
{
	struct ep_cursor c = ep_cursor_over(records->items, records->count);
	struct ep_comm_record comm;
	for (struct ep_record record; ep_record_next(&c, &record);) {
		if (record.type != PERF_RECORD_COMM || !ep_parse_comm(&record, &comm) || !comm.exec)
			continue;
		struct exec exec = { comm.pid, 0, ep_record_time(evlist, &record) };
		ep_vec_for(earlier, &execs->pending)
			if (earlier->pid == exec.pid)
				*(earlier->time < exec.time ? &earlier->tries : &exec.tries) =
					TRIES;
		ep_vec_push(&execs->pending, exec);
	}
}

static void read_pending(struct execs *execs, const struct ep_evlist *evlist, ep_buffer *out)
{
	size_t kept = 0;
	ep_vec_for(exec, &execs->pending) {
		struct ep_record_builder builder = {
			out,
			&evlist->evsels.items[0]->attr,
			{ .time = exec->time + 1, .pid = exec->pid, .tid = exec->pid }
		};
		struct ep_thread_id id = { (pid_t)exec->pid, (pid_t)exec->pid };
		struct ep_thread_stat stat;
		/* If the process has called exec again, this reads the newer command line. The
		 * records of that exec then replace it. */
		if (exec->tries++ < TRIES && !ep_command_line_record(&builder, exec->pid) &&
		    ep_thread_stat_read(id, &stat) && stat.state != 'Z')
			execs->pending.items[kept++] = *exec;
	}
	execs->pending.count = kept;
}

static void drain(struct ep_source *source, size_t backlog, bool snapshot, struct ep_batch *batch)
{
	const struct ep_evlist *evlist = ep_events_evlist(source->events);
	ep_buffer records = { 0 };
	ep_vec_for(part, &batch->parts)
		find_execs((struct execs *)source, evlist, part);
	read_pending((struct execs *)source, evlist, &records);
	ep_batch_add(batch, &records);
}

static void forget_pending(struct ep_source *source)
{
	ep_vec_free(&((struct execs *)source)->pending);
}

struct ep_source *ep_exec_source_new(const struct ep_source *sampler)
{
	static const struct ep_source_ops ops = { .name = "execs",
						  .abilities = EP_SOURCE_READS_COMMAND_LINES,
						  .longest_wait_ns = EP_NS_PER_MS,
						  .drain = drain,
						  .close = forget_pending };
	struct execs *execs = ep_new(struct execs);
	execs->source = (struct ep_source){ &ops, sampler->options, sampler->events };
	return &execs->source;
}
