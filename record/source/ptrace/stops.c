#include "record/source/ptrace/stops.h"

#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "record/process/command_lines.h"
#include "record/source/ptrace/mappings.h"
#include "record/source/ptrace/release.h"
#include "record/source/ptrace/sample.h"
#include "record/source/ptrace/ticks.h"
#include "record/source/ptrace/waits.h"

#define SYSCALL_STOP (SIGTRAP | 0x80)

struct stop {
	struct ep_tracer *tracer;
	struct ep_tracee *tracee;
	struct ep_user_regs regs;
	struct ep_caller caller;
	int signal; /* To pass on. */
};

static struct ep_tracee *find(const struct ep_tracer *tracer, pid_t tid)
{
	return ep_map_get_pointer(&tracer->threads, (uint64_t)tid);
}

static pid_t event_message(pid_t tid)
{
	unsigned long message = 0;
	ptrace(PTRACE_GETEVENTMSG, tid, 0, &message);
	return (pid_t)message;
}

static void record_task(struct ep_tracer *tracer, const struct ep_tracee *tracee, uint32_t type,
			struct ep_thread_id parent)
{
	struct ep_record_builder b = ep_tracer_builder(tracer, tracee);
	ep_build_task(&b, type, 0,
		      &(struct ep_task_record){ b.trailer.pid, (uint32_t)parent.pid, b.trailer.tid,
						(uint32_t)parent.tid, b.trailer.time });
}

static void inherit(struct ep_tracee *child, const struct ep_tracee *parent)
{
	struct ep_traced_process *process = child->process;
	const struct ep_traced_process *from = parent->process;
	if (process == from)
		return;
	child->stack_top = parent->stack_top;
	process->is_guarded = from->is_guarded;
	process->is_leaving = from->is_leaving;
	process->interpreter = from->interpreter;
	process->interpreter_bias = from->interpreter_bias;
	process->code_size = from->code_size;
	memcpy(process->has_code, from->has_code, sizeof(process->has_code));
	process->changes = from->changes + 1;
	ep_vec_for(region, &from->code)
		ep_vec_push(&process->code, *region);
}

/* A new thread is announced by its parent's stop and by its own, in either order. By the later one
 * it may have been let go. */
static struct ep_tracee *adopt(struct ep_tracer *tracer, pid_t tid, const struct ep_tracee *parent)
{
	EP_AUTO_FREE char *status = ep_read_line("/proc/%d/status", tid);
	const char *group = ep_status_value(status, "Tgid"),
		   *by = ep_status_value(status, "TracerPid");
	if (!group || (parent && by && atoi(by) != getpid()))
		return NULL;
	struct ep_tracee *child = ep_tracer_add(tracer, (struct ep_thread_id){ atoi(group), tid });
	child->is_new = true;
	ep_tracer_refresh(tracer, child);
	pid_t pid = child->process->pid, parent_pid = pid == tid ? child->stat.parent : pid;
	const struct ep_tracee *model = parent ? parent : find(tracer, parent_pid);
	if (model)
		inherit(child, model);
	if (!parent && pid == tid) /* Which thread it is a copy of is not known. */
		child->stack_top = 0;
	record_task(tracer, child, PERF_RECORD_FORK,
		    model ? ep_tracee_id(model) : (struct ep_thread_id){ parent_pid, parent_pid });
	if (!parent) {
		struct ep_record_builder b = ep_tracer_builder(tracer, child);
		ep_build_comm(&b, &(struct ep_comm_record){ b.trailer.pid, b.trailer.tid,
							    child->stat.name });
	}
	return child;
}

static void forget(struct ep_tracer *tracer, struct ep_tracee *tracee)
{
	ep_waits_end(tracer, tracee, 0);
	ep_waits_record_times(tracer, tracee, true);
	record_task(tracer, tracee, PERF_RECORD_EXIT, ep_tracee_id(tracee));
	ep_tracer_remove(tracer, tracee);
}

static void resume(struct ep_tracer *tracer, struct ep_tracee *tracee, int signal)
{
	const struct ep_traced_process *process = tracee->process;
	if (process->is_leaving && !tracee->restart.changes_call) {
		/* If that fails it has been killed, and its exit is still to be taken. */
		if (ptrace(PTRACE_DETACH, tracee->tid, 0, signal) == 0)
			forget(tracer, tracee);
	} else if (tracee->is_stopped) {
		ptrace(PTRACE_LISTEN, tracee->tid, 0, 0);
	} else if (tracee->restart.state || process->is_guarded || !EP_REGS_KEEP_CALL) {
		ptrace(PTRACE_SYSCALL, tracee->tid, 0, signal);
	} else {
		ptrace(PTRACE_CONT, tracee->tid, 0, signal);
	}
}

static bool must_still_wait(const struct ep_tracer *tracer, const struct ep_tracee *held)
{
	ep_map_for(struct ep_tracee, other, &tracer->threads)
		if (other->process->pid == held->held_for && other->request)
			return true;
	return false;
}

static void resume_held(struct ep_tracer *tracer)
{
	for (size_t i = tracer->held.count; i--;) {
		struct ep_tracee *tracee = find(tracer, (pid_t)tracer->held.items[i]);
		if (tracee && must_still_wait(tracer, tracee))
			continue;
		tracer->held.items[i] = tracer->held.items[--tracer->held.count];
		if (tracee) {
			tracee->held_for = 0;
			resume(tracer, tracee, 0);
		}
	}
}

/* A thread that calls exec takes its leader's ID, and all others end. */
static struct ep_tracee *take_leaders_place(struct ep_tracer *tracer, pid_t pid)
{
	pid_t former = event_message(pid);
	struct ep_tracee *leader = find(tracer, pid), *caller = find(tracer, former);
	if (!caller || former == pid)
		return leader;
	uint64_t sampled_ns = caller->sampled_ns;
	if (leader)
		forget(tracer, leader);
	leader = ep_tracer_add(tracer, (struct ep_thread_id){ pid, pid });
	leader->sampled_ns = sampled_ns;
	record_task(tracer, leader, PERF_RECORD_FORK, ep_tracee_id(caller));
	forget(tracer, caller);
	return leader;
}

static void on_exec(struct stop *stop, bool has_regs)
{
	struct ep_tracer *tracer = stop->tracer;
	struct ep_tracee *tracee = stop->tracee;
	ep_waits_end(tracer, tracee, 0);
	ep_tracee_forget_waits(tracee);
	ep_traced_process_open(tracee->process, tracee->tid);
	tracee->restart = (struct ep_restart){ 0 };
	tracee->interp = (struct ep_interp_thread){ .used = tracee->interp.used };
	tracee->stack_top = has_regs ? ep_regs_sp(&stop->regs) + EP_ABOVE_FIRST_SP : 0;
	ep_tracee_read_stat(tracee, &tracee->stat);
	struct ep_record_builder b = ep_tracer_builder(tracer, tracee);
	ep_build_comm(&b, &(struct ep_comm_record){ b.trailer.pid, b.trailer.tid, tracee->stat.name,
						    .exec = true });
	if (tracer->options.reads_argv)
		ep_command_line_record(&b, b.trailer.pid);
	if (!tracee->process->is_leaving)
		ep_release_check_program(tracer, tracee, has_regs ? &stop->regs : NULL);
	if (!tracee->process->is_leaving) /* Before the program can move its own code. */
		ep_mappings_read(tracer, tracee);
	if (tracer->options.samples_from_exec && !tracer->has_command_started)
		ep_ticks_start(tracer);
	tracer->has_command_started = true;
}

/* A time by which the call that the thread is in had begun; 0 if it has run since the last look. */
static uint64_t blocked_since(const struct ep_tracee *tracee)
{
	struct ep_account now;
	bool has_slept = tracee->stat.state == 'S' && ep_tracee_read_account(tracee, &now) &&
			 now.timeslices <= tracee->account.timeslices + 1;
	return has_slept ? tracee->ran_ns : 0;
}

static void repair_call(struct stop *stop)
{
	struct ep_tracee *tracee = stop->tracee;
	bool has_failed = ep_regs_result(&stop->regs) == -EINTR;
	ep_restart_begin(&tracee->restart, &stop->caller, &stop->regs,
			 has_failed ? blocked_since(tracee) : 0);
}

static bool is_in_mask(const char *status, const char *key, int signal)
{
	const char *mask = ep_status_value(status, key);
	return mask && strtoull(mask, NULL, 16) >> (signal - 1) & 1;
}

/* Without a tracer the kernel would have dropped such a signal, and woken nobody. */
static bool is_ignored(pid_t tid, int signal)
{
	EP_AUTO_FREE char *status = ep_read_line("/proc/%d/status", tid);
	bool by_default =
		signal == SIGCHLD || signal == SIGWINCH || signal == SIGURG || signal == SIGCONT;
	return is_in_mask(status, "SigIgn", signal) ||
	       (by_default && !is_in_mask(status, "SigCgt", signal));
}

static void on_signal(struct stop *stop, int signal)
{
	struct ep_tracee *tracee = stop->tracee;
	long result = ep_regs_result(&stop->regs);
	bool may_be_cut = tracee->restart.state || result == -EINTR || result > 0;
	stop->signal = signal;
	if (may_be_cut && !(signal == SIGCONT && tracee->was_stopped) &&
	    is_ignored(tracee->tid, signal))
		repair_call(stop);
	else
		ep_restart_cancel(&tracee->restart, &stop->caller, &stop->regs);
	tracee->was_stopped = false;
}

/* Returns false at the entry, where an interrupt has yet to do its harm. */
static bool on_syscall(struct stop *stop)
{
	struct ep_tracee *tracee = stop->tracee;
	if (!ep_regs_at_entry(&stop->regs)) {
		ep_restart_exit(&tracee->restart, &stop->caller, &stop->regs,
				tracee->was_interrupted);
		return true;
	}
	struct ep_syscall call = ep_regs_entered_call(&stop->regs);
	ep_restart_enter(&tracee->restart, &call, ep_regs_pc(&stop->regs), stop->caller.sp);
	if (tracee->process->is_guarded && !tracee->process->is_leaving)
		ep_release_check_call(stop->tracer, tracee, &call);
	return false;
}

static void on_event_stop(struct stop *stop, int signal)
{
	struct ep_tracee *tracee = stop->tracee;
	bool was_stopped = tracee->is_stopped;
	tracee->is_stopped = signal != SIGTRAP;
	tracee->was_stopped = was_stopped || tracee->is_stopped;
	if (tracee->was_stopped) /* Job control ends some calls, with or without a tracer. */
		ep_restart_cancel(&tracee->restart, &stop->caller, &stop->regs);
	else if (!tracee->is_new)
		repair_call(stop);
}

static void on_first_stop(struct stop *stop)
{
	struct ep_tracee *tracee = stop->tracee;
	if (tracee->tid != tracee->process->pid)
		tracee->stack_top = ep_regs_sp(&stop->regs) + EP_ABOVE_FIRST_SP;
	tracee->interp.thread_pointer = ep_thread_pointer(tracee->tid, &stop->regs);
	tracee->is_new = false;
}

/* Any stop answers a request, as the kernel then forgets the interrupt. Returns the weight of the
 * sample that it has copied, or 0. */
static uint64_t answer(struct stop *stop, enum ep_request request)
{
	struct ep_tracer *tracer = stop->tracer;
	struct ep_tracee *tracee = stop->tracee;
	tracer->interp_ns = 0;
	if (request && tracer->options.interpreters)
		tracee->interp.thread_pointer = ep_thread_pointer(tracee->tid, &stop->regs);
	if (request == EP_REQUEST_SAMPLE)
		tracee->interp.futex = 0;
	if (request == EP_REQUEST_WAIT && (!tracee->wait_sp || stop->caller.sp == tracee->wait_sp))
		ep_waits_learn(tracer, tracee, &stop->regs);
	uint64_t weight =
		request == EP_REQUEST_SAMPLE ? ep_ticks_weigh(tracer, tracee, &stop->regs) : 0;
	if (!weight)
		return 0;
	ep_sample_copy_stack(tracer, tracee, tracer->options.clock, &stop->regs);
	/* An interpreter may be caught between two stores that relink its frames. The next samples
	 * then make up for the time, unless the fault is still there. */
	bool is_broken = tracer->interp.header.state == EP_STACK_BROKEN;
	bool is_put_off = is_broken && !tracee->was_mid_change;
	tracee->was_mid_change = is_broken;
	tracee->owed_ns += is_put_off ? (double)weight : 0;
	return is_put_off ? 0 : weight;
}

static void on_stop(struct ep_tracer *tracer, struct ep_tracee *tracee, int event, int signal)
{
	uint64_t began_ns = ep_now_ns();
	struct stop stop = { tracer, tracee };
	bool has_regs = ep_regs_get(tracee->tid, &stop.regs), is_out_of_call = true;
	stop.caller = (struct ep_caller){ tracee->tid, tracee->process->memory_fd,
					  ep_regs_sp(&stop.regs) };
	if (event == PTRACE_EVENT_EXEC) {
		on_exec(&stop, has_regs);
	} else if (event && event != PTRACE_EVENT_STOP) {
		pid_t child = event_message(tracee->tid);
		if (child && !find(tracer, child))
			adopt(tracer, child, tracee);
	} else if (!has_regs) {
		stop.signal = event || signal == SYSCALL_STOP ? 0 : signal;
		tracee->process->is_leaving |= errno == ENOEXEC;
	} else if (event) {
		on_event_stop(&stop, signal);
	} else if (signal == SYSCALL_STOP) {
		is_out_of_call = on_syscall(&stop);
	} else {
		on_signal(&stop, signal);
	}
	if (tracee->is_new)
		on_first_stop(&stop);
	enum ep_request request = tracee->request;
	tracee->request = EP_REQUEST_NONE;
	tracee->was_interrupted &= !is_out_of_call;
	bool is_wanted = has_regs && tracer->is_sampling && !tracee->process->is_leaving;
	uint64_t weight = is_wanted ? answer(&stop, request) : 0;
	if (request == EP_REQUEST_SAMPLE)
		ep_ticks_add_cost(tracer, ep_now_ns() - began_ns);
	if (!tracee->held_for)
		resume(tracer, tracee, stop.signal);
	if (weight && !ep_sample_record(tracer, tracee, tracer->options.clock, &stop.regs, weight))
		tracer->lost++;
}

bool ep_stops_take(struct ep_tracer *tracer, pid_t tid)
{
	int status;
	tid = waitpid(tid, &status, __WALL | WNOHANG);
	if (tid <= 0)
		return false;
	int event = status >> 16;
	struct ep_tracee *tracee =
		event == PTRACE_EVENT_EXEC ? take_leaders_place(tracer, tid) : find(tracer, tid);
	if (WIFSTOPPED(status) && (tracee || (tracee = adopt(tracer, tid, NULL)))) {
		on_stop(tracer, tracee, event, WSTOPSIG(status));
	} else if (WIFSTOPPED(status)) {
		ptrace(PTRACE_DETACH, tid, 0, event ? 0 : WSTOPSIG(status));
	} else if (tracee) {
		forget(tracer, tracee);
	}
	resume_held(tracer);
	return true;
}

bool ep_stops_are_unfinished(const struct ep_tracer *tracer)
{
	ep_map_for(struct ep_tracee, tracee, &tracer->threads) {
		struct ep_thread_stat stat;
		if ((tracee->was_interrupted || tracee->restart.changes_call) &&
		    ep_tracee_read_stat(tracee, &stat) && stat.state != 'Z')
			return true;
	}
	return false;
}
