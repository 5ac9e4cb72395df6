#include "record/source/ptrace/emitter/emitter.h"

#include <sys/syscall.h>

#include "record/process/command_lines.h"
#include "record/source/ptrace/emitter/interpreters.h"
#include "record/source/ptrace/emitter/mappings.h"
#include "record/source/ptrace/emitter/sample.h"

static struct ep_emitter *emitter_of(struct ep_listener *listener)
{
	return (struct ep_emitter *)listener;
}

static struct ep_emitter_thread *find(struct ep_listener *listener, struct ep_thread_id id)
{
	return ep_map_get_pointer(&emitter_of(listener)->threads, (uint64_t)id.tid);
}

static void record_task(struct ep_emitter *emitter, const struct ep_emitter_thread *thread,
			uint32_t type, struct ep_thread_id parent)
{
	struct ep_record_builder b = ep_emitter_builder(emitter, thread);
	ep_build_task(&b, type, 0,
		      &(struct ep_task_record){ b.trailer.pid, (uint32_t)parent.pid, b.trailer.tid,
						(uint32_t)parent.tid, b.trailer.time });
}

static void record_name(struct ep_emitter *emitter, const struct ep_emitter_thread *thread,
			bool is_exec)
{
	struct ep_record_builder b = ep_emitter_builder(emitter, thread);
	ep_build_comm(&b, &(struct ep_comm_record){ b.trailer.pid, b.trailer.tid, thread->stat.name,
						    .exec = is_exec });
}

static void inherit(struct ep_emitter_process *process, const struct ep_emitter_process *from)
{
	process->interpreter = from->interpreter;
	process->interpreter_bias = from->interpreter_bias;
	process->code_size = from->code_size;
	memcpy(process->has_code, from->has_code, sizeof(process->has_code));
	process->changes = from->changes + 1;
	ep_vec_for(region, &from->code)
		ep_vec_push(&process->code, *region);
}

static void begin(struct ep_listener *listener, struct ep_thread_id id,
		  struct ep_thread_id parent_id)
{
	struct ep_emitter *emitter = emitter_of(listener);
	struct ep_emitter_thread *thread = ep_emitter_thread_add(emitter, id);
	const struct ep_emitter_thread *parent = find(listener, parent_id);
	ep_emitter_thread_refresh(emitter, thread);
	if (!parent_id.tid)
		return;
	if (parent && parent->process != thread->process) {
		inherit(thread->process, parent->process);
		/* Otherwise it may be a copy of another thread. */
		thread->stack_top = parent->process->threads == 1 ? parent->stack_top : 0;
	}
	record_task(emitter, thread, PERF_RECORD_FORK, parent_id);
	if (!parent || strcmp(parent->stat.name, thread->stat.name) != 0)
		record_name(emitter, thread, false);
}

static void start(struct ep_listener *listener, struct ep_thread_id id,
		  const struct ep_user_regs *regs)
{
	if (id.tid != id.pid)
		find(listener, id)->stack_top = ep_regs_sp(regs) + EP_ABOVE_FIRST_SP;
}

static void exec(struct ep_listener *listener, struct ep_thread_id id,
		 const struct ep_user_regs *regs)
{
	struct ep_emitter *emitter = emitter_of(listener);
	struct ep_emitter_thread *thread = find(listener, id);
	struct ep_emitter_process *process = thread->process;
	struct ep_kernel *kernel = &emitter->host->kernel;
	process->code.count = process->stacks.count = 0;
	process->interpreter = NULL;
	thread->interp = (struct ep_interp_thread){ .used = thread->interp.used };
	thread->stack_top = regs ? ep_regs_sp(regs) + EP_ABOVE_FIRST_SP : 0;
	kernel->stat(kernel, id, &thread->stat);
	record_name(emitter, thread, true);
	struct ep_record_builder b = ep_emitter_builder(emitter, thread);
	if (emitter->options.reads_argv)
		ep_command_line_record(&b, b.trailer.pid);
	if (regs) /* Before the program can move its own code. */
		ep_mappings_read(emitter, thread);
}

static void record_time(struct ep_emitter *emitter, const struct ep_emitter_thread *thread,
			const struct ep_stack_copy *stack, uint64_t cpu_ns)
{
	if (emitter->is_behind)
		emitter->lost_ticks++;
	else
		ep_sample_record(emitter, thread, emitter->options.clock, stack, cpu_ns, 0);
}

static void sample(struct ep_listener *listener, struct ep_thread_id id,
		   const struct ep_user_regs *regs, uint64_t cpu_ns, bool is_in_call)
{
	struct ep_emitter *emitter = emitter_of(listener);
	struct ep_emitter_thread *thread = find(listener, id);
	if (is_in_call && emitter->options.clock->attr.exclude_kernel)
		return;
	if (!regs || emitter->is_behind) {
		record_time(emitter, thread, NULL, cpu_ns);
		return;
	}
	ep_sample_copy_stack(emitter, thread, emitter->options.clock, regs, &emitter->stack);
	ep_interpreters_read(emitter, thread, 0);
	/* An interpreter may be caught between two stores that relink its frames. The next sample
	 * then makes up for the time, even if the fault is still there. */
	uint64_t put_off_ns = thread->put_off_ns;
	thread->put_off_ns =
		emitter->interp.header.state == EP_STACK_BROKEN && !put_off_ns ? cpu_ns : 0;
	if (!thread->put_off_ns)
		record_time(emitter, thread, &emitter->stack, cpu_ns + put_off_ns);
}

static void exiting(struct ep_listener *listener, struct ep_thread_id id,
		    const struct ep_user_regs *regs)
{
	struct ep_emitter *emitter = emitter_of(listener);
	struct ep_emitter_thread *thread = find(listener, id);
	if (thread->exit || emitter->options.clock->attr.exclude_kernel)
		return;
	thread->exit = ep_new(struct ep_stack_copy);
	ep_sample_copy_stack(emitter, thread, emitter->options.clock, regs, thread->exit);
}

static void end(struct ep_listener *listener, struct ep_thread_id id, uint64_t exit_ns)
{
	struct ep_emitter *emitter = emitter_of(listener);
	struct ep_emitter_thread *thread = find(listener, id);
	ep_interp_stack_begin(&emitter->interp, 0);
	if (exit_ns && thread->exit)
		record_time(emitter, thread, thread->exit, exit_ns);
	record_task(emitter, thread, PERF_RECORD_EXIT, id);
	ep_emitter_thread_remove(emitter, thread);
}

/* No earlier than its last switch. */
static uint64_t switch_time(struct ep_emitter *emitter, struct ep_emitter_thread *thread,
			    uint64_t ago_ns)
{
	uint64_t time = ep_emitter_builder(emitter, thread).trailer.time - ago_ns;
	return thread->switch_time = EP_MAX(time, thread->switch_time);
}

static void record_switch(struct ep_emitter *emitter, const struct ep_emitter_thread *thread,
			  uint16_t misc)
{
	struct ep_record_builder b = ep_emitter_builder(emitter, thread);
	b.trailer.time = thread->switch_time;
	ep_build_end(&b, ep_build_begin(&b, PERF_RECORD_SWITCH, misc));
}

static bool is_still_at(struct ep_emitter *emitter, struct ep_thread_id id,
			const struct ep_user_regs *regs)
{
	struct ep_kernel *kernel = &emitter->host->kernel;
	struct ep_syscall call;
	struct ep_user_regs now;
	return kernel->blocked_call(kernel, id, &call, &now) &&
	       ep_regs_pc(&now) == ep_regs_pc(regs) && ep_regs_sp(&now) == ep_regs_sp(regs);
}

static bool block(struct ep_listener *listener, struct ep_thread_id id,
		  const struct ep_sleep *sleep)
{
	struct ep_emitter *emitter = emitter_of(listener);
	struct ep_emitter_thread *thread = find(listener, id);
	const struct ep_evsel *switches = emitter->options.switches;
	switch_time(emitter, thread, sleep->ago_ns);
	if (sleep->regs && !emitter->is_behind) {
		emitter->mapping_time = thread->switch_time;
		ep_sample_copy_stack(emitter, thread, switches, sleep->regs, &emitter->stack);
		emitter->mapping_time = 0;
		ep_interpreters_read(emitter, thread,
				     sleep->call->number == SYS_futex ? sleep->call->args[0] : 0);
		if (sleep->may_end && !is_still_at(emitter, id, sleep->regs))
			return false;
		ep_sample_record(emitter, thread, switches, &emitter->stack, 1,
				 thread->switch_time);
	}
	emitter->lost_stacks += sleep->regs && emitter->is_behind;
	record_switch(emitter, thread, PERF_RECORD_MISC_SWITCH_OUT);
	return true;
}

static void wake(struct ep_listener *listener, struct ep_thread_id id, uint64_t ago_ns)
{
	struct ep_emitter_thread *thread = find(listener, id);
	switch_time(emitter_of(listener), thread, ago_ns);
	record_switch(emitter_of(listener), thread, 0);
}

static void add_times(struct ep_listener *listener, struct ep_thread_id id, uint64_t running_ns,
		      uint64_t runnable_ns)
{
	struct ep_record_builder b = ep_emitter_builder(emitter_of(listener), find(listener, id));
	ep_build_thread_time(&b, &(struct ep_thread_time_record){ b.trailer.pid, b.trailer.tid,
								  running_ns, runnable_ns });
}

void ep_emitter_init(struct ep_emitter *emitter, const struct ep_emitter_options *options,
		     struct ep_linux *host, struct ep_notes *notes)
{
	*emitter = (struct ep_emitter){ { begin, start, exec, sample, exiting, end, block, wake,
					  add_times },
					*options,
					host,
					notes };
}
