#include "record/source/ptrace/tracer/tracee.h"

struct ep_tracee *ep_tracee_find(const struct ep_tracer *tracer, pid_t tid)
{
	return ep_map_get_pointer(&tracer->threads, (uint64_t)tid);
}

struct ep_tracee *ep_tracee_add(struct ep_tracer *tracer, struct ep_thread_id id)
{
	struct ep_traced_process *process =
		ep_map_get_pointer(&tracer->processes, (uint64_t)id.pid);
	if (!process) {
		process = ep_new(struct ep_traced_process);
		process->pid = id.pid;
		process->is_leaving = tracer->is_leaving;
		ep_map_set_pointer(&tracer->processes, (uint64_t)id.pid, process);
		tracer->kernel->open_process(tracer->kernel, id);
	}
	process->threads++;
	struct ep_tracee *tracee = ep_new(struct ep_tracee);
	tracee->id = id;
	tracee->process = process;
	tracee->stopped_ns = tracee->look.ran_ns = tracer->kernel->now(tracer->kernel);
	ep_map_set_pointer(&tracer->threads, (uint64_t)id.tid, tracee);
	return tracee;
}

void ep_tracee_vec_remove(ep_tracee_vec *tracees, const struct ep_tracee *tracee)
{
	for (size_t i = tracees->count; i--;)
		if (tracees->items[i] == tracee)
			tracees->items[i] = tracees->items[--tracees->count];
}

void ep_tracee_remove(struct ep_tracer *tracer, struct ep_tracee *tracee)
{
	struct ep_traced_process *process = tracee->process;
	tracer->kernel->close_thread(tracer->kernel, tracee->id, process->threads == 1);
	ep_map_remove(&tracer->threads, (uint64_t)tracee->id.tid);
	ep_tracee_vec_remove(&tracer->to_interrupt, tracee);
	ep_tracee_vec_remove(&tracer->held, tracee);
	free(tracee);
	if (--process->threads)
		return;
	ep_map_remove(&tracer->processes, (uint64_t)process->pid);
	ep_vec_free(&process->timers_to_make);
	ep_vec_free(&process->timers_to_delete);
	free(process);
}

void ep_tracee_interrupt(struct ep_tracer *tracer, struct ep_tracee *tracee)
{
	if (!tracee->is_interrupted)
		tracer->kernel->interrupt(tracer->kernel, tracee->id.tid);
	tracee->is_interrupted = true;
}

bool ep_tracee_read_status(struct ep_tracer *tracer, struct ep_tracee *tracee,
			   struct ep_thread_status *status)
{
	*status = (struct ep_thread_status){ 0 };
	bool is_read = tracer->kernel->status(tracer->kernel, tracee->id, status);
	tracee->allows_own_calls = status->allows_own_calls &&
				   (!tracee->process->coming_filters || tracee->delays_filter);
	if (status->shows_signals)
		tracee->process->ignored = status->ignored;
	return is_read;
}

void ep_tracee_note(struct ep_tracer *tracer, const struct ep_tracee *tracee, const char *text)
{
	struct ep_thread_id leader = { tracee->id.pid, tracee->id.pid };
	struct ep_thread_stat stat;
	if (tracer->kernel->stat(tracer->kernel,
				 ep_tracee_find(tracer, leader.tid) ? leader : tracee->id, &stat))
		ep_note(tracer->options.notes, "%s %s", stat.name, text);
}

struct ep_detour_site ep_visit_site(struct ep_visit *visit, bool wants_trampoline)
{
	struct ep_tracee *tracee = visit->tracee;
	struct ep_detour_site site = { visit->tracer->kernel, tracee->id, &visit->regs };
	if (wants_trampoline && tracee->allows_own_calls)
		site.trampoline =
			ep_trampoline_install(site.kernel, site.id, &tracee->process->trampoline);
	return site;
}

bool ep_visit_is_at_call(const struct ep_visit *visit, bool is_before_pc)
{
	struct ep_kernel *kernel = visit->tracer->kernel;
	struct ep_bytes wanted = ep_call_instruction;
	uint64_t address = ep_regs_pc(&visit->regs) - (is_before_pc ? wanted.size : 0);
	uint8_t found[sizeof(uint32_t)];
	return kernel->read(kernel, visit->tracee->id, address, found, wanted.size) &&
	       memcmp(found, wanted.data, wanted.size) == 0;
}

bool ep_visit_leaves_call(const struct ep_visit *visit)
{
	return EP_REGS_KEEP_CALL ? ep_regs_call(&visit->regs).number >= 0
				 : ep_visit_is_at_call(visit, true);
}
