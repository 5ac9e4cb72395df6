/* stacks SECONDS [CASE...]: spends that long under each kind of frame that is hard to unwind. */
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include "spin.h"

#define KIB 1024
#define USE(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")
#define REPEAT(times)                                                          \
	for (double end = thread_seconds() + seconds; thread_seconds() < end;) \
		for (int turn = 0; turn < (times); turn++)

/* Each case ends in a function of its own, so that its samples are known whatever their callers. */
#define HOT(name)                  \
	KEEP void hot_##name(void) \
	{                          \
		SPIN(seconds);     \
	}

/* The kernel's copy of a stack stops at a page that was never touched. */
#define FRAME(name, size)                          \
	HOT(name)                                  \
	KEEP void name(void)                       \
	{                                          \
		char buffer[size];                 \
		memset(buffer, 1, sizeof(buffer)); \
		USE(buffer);                       \
		hot_##name();                      \
	}

static double seconds;
static char other_stack[256 * KIB] __attribute__((aligned(16)));

FRAME(frame_20k, 20 * KIB)
FRAME(frame_48k, 48 * KIB)
FRAME(frame_100k, 100 * KIB)

HOT(recursion)
KEEP void descend(int depth)
{
	if (depth > 1)
		descend(depth - 1);
	else
		hot_recursion();
	USE(depth);
}

KEEP void recursion(void)
{
	descend(1000);
}

HOT(realigned)
KEEP void realign(int size)
{
	char aligned[64] __attribute__((aligned(64))), variable[size];
	USE(aligned);
	USE(variable);
	hot_realigned();
}

KEEP void realigned(void)
{
	realign(100 + (seconds > 0));
}

/* Nearly all prologue and epilogue. */
KEEP void hot_prologue(void)
{
#ifdef __x86_64__
	__asm__ volatile("" : : : "rbx", "r12", "r13", "r14", "r15");
#else
	__asm__ volatile("" : : : "x19", "x20", "x21", "x22", "x30");
#endif
}

KEEP void prologue(void)
{
	REPEAT(100000)
	hot_prologue();
}

static jmp_buf way_back;

KEEP _Noreturn void hot_noreturn(void)
{
	SPIN(seconds);
	longjmp(way_back, 1);
}

KEEP void ends_in_call(void)
{
	hot_noreturn();
}

KEEP void noreturn(void)
{
	if (!setjmp(way_back))
		ends_in_call();
}

/* Needs tables: its call lies between two jumps to computed addresses. */
HOT(hidden_frame)
KEEP void hide_frame(void)
{
	static void *volatile target;
	target = &&call;
	goto *target;
call:
	hot_hidden_frame();
	target = &&end;
	goto *target;
end:
	USE(target);
}

KEEP void hidden_frame(void)
{
	hide_frame();
}

HOT(signal)
HOT(altstack)
KEEP void handler(int number)
{
	(number == SIGUSR1 ? hot_signal : hot_altstack)();
}

KEEP void in_signal(void)
{
	signal(SIGUSR1, handler);
	kill(getpid(), SIGUSR1);
}

KEEP void altstack(void)
{
	sigaltstack(&(stack_t){ .ss_sp = other_stack, .ss_size = sizeof(other_stack) }, NULL);
	sigaction(SIGUSR2, &(struct sigaction){ .sa_handler = handler, .sa_flags = SA_ONSTACK },
		  NULL);
	kill(getpid(), SIGUSR2);
}

HOT(coroutine)
KEEP void coroutine(void)
{
#ifdef __GLIBC__ /* musl has no makecontext(). */
	ucontext_t back, context;
	getcontext(&context);
	context.uc_stack = (stack_t){ .ss_sp = other_stack, .ss_size = sizeof(other_stack) };
	context.uc_link = &back;
	makecontext(&context, hot_coroutine, 0);
	swapcontext(&back, &context);
#endif
}

HOT(thread)
KEEP void *thread_main(void *unused)
{
	hot_thread();
	return NULL;
}

KEEP void thread(void)
{
	pthread_t id;
	pthread_create(&id, NULL, thread_main, NULL);
	pthread_join(id, NULL);
}

HOT(jit)
KEEP void jit(void)
{
#ifdef __x86_64__
	/* push %rbp; mov %rsp, %rbp; call *%rdi; pop %rbp; ret */
	static const uint8_t code[] = { 0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3 };
#else
	/* stp x29, x30, [sp, #-16]!; mov x29, sp; blr x0; ldp x29, x30, [sp], #16; ret */
	static const uint32_t code[] = { 0xa9bf7bfd, 0x910003fd, 0xd63f0000, 0xa8c17bfd,
					 0xd65f03c0 };
#endif
	char *page = mmap(NULL, sizeof(code), PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	memcpy(page, code, sizeof(code));
	__builtin___clear_cache(page, page + sizeof(code));
	((void (*)(void (*)(void)))page)(hot_jit);
}

/* The cases below spend their time in other people's code. */

KEEP void in_vdso(void)
{
	struct timespec now;
	REPEAT(10000)
	clock_gettime(CLOCK_MONOTONIC, &now);
}

KEEP void in_memcpy(void)
{
	size_t size = sizeof(other_stack) / 2 - (seconds > 0);
	REPEAT(100)
	USE(memcpy(other_stack, other_stack + size + 1, size));
}

KEEP void in_syscall(void)
{
	int zero = open("/dev/zero", O_RDONLY);
	REPEAT(100)
	USE(read(zero, other_stack, sizeof(other_stack)));
}

KEEP void in_loader(void)
{
	REPEAT(10)
	dlclose(dlopen("libm.so.6", RTLD_NOW));
}

#define CASE(name)          \
	{                   \
#name, name \
	}

static const struct {
	const char *name;
	void (*run)(void);
} cases[] = {
	CASE(frame_20k), CASE(frame_48k),    CASE(frame_100k), CASE(recursion), CASE(realigned),
	CASE(prologue),	 CASE(noreturn),     CASE(in_signal),  CASE(altstack),	CASE(coroutine),
	CASE(thread),	 CASE(jit),	     CASE(in_vdso),    CASE(in_memcpy), CASE(in_syscall),
	CASE(in_loader), CASE(hidden_frame),
};

KEEP int main(int argc, char **argv)
{
	seconds = atof(argv[1]);
	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
		int wanted = argc == 2;
		for (int word = 2; word < argc; word++)
			wanted |= strcmp(argv[word], cases[i].name) == 0;
		if (wanted)
			cases[i].run();
	}
	return 0;
}
