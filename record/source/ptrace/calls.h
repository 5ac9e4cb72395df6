/* What a stop does to each system call, and which call makes up for it. To the kernel a stop is a
 * signal: most calls restart by themselves, but some fail with EINTR and some come back short. */
#pragma once
#include <errno.h>

#include "record/source/ptrace/registers.h"

/* A stopped or blocked thread. */
struct ep_caller {
	pid_t tid;
	int memory_fd;
	uint64_t sp;
};

/* Whether a call that failed with EINTR has done nothing, and so can be made again. */
bool ep_call_can_repeat(const struct ep_syscall *call);
/* Takes time off the call's timeout, if it has one that counts from its start. A new timespec goes
 * below the caller's stack. Returns whether the call changed. */
bool ep_call_shorten(const struct ep_caller *caller, struct ep_syscall *call, uint64_t waited_ns);

/* Whether the call is one that moves bytes, and may come back short. */
bool ep_call_transfers(long number);
/* After `done` bytes: the call that moves the next piece, and that piece's size. False if the call
 * is complete, or might have been short without a stop. */
bool ep_call_remainder(const struct ep_caller *caller, const struct ep_syscall *call, uint64_t done,
		       struct ep_syscall *rest, uint64_t *size);

/* Whether a call that has waited for an unknown time would still end on time after a stop. */
bool ep_call_keeps_deadline(pid_t tid, const struct ep_syscall *call);

/* EINTR, or one of the codes by which the kernel tells itself to restart a call. */
static inline bool ep_is_interrupted_result(long result)
{
	return result == -EINTR || (result <= -512 && result >= -516);
}
