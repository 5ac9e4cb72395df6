#include "record/source/ptrace/emitter/thread.h"

#include "lib/base/clock.h"

struct ep_emitter_thread *ep_emitter_thread_add(struct ep_emitter *emitter, struct ep_thread_id id)
{
	struct ep_emitter_process *process =
		ep_map_get_pointer(&emitter->processes, (uint64_t)id.pid);
	if (!process) {
		process = ep_new(struct ep_emitter_process);
		ep_map_set_pointer(&emitter->processes, (uint64_t)id.pid, process);
	}
	process->threads++;
	struct ep_emitter_thread *thread = ep_new(struct ep_emitter_thread);
	thread->id = id;
	thread->process = process;
	ep_map_set_pointer(&emitter->threads, (uint64_t)id.tid, thread);
	return thread;
}

void ep_emitter_thread_remove(struct ep_emitter *emitter, struct ep_emitter_thread *thread)
{
	struct ep_emitter_process *process = thread->process;
	ep_map_remove(&emitter->threads, (uint64_t)thread->id.tid);
	if (!--process->threads) {
		ep_map_remove(&emitter->processes, (uint64_t)thread->id.pid);
		ep_vec_free(&process->code);
		ep_vec_free(&process->stacks);
		free(process);
	}
	if (thread->exit) {
		ep_buffer_free(&thread->exit->bytes);
		ep_vec_free(&thread->exit->chain);
		free(thread->exit);
	}
	ep_vec_free(&thread->interp.used);
	free(thread);
}

struct ep_record_builder ep_emitter_builder(struct ep_emitter *emitter,
					    const struct ep_emitter_thread *thread)
{
	const struct ep_evsel *clock = emitter->options.clock;
	return (struct ep_record_builder){ &emitter->records,
					   &clock->attr,
					   { .time = ep_kernel_clock_ns(clock->attr.clockid),
					     .id = clock->ids.items[0],
					     .pid = (uint32_t)thread->id.pid,
					     .tid = (uint32_t)thread->id.tid,
					     .cpu = thread->stat.cpu } };
}

void ep_emitter_thread_refresh(struct ep_emitter *emitter, struct ep_emitter_thread *thread)
{
	struct ep_kernel *kernel = &emitter->host->kernel;
	struct ep_thread_stat before = thread->stat;
	if (!kernel->stat(kernel, thread->id, &thread->stat))
		return;
	/* Code cannot be loaded without a page fault. Where none are counted, assume one. */
	thread->process->changes +=
		thread->stat.own.minor_faults != before.own.minor_faults || !kernel->has_accounts;
	if (before.state && strcmp(before.name, thread->stat.name) != 0) {
		struct ep_record_builder b = ep_emitter_builder(emitter, thread);
		ep_build_comm(&b, &(struct ep_comm_record){ b.trailer.pid, b.trailer.tid,
							    thread->stat.name });
	}
}
