/* Code that the tracer puts at the end of a process's vDSO. While the tracer has changed a thread's
 * registers or signal mask, the thread's way back to the program leads through here. A living
 * tracer undoes its changes first, so this runs to its end only if the tracer has gone. */
#pragma once
#include <sys/types.h>

#include "record/source/ptrace/kernel/registers.h"

#define EP_TRAMPOLINE_DATA_WORDS 9

/* The thread's stack pointer is at this while it is in the trampoline. */
struct ep_trampoline_frame {
	uint64_t unblock; /* The signals that the tracer has added to the mask. */
	uint64_t saved[EP_SAVED_WORDS];
	uint64_t data[EP_TRAMPOLINE_DATA_WORDS]; /* For arguments that point to something. */
};

/* From the frame to the program's stack pointer. It spans x86-64's red zone. */
#define EP_TRAMPOLINE_DEPTH 288

struct ep_trampoline {
	struct ep_bytes code;
	/* Offsets that follow a call instruction. The first adds the call's result to the saved
	 * one, unless it is an error after some progress. It then unblocks the signals and goes on
	 * to the second, which loads the saved registers. */
	size_t after_shielded_call, after_own_call;
};

#define EP_LARGEST_TRAMPOLINE 128

struct ep_trampoline ep_trampoline(void);
/* A thread may still sleep in a call that an earlier tracer shielded. If so, this replaces its pc
 * and stack pointer by the program's. */
void ep_trampoline_see_through(pid_t tid, uint64_t *pc, uint64_t *sp);
