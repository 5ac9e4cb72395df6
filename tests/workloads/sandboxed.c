/* sandboxed before|after: two threads write to a pipe and compute, under a seccomp filter that
 * kills the process for any call that they do not make themselves. They start before or after it is
 * set. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "spin.h"

#define ALLOW(name) \
	BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_##name, 0, 1), BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)
#define SIZE (256 << 10)
#define ROUNDS 400

static int ends[2];
static char data[SIZE];
static _Atomic int started, is_filtered;

KEEP void toil(void)
{
	for (int turn = 0; turn < 3000000; turn++)
		__asm__ volatile("");
}

static void *work(void *unused)
{
	started++;
	while (!is_filtered)
		;
	for (int i = 0; i < ROUNDS; i++) {
		toil();
		if (write(ends[1], data, SIZE) != SIZE)
			_exit(1);
	}
	for (;;)
		clock_nanosleep(CLOCK_MONOTONIC, 0, &(struct timespec){ 1 }, NULL);
	return unused;
}

/* The first calls are the workers', and the rest those that start a thread. */
static void set_filter(int allows_threads)
{
	struct sock_filter steps[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		ALLOW(read),
		ALLOW(write),
		ALLOW(clock_nanosleep),
		ALLOW(exit_group),
		BPF_STMT(BPF_JMP | BPF_JA, !!allows_threads),
		BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS),
		ALLOW(clone),
		ALLOW(clone3),
		ALLOW(mmap),
		ALLOW(mprotect),
		ALLOW(brk),
		ALLOW(getrandom),
		ALLOW(rt_sigaction),
		ALLOW(rt_sigprocmask),
		ALLOW(set_robust_list),
		ALLOW(rseq),
		BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS),
	};
	struct sock_fprog filter = { sizeof(steps) / sizeof(*steps), steps };
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	    syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &filter))
		_exit(2);
}

int main(int argc, char **argv)
{
	static char room[SIZE];
	int starts_after = strcmp(argv[1], "after") == 0;
	if (pipe(ends))
		return 2;
	if (starts_after)
		set_filter(1);
	for (int i = 0; i < 2; i++)
		pthread_create(&(pthread_t){ 0 }, NULL, work, NULL);
	while (started < 2) /* The C library makes calls as a thread starts. */
		;
	if (!starts_after)
		set_filter(0);
	is_filtered = 1;
	for (long left = 2L * ROUNDS * SIZE; left > 0;)
		left -= read(ends[0], room, sizeof(room));
	_exit(0);
}
