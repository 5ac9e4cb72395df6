#include "record/source/ptrace/tracer/release.h"

#include <sys/syscall.h>

#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "record/source/ptrace/tracer/timers.h"

#define WATCH_AFTER_FORK_NS EP_NS_PER_SECOND
#define NOT_SAMPLED "; it and its children are not sampled"
#define GAINS_PRIVILEGE \
	"gains privilege, which it could not under ptrace, so it was let go" NOT_SAMPLED

void ep_release_process(struct ep_tracer *tracer, struct ep_traced_process *process)
{
	process->is_leaving = true;
	ep_map_for(struct ep_tracee, tracee, &tracer->threads)
		if (tracee->process == process)
			ep_timer_retire(tracee);
}

void ep_release_check_program(struct ep_visit *visit, bool has_regs)
{
	struct ep_tracer *tracer = visit->tracer;
	struct ep_tracee *tracee = visit->tracee;
	struct ep_traced_process *process = tracee->process;
	struct ep_program_traits traits =
		tracer->kernel->inspect_program(tracer->kernel, tracee->id);
	process->scanned_code_size = 0;
	process->watched_until_ns = traits.uses_ptrace ? EP_NEVER : 0;
	process->missed_privilege = traits.kind == EP_PROGRAM_MISSED_PRIVILEGE && has_regs;
	process->name = traits.name;
	process->is_leaving = traits.kind || !has_regs;
	if (traits.kind == EP_PROGRAM_UNREADABLE)
		ep_tracee_note(tracer, tracee, "may not be read, so it was let go" NOT_SAMPLED);
	else if (!has_regs)
		ep_tracee_note(tracer, tracee, "is a 32-bit program, so it was let go" NOT_SAMPLED);
}

/* The program has not run an instruction yet, so its stack is as the kernel made it. */
void ep_release_exec_again(struct ep_visit *visit)
{
	struct ep_kernel *kernel = visit->tracer->kernel;
	struct ep_tracee *tracee = visit->tracee;
	uint64_t sp = ep_regs_sp(&visit->regs), name = tracee->process->name, argc = 0;
	if (!tracee->process->missed_privilege)
		return;
	tracee->process->missed_privilege = false;
	bool is_read = kernel->read(kernel, tracee->id, sp, &argc, sizeof(argc));
	struct ep_own_call exec = { { SYS_execve, { name, sp + 8, sp + 8 * (argc + 2) } },
				    .in_data = !name };
	strcpy((char *)exec.data, "/proc/self/exe");
	ep_tracee_read_status(visit->tracer, tracee, &(struct ep_thread_status){ 0 });
	struct ep_detour_site site = ep_visit_site(visit, true);
	ep_tracee_note(visit->tracer, tracee,
		       is_read && ep_detour_call(&(struct ep_detour){ 0 }, &site, &exec)
			       ? GAINS_PRIVILEGE
			       : "ran without its privilege, as it was started under ptrace");
}

void ep_release_check_libraries(struct ep_tracer *tracer, struct ep_tracee *child,
				struct ep_traced_process *parent, uint64_t code_size, uint64_t now)
{
	struct ep_traced_process *process = child->process;
	if (parent->scanned_code_size != code_size)
		parent->library_uses_ptrace =
			tracer->kernel->library_uses_ptrace(tracer->kernel, child->id);
	process->scanned_code_size = parent->scanned_code_size = code_size;
	process->library_uses_ptrace = parent->library_uses_ptrace;
	if (parent->library_uses_ptrace)
		parent->watched_until_ns =
			EP_MAX(parent->watched_until_ns, now + WATCH_AFTER_FORK_NS);
	if (parent->library_uses_ptrace || parent->watched_until_ns == EP_NEVER)
		process->watched_until_ns = parent->watched_until_ns;
}

static bool release_for_privilege(struct ep_visit *visit)
{
	struct ep_kernel *kernel = visit->tracer->kernel;
	struct ep_tracee *tracee = visit->tracee;
	uint64_t path = tracee->call.syscall.args[0];
	char name[256] = "";
	/* The exec would end other threads unseen. ep_release_exec_again() serves then. */
	if (tracee->call.syscall.number != SYS_execve || tracee->process->threads > 1 ||
	    !kernel->exec_gives_privilege(kernel, tracee->id, path))
		return false;
	for (size_t i = 0;
	     i + 1 < sizeof(name) && kernel->read(kernel, tracee->id, path + i, name + i, 1);)
		if (!name[i++])
			break;
	ep_note(visit->tracer->options.notes, "%s " GAINS_PRIVILEGE, ep_basename(name));
	return true;
}

pid_t ep_release_check_call(struct ep_visit *visit)
{
	struct ep_tracer *tracer = visit->tracer;
	struct ep_tracee *tracee = visit->tracee;
	struct ep_tracee *wanted =
		ep_tracee_find(tracer, ep_call_traces(&tracee->call.syscall, tracee->id.tid));
	if (wanted)
		ep_tracee_note(tracer, tracee,
			       "uses ptrace itself, so the process that it traces was let go, and "
			       "is not sampled from then on");
	else if (release_for_privilege(visit))
		wanted = tracee;
	else
		return 0;
	ep_release_process(tracer, wanted->process);
	/* The new tracer would interrupt them too. */
	ep_map_for(struct ep_tracee, other, &tracer->threads)
		if (other->process == wanted->process && other != tracee && other->state != EP_HELD)
			ep_tracee_interrupt(tracer, other);
	return wanted->id.pid;
}

bool ep_release_is_pending(const struct ep_tracer *tracer, pid_t pid,
			   const struct ep_tracee *caller)
{
	ep_map_for(struct ep_tracee, tracee, &tracer->threads)
		if (tracee->id.pid == pid && tracee != caller && tracee->state != EP_HELD &&
		    tracee->state != EP_EXITING)
			return true;
	return false;
}
