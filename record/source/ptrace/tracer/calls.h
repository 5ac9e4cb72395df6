/* What a signal does to a system call. A call that is not listed is taken for one that any signal
 * may cut short, so the list only saves work, and says where a call keeps a mask or a timeout. */
#pragma once
#include <sys/types.h>

#include "record/source/ptrace/kernel/registers.h"

enum ep_call_flag {
	/* It is never cut short, or the kernel restarts it exactly. */
	EP_CALL_UNHARMED = 1,
	/* It reads the signal mask, replaces it or hands it on, so that must be the program's. */
	EP_CALL_USES_MASK = 2,
	/* If it fails with EINTR it has done nothing, though its timeout has been running. */
	EP_CALL_FAILS_WHOLE = 4,
	/* Its EINTR does not mean that it may be made again. */
	EP_CALL_ONCE = 8,
};

/* Where a call finds an operand. */
struct ep_operand {
	enum {
		EP_OPERAND_NONE,
		EP_OPERAND_MILLISECONDS, /* In the argument. */
		EP_OPERAND_POINTER,	 /* The argument points to it. */
		EP_OPERAND_IN_BLOCK,	 /* A word of the block at the argument points to it. */
	} form;
	uint8_t argument, word;
};

#define EP_OPERAND_BLOCK_WORDS 3

struct ep_call_kind {
	unsigned flags;
	struct ep_operand timeout; /* A relative one. */
	struct ep_operand mask;	   /* For the length of the call. */
};

struct ep_call_kind ep_call_kind(const struct ep_syscall *call);
/* Whether the result says that a signal ended the call, which the kernel may yet restart. */
bool ep_call_was_interrupted(long result);
/* An io_uring_enter with no timeout, whose wait can be made again without changing its outcome. */
bool ep_call_awaits_one_completion(const struct ep_syscall *call);
bool ep_call_installs_filter(const struct ep_syscall *call);
/* The thread that the call would put under another tracer; 0 for none. */
pid_t ep_call_traces(const struct ep_syscall *call, pid_t caller);
