#include "record/source/ptrace/tracer.h"

#include "lib/base/clock.h"

static void enlist(struct ep_tracer *tracer, struct ep_tracee *tracee, bool is_active)
{
	ep_tracee_vec *list = is_active ? &tracer->active : &tracer->idle;
	tracee->is_active = is_active;
	tracee->index = list->count;
	ep_vec_push(list, tracee);
}

static void delist(struct ep_tracer *tracer, struct ep_tracee *tracee)
{
	ep_tracee_vec *list = tracee->is_active ? &tracer->active : &tracer->idle;
	struct ep_tracee *last = list->items[--list->count];
	last->index = tracee->index;
	list->items[last->index] = last;
}

void ep_tracer_set_active(struct ep_tracer *tracer, struct ep_tracee *tracee, bool is_active)
{
	if (tracee->is_active == is_active)
		return;
	delist(tracer, tracee);
	enlist(tracer, tracee, is_active);
}

struct ep_tracee *ep_tracer_add(struct ep_tracer *tracer, struct ep_thread_id id)
{
	struct ep_traced_process *process =
		ep_map_get_pointer(&tracer->processes, (uint64_t)id.pid);
	if (!process) {
		process = ep_traced_process_new(id.pid);
		ep_traced_process_open(process, id.tid);
		ep_map_set_pointer(&tracer->processes, (uint64_t)id.pid, process);
	}
	struct ep_tracee *tracee = ep_tracee_new(process, id.tid);
	ep_map_set_pointer(&tracer->threads, (uint64_t)id.tid, tracee);
	tracee->looked_ns = tracee->ran_ns = ep_now_ns();
	enlist(tracer, tracee, true);
	return tracee;
}

void ep_tracer_remove(struct ep_tracer *tracer, struct ep_tracee *tracee)
{
	delist(tracer, tracee);
	ep_map_remove(&tracer->threads, (uint64_t)tracee->tid);
	if (tracee->process->threads == 1)
		ep_map_remove(&tracer->processes, (uint64_t)tracee->process->pid);
	ep_tracee_free(tracee);
}

struct ep_record_builder ep_tracer_builder(struct ep_tracer *tracer, const struct ep_tracee *tracee)
{
	const struct ep_evsel *clock = tracer->options.clock;
	return (struct ep_record_builder){ &tracer->records,
					   &clock->attr,
					   { .time = ep_kernel_clock_ns(clock->attr.clockid),
					     .id = clock->ids.items[0],
					     .pid = (uint32_t)tracee->process->pid,
					     .tid = (uint32_t)tracee->tid,
					     .cpu = tracee->stat.cpu } };
}

bool ep_tracer_refresh(struct ep_tracer *tracer, struct ep_tracee *tracee)
{
	struct ep_thread_stat before = tracee->stat;
	if (!ep_tracee_read_stat(tracee, &tracee->stat))
		return false;
	/* Code cannot be loaded without a page fault. Where none are counted, assume one. */
	tracee->process->changes +=
		tracee->stat.own.minor_faults != before.own.minor_faults || !ep_has_schedstat();
	if (before.state && strcmp(before.name, tracee->stat.name) != 0) {
		struct ep_record_builder b = ep_tracer_builder(tracer, tracee);
		ep_build_comm(&b, &(struct ep_comm_record){ b.trailer.pid, b.trailer.tid,
							    tracee->stat.name });
	}
	return true;
}

void ep_tracer_send(struct ep_tracer *tracer)
{
	struct ep_channel *channel = &tracer->channel;
	struct ep_notes *notes = &tracer->notes;
	if (tracer->records.count)
		ep_channel_put(channel, EP_MESSAGE_RECORDS, tracer->records.items,
			       tracer->records.count);
	if (tracer->lost)
		ep_channel_put(channel, EP_MESSAGE_LOST, &tracer->lost, sizeof(tracer->lost));
	for (; notes->printed < notes->lines.count; notes->printed++) {
		const char *line = notes->lines.items[notes->printed];
		ep_channel_put(channel, EP_MESSAGE_NOTE, line, strlen(line) + 1);
	}
	tracer->records.count = tracer->lost = 0;
	tracer->unsent = ep_channel_write(channel);
	tracer->sent_ns = ep_now_ns();
}
