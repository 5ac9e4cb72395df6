/* What the tracer finds out. With registers, the thread is stopped or asleep for the call. */
#pragma once
#include "record/process/procfs.h"
#include "record/source/ptrace/kernel/registers.h"

struct ep_sleep {
	const struct ep_user_regs *regs; /* NULL if the place is unknown. */
	const struct ep_syscall *call;
	uint64_t ago_ns; /* When it began. */
	bool may_end;	 /* The thread can go on without a stop. */
};

struct ep_listener {
	/* parent.tid is 0 for a thread that was there before the tracer. */
	void (*begin)(struct ep_listener *, struct ep_thread_id, struct ep_thread_id parent);
	/* A new thread is about to run its first instruction. */
	void (*start)(struct ep_listener *, struct ep_thread_id, const struct ep_user_regs *);
	/* The registers are NULL if the new program is let go. */
	void (*exec)(struct ep_listener *, struct ep_thread_id, const struct ep_user_regs *);
	/* They are NULL for CPU time whose place is unknown. */
	void (*sample)(struct ep_listener *, struct ep_thread_id, const struct ep_user_regs *,
		       uint64_t cpu_ns, bool is_in_call);
	/* The last moment at which the thread has a stack. */
	void (*exit)(struct ep_listener *, struct ep_thread_id, const struct ep_user_regs *);
	/* It has died or was let go. exit_ns is a sample's weight for the stack of its exit. */
	void (*end)(struct ep_listener *, struct ep_thread_id, uint64_t exit_ns);

	/* Only if waits are wanted. Returns false if the thread woke before its stack was read. */
	bool (*block)(struct ep_listener *, struct ep_thread_id, const struct ep_sleep *);
	void (*wake)(struct ep_listener *, struct ep_thread_id, uint64_t ago_ns);
	void (*add_times)(struct ep_listener *, struct ep_thread_id, uint64_t running_ns,
			  uint64_t runnable_ns);
};
