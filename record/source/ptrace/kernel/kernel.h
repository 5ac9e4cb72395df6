/* All that the tracer asks of the kernel, so that a test can play the kernel's part. A function
 * that returns bool returns false if the thread has gone, or will not tell. */
#pragma once
#include <signal.h>

#include "record/process/procfs.h"
#include "record/source/ptrace/kernel/registers.h"

/* The value that the tracer's timers send with their signals. */
#define EP_TIMER_COOKIE UINT64_C(0x666f72707665)

typedef uint64_t ep_signal_set;
#define EP_SIGNAL_BIT(number) (UINT64_C(1) << ((number)-1))
/* The C libraries keep this one for themselves: they let no program block it or wait for it, and
 * their own handlers pass over a timer's. */
#define EP_TIMER_SIGNAL 32
#define EP_IGNORED_BY_DEFAULT                                                      \
	(EP_SIGNAL_BIT(SIGCHLD) | EP_SIGNAL_BIT(SIGCONT) | EP_SIGNAL_BIT(SIGURG) | \
	 EP_SIGNAL_BIT(SIGWINCH))

/* The thread's CPU clock that counts the kernel's ticks. */
static inline clockid_t ep_thread_tick_clock(pid_t tid)
{
	const unsigned per_thread = 4;
	return (clockid_t)(~(unsigned)tid << 3 | per_thread);
}

struct ep_stop {
	pid_t tid;
	enum ep_stop_kind {
		EP_AT_SYSCALL, /* Its entry or its exit. */
		EP_AT_SIGNAL,
		EP_AT_INTERRUPT, /* Also a new thread's first stop, and that for a SIGCONT. */
		EP_AT_GROUP_STOP,
		EP_AT_CLONE,
		EP_AT_EXEC,
		EP_AT_EXIT,
		EP_AT_DEATH, /* It is a zombie. */
	} kind;
	int signal;
	pid_t other; /* The new thread of a clone; the ID that a thread had before its exec. */
	bool is_vfork;
};

enum ep_resumption {
	EP_RESUME_FREE,
	EP_RESUME_WATCHED,  /* It stops as it enters and leaves each system call. */
	EP_RESUME_SKIPPING, /* It stops as it enters one, and the kernel then skips that. */
	EP_RESUME_LISTEN,
	EP_RESUME_DETACH,
	EP_RESUME_LATER, /* It stays where it is. A zombie is reaped. */
};

/* The scheduler's totals for a thread. cpu_ns is up to a tick behind while the thread runs. */
struct ep_account {
	uint64_t cpu_ns, queued_ns, timeslices;
};

struct ep_thread_status {
	pid_t pid, parent;
	pid_t own_tid;	       /* In the thread's own PID namespace. */
	bool has_other_tracer; /* Or none. */
	bool shows_signals;    /* gVisor does not. */
	ep_signal_set blocked, pending, caught, ignored;
	/* Whether a call that the program did not make would go unpunished. */
	bool allows_own_calls;
	uint64_t code_size;
};

struct ep_timer_signal {
	int id;
	uint64_t expiries;
};

/* What a tracer would change for a program. */
struct ep_program_traits {
	enum {
		EP_PROGRAM_PLAIN,
		EP_PROGRAM_MISSED_PRIVILEGE,
		EP_PROGRAM_UNREADABLE,
	} kind;
	bool uses_ptrace;
	uint64_t name; /* Where its memory has a path to it; 0 if nowhere. */
};

enum ep_fd_kind {
	EP_FD_OTHER,
	EP_FD_PIPE,
	EP_FD_STREAM_SOCKET,
	EP_FD_ENDLESS, /* A read gives all that it asks for. */
};

struct ep_kernel {
	uint64_t tick_ns;
	bool has_accounts; /* Otherwise cpu_ns is coarse, and the rest is 0. */
	/* A CPU timer's signal is sent only as its thread returns to the program. */
	bool hides_privilege; /* A setuid program on PATH is unreadable, so must be seen before its
				 exec. */
	bool defers_timers;

	uint64_t (*now)(struct ep_kernel *);
	void (*resume)(struct ep_kernel *, pid_t tid, enum ep_resumption how, int signal);
	void (*interrupt)(struct ep_kernel *, pid_t tid);

	/* Of a stopped thread. errno is ENOEXEC if it runs a 32-bit program. */
	bool (*get_regs)(struct ep_kernel *, pid_t tid, struct ep_user_regs *regs);
	/* At a call's entry, `renumbers` says that the call is now another. */
	void (*set_regs)(struct ep_kernel *, pid_t tid, const struct ep_user_regs *regs,
			 bool renumbers);
	bool (*get_mask)(struct ep_kernel *, pid_t tid, ep_signal_set *mask);
	void (*set_mask)(struct ep_kernel *, pid_t tid, ep_signal_set mask);
	/* False unless the stop's signal has EP_TIMER_COOKIE. */
	bool (*timer_signal)(struct ep_kernel *, pid_t tid, struct ep_timer_signal *signal);

	/* Whether it may be inside a restartable sequence. */
	bool (*is_in_rseq)(struct ep_kernel *, struct ep_thread_id);

	bool (*read)(struct ep_kernel *, struct ep_thread_id, uint64_t address, void *bytes,
		     size_t size);
	bool (*write)(struct ep_kernel *, struct ep_thread_id, uint64_t address, const void *bytes,
		      size_t size);
	/* Where the process's vDSO ends; 0 if it has none. */
	uint64_t (*vdso_end)(struct ep_kernel *, struct ep_thread_id);

	/* None of these needs a stop. */
	bool (*account)(struct ep_kernel *, struct ep_thread_id, struct ep_account *account);
	bool (*stat)(struct ep_kernel *, struct ep_thread_id, struct ep_thread_stat *stat);
	/* Sets cpu_ns and user_ns to the time of a process's ticks. Those in stat are estimates. */
	void (*count_ticks)(struct ep_kernel *, pid_t pid, struct ep_task_totals *totals);
	bool (*status)(struct ep_kernel *, struct ep_thread_id, struct ep_thread_status *status);
	/* False unless the thread is asleep. The number is -1 if it is in no call. Only the pc and
	 * the stack pointer are set in *regs. */
	bool (*blocked_call)(struct ep_kernel *, struct ep_thread_id, struct ep_syscall *call,
			     struct ep_user_regs *regs);

	enum ep_fd_kind (*fd_kind)(struct ep_kernel *, struct ep_thread_id, int fd);
	/* Whether it is a file of /proc that shows a signal mask. No signal ends a read of that. */
	bool (*shows_mask)(struct ep_kernel *, struct ep_thread_id, int fd);

	/* Of the program that a thread has just executed. */
	struct ep_program_traits (*inspect_program)(struct ep_kernel *, struct ep_thread_id);
	/* Whether the execve that a thread enters gives privilege, but not under this tracer. */
	bool (*exec_gives_privilege)(struct ep_kernel *, struct ep_thread_id, uint64_t path);
	bool (*library_uses_ptrace)(struct ep_kernel *, struct ep_thread_id);

	/* A process has a new address space, or is new itself. */
	void (*open_process)(struct ep_kernel *, struct ep_thread_id);
	void (*close_thread)(struct ep_kernel *, struct ep_thread_id, bool is_last);
};
