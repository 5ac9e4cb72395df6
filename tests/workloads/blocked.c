/* Threads that block for good, each in a frame of another shape. It says "ready" once all exist,
 * and ends with its input. Each thread is named for the function that blocks. */
#include <alloca.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifdef __clang__
#define FRAME __attribute__((noinline))
#else
#define FRAME __attribute__((noipa))
#endif
/* Also keeps a call before it from becoming a jump. */
#define KEEP(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")

static pthread_mutex_t held = PTHREAD_MUTEX_INITIALIZER;
static volatile int size = 3000, choice = 3;
static int never[2], word;

FRAME void in_lock(void)
{
	KEEP(pthread_mutex_lock(&held));
}

FRAME void in_raw_call(void)
{
	KEEP(syscall(SYS_futex, &word, FUTEX_WAIT, 0, NULL));
}

FRAME void in_alloca(void)
{
	char *buffer = alloca((size_t)size);
	KEEP(read(never[0], buffer, 1));
}

FRAME void in_aligned(void)
{
	_Alignas(256) char buffer[256];
	KEEP(read(never[0], buffer, 1));
}

FRAME void in_switch(void)
{
	char byte;
	switch (choice) {
	case 0:
		KEEP(getpid());
		break;
	case 1:
		KEEP(getuid());
		break;
	case 2:
		KEEP(getgid());
		break;
	case 3:
		KEEP(read(never[0], &byte, 1));
		break;
	case 4:
		KEEP(getppid());
		break;
	case 5:
		KEEP(geteuid());
		break;
	}
}

FRAME void leave_frames(int depth)
{
	if (depth)
		leave_frames(depth - 1);
	KEEP(&depth);
}

/* Its buffer lies over the frames of the calls that it has just made. */
FRAME void over_old_frames(void)
{
	leave_frames(20);
	char *buffer = alloca((size_t)size);
	KEEP(read(never[0], buffer, 1));
}

static int sleep_in_child(void *unused)
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	return pause();
}

/* The parent of a vfork waits in state D. */
FRAME void in_vfork(void)
{
	static _Alignas(16) char stack[1 << 16];
	KEEP(clone(sleep_in_child, stack + sizeof(stack), CLONE_VM | CLONE_VFORK | SIGCHLD, NULL));
}

/* Its size varies and a pointer leads to it, so nothing proves who called it. */
FRAME void by_pointer(void)
{
	char *buffer = alloca((size_t)size);
	KEEP(read(never[0], buffer, 1));
}

/* Under its buffer lie frames of stdio, which look as if they had called it through a pointer. */
FRAME void after_stdio(void)
{
	fputs("\n", stderr);
	char *buffer = alloca((size_t)size);
	KEEP(read(never[0], buffer, 1));
}

FRAME void call_pointer(void)
{
	void (*volatile function)(void) = by_pointer;
	function();
	KEEP(function);
}

#define SHAPES(X)      \
	X(in_lock)     \
	X(in_raw_call) \
	X(in_alloca)   \
	X(in_aligned) X(in_switch) X(over_old_frames) X(in_vfork) X(call_pointer) X(after_stdio)

#define THREAD(function)                           \
	FRAME void outer_##function(void)          \
	{                                          \
		function();                        \
		KEEP(0);                           \
	}                                          \
	FRAME void *start_##function(void *unused) \
	{                                          \
		prctl(PR_SET_NAME, #function);     \
		outer_##function();                \
		return unused;                     \
	}
SHAPES(THREAD)

int main(void)
{
	pthread_t thread;
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	if (pipe(never) < 0)
		return 1;
	pthread_mutex_lock(&held);
#define START(function) pthread_create(&thread, NULL, start_##function, NULL);
	SHAPES(START)
	KEEP(write(1, "ready\n", 6));
	char *line = alloca((size_t)size);
	_exit(read(0, line, 1) < 0);
}
