/* Keeps a stop from showing in a system call. A call that the stop ended early is made again, for
 * the bytes or the time that are left, and followed to its exit, where the program gets its own
 * registers back with the whole result. */
#pragma once
#include "record/source/ptrace/calls.h"

/* One thread's. Zero is idle. */
struct ep_restart {
	enum {
		EP_RESTART_NONE,
		EP_RESTART_PENDING, /* The registers are set, but the call is not made yet. */
		EP_RESTART_RUNNING,
	} state;
	struct ep_user_regs original; /* As the stop found them. */
	struct ep_syscall call;	      /* The program's own. */
	uint64_t done, piece;	      /* Bytes: moved before this call, and asked of it. */
	bool changes_call;	      /* So the thread cannot be let go before the exit. */
	uint64_t began_ns;	      /* When the wait did, if it is to be taken up again. */
	uint64_t entry_pc, entry_sp;  /* Where `call` was seen to begin; 0 if it was not. */
};

/* At a stop that the program would not have had: the tracer's own, or that of an ignored signal.
 * blocked_since_ns is a time by which the call had begun, or 0. */
void ep_restart_begin(struct ep_restart *restart, const struct ep_caller *caller,
		      struct ep_user_regs *regs, uint64_t blocked_since_ns);
/* At a signal that ends the call in any case. */
void ep_restart_cancel(struct ep_restart *restart, const struct ep_caller *caller,
		       struct ep_user_regs *regs);
/* At a call's entry, or for a thread that is found blocked in one. */
void ep_restart_enter(struct ep_restart *restart, const struct ep_syscall *call, uint64_t pc,
		      uint64_t sp);
/* At its exit. was_interrupted: by the tracer, since the last exit. */
void ep_restart_exit(struct ep_restart *restart, const struct ep_caller *caller,
		     struct ep_user_regs *regs, bool was_interrupted);
