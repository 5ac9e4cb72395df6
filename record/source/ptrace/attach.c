#include "record/source/ptrace/attach.h"

#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/base/file.h"
#include "lib/base/libc.h"

static int explain(pid_t tid, bool is_child, int cause, struct ep_error *err)
{
	long tracer = ep_status_number(tid, "TracerPid"), owner = ep_status_number(tid, "Uid");
	long scope = ep_read_number(0, "/proc/sys/kernel/yama/ptrace_scope");
	if (cause == ESRCH)
		return ep_fail(err, EP_ERR_NOT_FOUND, 0, "choose one that is running",
			       "process %d has ended", tid);
	if (tracer > 0)
		return ep_fail(err, EP_ERR_PERMISSION, 0, "end that debugger or tracer first",
			       "process %d is traced already, by process %ld", tid, tracer);
	if (owner >= 0 && owner != getuid() && getuid())
		return ep_fail(err, EP_ERR_PERMISSION, 0, "run as that user, or as root",
			       "process %d is not yours: it belongs to user %ld", tid, owner);
	if (scope > is_child && (getuid() || scope > 2))
		return ep_fail(err, EP_ERR_PERMISSION, 0,
			       scope == 1 ? "start the program under evprof, or run as root"
					  : "run as root, or where that setting is 0 or 1",
			       "kernel.yama.ptrace_scope is %ld, which forbids ptrace%s", scope,
			       scope == 1 ? " on a running process" : "");
	if (is_child && ep_status_number(getpid(), "Seccomp") > 0)
		return ep_fail(err, EP_ERR_PERMISSION, 0,
			       "allow that call in the container's seccomp profile, as Docker does "
			       "with --cap-add SYS_PTRACE",
			       "a seccomp filter blocks ptrace");
	return ep_fail(err, EP_ERR_PERMISSION, cause,
		       "run as root, or look for a denial by seccomp, SELinux or AppArmor",
		       "cannot trace process %d", tid);
}

/* A thread that has ended, or that came with its parent, is no failure. */
static bool is_out_of_reach(struct ep_thread_id id)
{
	struct ep_thread_stat stat;
	return ep_thread_stat_read(id, &stat) && !strchr("ZX", stat.state) &&
	       ep_status_number(id.tid, "TracerPid") != getpid();
}

int ep_attach(struct ep_tracer *tracer, struct ep_target *target,
	      const struct ep_target_options *options, struct ep_error *err)
{
	long flags = PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEEXEC | PTRACE_O_TRACEEXIT;
	if (target->inherit)
		flags |= PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK;
	for (size_t i = 0;
	     i < target->threads.count || (!target->is_command && target->inherit &&
					   ep_target_find_new_threads(target, options));
	     i++) {
		struct ep_thread_id id = target->threads.items[i];
		if (ptrace(PTRACE_SEIZE, id.tid, 0, flags) == 0) {
			ep_tracer_add_seized(tracer, id);
			continue;
		}
		int cause = errno;
		if (is_out_of_reach(id))
			return explain(id.tid, target->is_command, cause, err);
	}
	return ep_tracer_threads(tracer) ? 0
					 : explain(target->threads.items[0].pid, false, ESRCH, err);
}

int ep_attach_probe(struct ep_error *err)
{
	if (!EP_CAN_TRACE)
		return ep_fail(err, EP_ERR_UNSUPPORTED, 0, NULL,
			       "evprof samples by ptrace only on x86-64 and aarch64");
	pid_t child = fork();
	if (child < 0)
		return ep_fail(err, EP_ERR_SYSTEM, errno,
			       "check the limit on processes (ulimit -u)",
			       "cannot start a process");
	if (!child)
		for (;;)
			pause();
	int result = ptrace(PTRACE_SEIZE, child, 0, 0) < 0 ? explain(child, true, errno, err) : 0;
	kill(child, SIGKILL);
	TEMP_FAILURE_RETRY(waitpid(child, NULL, __WALL));
	return result;
}
