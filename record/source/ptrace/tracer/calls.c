#include "record/source/ptrace/tracer/calls.h"

#include <errno.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <time.h>

#define CALL_URETPROBE 335
#define CALL_UPROBE 336
/* The same on every architecture, and newer than some headers. */
#define CALL_IO_URING_ENTER 426
#define CALL_CLONE3 435
#define CALL_EPOLL_PWAIT2 441
#define CALL_FUTEX_WAITV 449
#define URING_WAITS 1
#define URING_EXTENDED_ARGUMENT 8
#define URING_ABSOLUTE_TIMEOUT 32
#define URING_REGISTERED_ARGUMENT 64

/* The kernel's own results, from ERESTARTSYS to ERESTART_RESTARTBLOCK. */
#define FIRST_RESTART 512
#define LAST_RESTART 516

#define MILLISECONDS(argument) ((struct ep_operand){ EP_OPERAND_MILLISECONDS, argument })
#define POINTER(argument) ((struct ep_operand){ EP_OPERAND_POINTER, argument })
#define IN_BLOCK(argument, word) ((struct ep_operand){ EP_OPERAND_IN_BLOCK, argument, word })

static struct ep_call_kind kind_of_uring_enter(uint64_t flags)
{
	if (flags & URING_REGISTERED_ARGUMENT)
		return (struct ep_call_kind){ EP_CALL_USES_MASK };
	if (!(flags & URING_EXTENDED_ARGUMENT))
		return (struct ep_call_kind){ .mask = POINTER(4) };
	return (struct ep_call_kind){ .mask = IN_BLOCK(4, 0),
				      .timeout = flags & URING_ABSOLUTE_TIMEOUT
							 ? (struct ep_operand){ 0 }
							 : IN_BLOCK(4, 2) };
}

struct ep_call_kind ep_call_kind(const struct ep_syscall *call)
{
	switch (call->number) {
#ifdef SYS_poll
	case SYS_poll:
	case SYS_select:
	case SYS_pause:
#endif
	case SYS_futex:
	case CALL_FUTEX_WAITV:
	case SYS_restart_syscall:
	case SYS_wait4:
	case SYS_waitid:
	case SYS_flock:
	case SYS_fcntl:
	case SYS_openat:
	case SYS_newfstatat:
	case SYS_fstat:
	case SYS_lseek:
	case SYS_brk:
	case SYS_mmap:
	case SYS_mprotect:
	case SYS_munmap:
	case SYS_clock_gettime:
	case SYS_getrusage:
	case SYS_getpid:
	case SYS_gettid:
	case SYS_sched_yield:
	case SYS_exit:
	case SYS_exit_group:
		return (struct ep_call_kind){ EP_CALL_UNHARMED };
#ifdef SYS_fork
	case SYS_fork:
	case SYS_vfork:
	case SYS_arch_prctl:
#endif
	case SYS_clone:
	case CALL_CLONE3:
	case SYS_execve:
	case SYS_execveat:
	case SYS_ppoll:
	case SYS_pselect6:
	case SYS_rt_sigsuspend:
	case SYS_rt_sigaction:
	case SYS_rt_sigprocmask:
	case SYS_rt_sigpending:
	case SYS_sigaltstack: /* It looks at the stack pointer, which the trampoline moves. */
	case SYS_seccomp:     /* A new filter could punish the trampoline's call. */
	case SYS_prctl:
		return (struct ep_call_kind){ EP_CALL_UNHARMED | EP_CALL_USES_MASK };
#ifdef __x86_64__
	case CALL_URETPROBE: /* These check where they are made from. */
	case CALL_UPROBE:
#endif
	case SYS_rt_sigreturn:
		return (struct ep_call_kind){ EP_CALL_UNHARMED | EP_CALL_USES_MASK | EP_CALL_ONCE };
	case SYS_nanosleep: /* A restart writes the time that is left. */
		return (struct ep_call_kind){ call->args[1] ? 0 : EP_CALL_UNHARMED };
	case SYS_clock_nanosleep:
		return (struct ep_call_kind){ call->args[3] && !(call->args[1] & TIMER_ABSTIME)
						      ? 0
						      : EP_CALL_UNHARMED };
	case SYS_close:
		return (struct ep_call_kind){ EP_CALL_ONCE };
	case SYS_accept:
	case SYS_accept4:
	case SYS_semop:
		return (struct ep_call_kind){ EP_CALL_FAILS_WHOLE };
#ifdef SYS_epoll_wait
	case SYS_epoll_wait:
		return (struct ep_call_kind){ EP_CALL_FAILS_WHOLE, MILLISECONDS(3) };
#endif
	case SYS_epoll_pwait:
		return (struct ep_call_kind){ EP_CALL_FAILS_WHOLE, MILLISECONDS(3), POINTER(4) };
	case CALL_EPOLL_PWAIT2:
		return (struct ep_call_kind){ EP_CALL_FAILS_WHOLE, POINTER(3), POINTER(4) };
	case SYS_rt_sigtimedwait:
		return (struct ep_call_kind){ EP_CALL_FAILS_WHOLE, POINTER(2) };
	case SYS_semtimedop:
		return (struct ep_call_kind){ EP_CALL_FAILS_WHOLE, POINTER(3) };
	case SYS_io_getevents:
		return (struct ep_call_kind){ 0, POINTER(4) };
	case SYS_io_pgetevents:
		return (struct ep_call_kind){ 0, POINTER(4), IN_BLOCK(5, 0) };
	case CALL_IO_URING_ENTER:
		return kind_of_uring_enter(call->args[3]);
	default:
		return (struct ep_call_kind){ 0 };
	}
}

bool ep_call_was_interrupted(long result)
{
	return result == -EINTR || (result <= -FIRST_RESTART && result >= -LAST_RESTART);
}

bool ep_call_awaits_one_completion(const struct ep_syscall *call)
{
	return call->number == CALL_IO_URING_ENTER && (uint32_t)call->args[2] == 1 &&
	       (call->args[3] & (URING_WAITS | URING_EXTENDED_ARGUMENT)) == URING_WAITS;
}

bool ep_call_installs_filter(const struct ep_syscall *call)
{
	return call->number == SYS_seccomp ||
	       (call->number == SYS_prctl && call->args[0] == PR_SET_SECCOMP);
}

pid_t ep_call_traces(const struct ep_syscall *call, pid_t caller)
{
	/* LeakSanitizer's helper, which attaches to every thread. */
	if (call->number == SYS_clone && call->args[0] & CLONE_UNTRACED)
		return caller;
	if (call->number != SYS_ptrace)
		return 0;
	if (call->args[0] == PTRACE_TRACEME)
		return caller;
	bool attaches = call->args[0] == PTRACE_ATTACH || call->args[0] == PTRACE_SEIZE;
	return attaches ? (pid_t)call->args[1] : 0;
}
