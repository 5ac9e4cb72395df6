/* The running kernel, through ptrace and /proc. */
#pragma once
#include "record/source/ptrace/kernel/programs.h"
#include "record/source/ptrace/kernel/seccomp.h"

struct ep_linux {
	struct ep_kernel kernel; /* First, so that a pointer to one is a pointer to the other. */
	struct ep_proc_files files;
	struct ep_programs programs;
	struct ep_seccomp seccomp;
	pid_t tracer;
	uint64_t vdso_size;
	pid_t neighbour; /* A stopped thread that last ran on the tracer's own CPU. */
	struct {
		pid_t tid;
		int request;
	} put_off;
};

/* In the tracer process. It must not move afterwards. */
void ep_linux_init(struct ep_linux *host);
/* Finds a thread that is stopped, or with a tid only that one. It is found again until it has been
 * resumed: a signal that it stopped for is then delivered even if the tracer dies first. */
bool ep_linux_next_stop(const struct ep_linux *host, pid_t tid, struct ep_stop *stop);
/* Call it once no more stops are waiting. A thread that shares the tracer's CPU goes on only then.
 * Woken earlier, it would move to the CPU of another stopped thread, and the two would share that
 * until the scheduler's next tick. */
void ep_linux_resume_neighbour(struct ep_linux *host);
/* An address in the C library's structure for the thread, or just above it; 0 if unknown. */
uint64_t ep_linux_thread_pointer(pid_t tid);
