/* Heaps of known shape: heap SCENE [NUMBER...]. Each site is a function of its own. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#define MB 1000000L
#define PAGE 4096L
#define SITE __attribute__((noinline, noipa))

static char **arguments;

static long number(int index)
{
	return atol(arguments[index + 2]);
}

/* So that the compiler leaves the call, and makes no tail call of it. */
static inline __attribute__((always_inline)) void *used(void *block)
{
	__asm__ volatile("" : : "r"(block) : "memory");
	return block;
}

static void *list_of(long bytes, long size)
{
	size_t room = (size_t)(bytes / size + 1) * sizeof(void *);
	FILE *file = tmpfile(); /* A file's mapping is no part of the heap. */
	if (ftruncate(fileno(file), (off_t)room) < 0)
		abort();
	void *list = mmap(NULL, room, PROT_READ | PROT_WRITE, MAP_PRIVATE, fileno(file), 0);
	fclose(file);
	return list;
}

#define HOLDER(name)                                    \
	SITE static void **name(long bytes, long size)  \
	{                                               \
		void **list = list_of(bytes, size);     \
		for (long i = 0; i < bytes / size; i++) \
			list[i] = used(malloc(size));   \
		return list;                            \
	}

HOLDER(load)
HOLDER(index_it)
HOLDER(leak)
HOLDER(in_child)
HOLDER(after_exec)

static void release(void **list)
{
	for (; *list; list++)
		free(*list);
}

SITE static void churn(long bytes, long size)
{
	for (long i = 0; i < bytes / size; i++)
		free(used(malloc(size)));
}

static void meet(const char *word)
{
	char c;
	if (write(1, word, strlen(word)) < 0 || write(1, "\n", 1) < 0 || read(0, &c, 1) < 0)
		abort();
}

/* BYTES SIZE CHURN: the peak is 60% load, 30% index_it and 10% leak, which stays. */
static void shape(void)
{
	long bytes = number(0), size = number(1);
	void **loaded = load(bytes / 10 * 6, size);
	churn(number(2) / 2, 200);
	leak(bytes / 10, size);
	void **index = index_it(bytes / 10 * 3, size);
	release(loaded);
	release(index);
	churn(number(2) / 2, 200);
}

#define BY(name, call)                   \
	SITE static void by_##name(void) \
	{                                \
		void *block = NULL;      \
		used(call);              \
		used(block);             \
	}

BY(malloc, malloc(1001))
BY(calloc, calloc(2, 501))
BY(realloc, realloc(used(malloc(7)), 1003))
BY(reallocarray, reallocarray(used(NULL), 4, 251))
BY(memalign, memalign(64, 1005))
BY(posix_memalign, (void *)(long)posix_memalign(&block, 64, 1006))
BY(aligned_alloc, aligned_alloc(16, 1008))
BY(valloc, valloc(1009))
BY(failed_realloc, realloc(used(malloc(1010)), (size_t)used((void *)(1L << 62))))

static inline __attribute__((always_inline)) char *map(void *place, long pages, int protection)
{
	return used(mmap(place, pages * PAGE, protection,
			 MAP_PRIVATE | MAP_ANONYMOUS | (place ? MAP_FIXED : 0), -1, 0));
}

SITE static void by_mmap(void) /* 5 pages stay. */
{
	char *pages = map(NULL, 10, PROT_READ | PROT_WRITE);
	munmap(pages + 2 * PAGE, 3 * PAGE);
	map(pages + 8 * PAGE, 2, PROT_NONE);
}

SITE static void by_mremap(void) /* 7 do. */
{
	used(mremap(map(NULL, 1, PROT_READ), PAGE, 7 * PAGE, MREMAP_MAYMOVE));
}

static void family(void)
{
	by_malloc(), by_calloc(), by_realloc(), by_reallocarray(), by_memalign();
	by_posix_memalign(), by_aligned_alloc(), by_valloc(), by_failed_realloc();
	by_mmap(), by_mremap();
}

static void *_Atomic mailbox[1024];

SITE static void *hand_over(void *seed)
{
	uint64_t random = (uintptr_t)seed;
	for (long i = number(1); i--;) {
		random = random * 6364136223846793005u + 1442695040888963407u;
		void *block = used(malloc(16 + (random >> 56)));
		if (i % 3 == 0)
			block = realloc(block, 300 + (random >> 55));
		free(atomic_exchange(&mailbox[random >> 20 & 1023], block));
	}
	return NULL;
}

/* THREADS COUNT: each block is freed by whichever thread comes next. Only leak's 1 MB stays. */
static void threads(void)
{
	pthread_t all[64];
	for (long i = 0; i < number(0); i++)
		pthread_create(&all[i], NULL, hand_over, (void *)i);
	for (long i = 0; i < number(0); i++)
		pthread_join(all[i], NULL);
	for (size_t i = 0; i < 1024; i++)
		free(mailbox[i]);
	leak(MB, 1000);
}

static void *churn_alone(void *unused)
{
	churn(number(1) * 200, 200);
	return NULL;
}

/* THREADS COUNT */
static void busy(void)
{
	pthread_t all[1024];
	for (long i = 0; i < number(0); i++)
		pthread_create(&all[i], NULL, churn_alone, NULL);
	for (long i = 0; i < number(0); i++)
		pthread_join(all[i], NULL);
}

/* The child frees its copy of what the parent holds. Both it and the next program leak. */
static void children(void)
{
	void **loaded = load(8 * MB, 1000);
	if (fork() == 0) {
		release(loaded);
		in_child(4 * MB, 1000);
		_exit(0);
	}
	if (fork() == 0) {
		index_it(MB, 1000);
		for (int fd = 3; fd < 256; fd++)
			close(fd);
		execle(arguments[0], arguments[0], "executed", NULL, (char *[]){ "A=1", NULL });
	}
	while (wait(NULL) > 0)
		;
}

static void executed(void)
{
	after_exec(2 * MB, 1000);
	for (char **variable = environ; *variable; variable++)
		puts(*variable);
}

/* For two seconds, leak grows by 20 MB, beside a table that is built once and a busy loop. It keeps
 * its pace on a busy machine too. */
static void grow(void)
{
	load(10 * MB, 1000);
	struct timespec next;
	clock_gettime(CLOCK_MONOTONIC, &next);
	for (int i = 0; i < 100; i++) {
		leak(200000, 1000);
		churn(MB, 200);
		next.tv_sec += (next.tv_nsec + 20000000) / 1000000000;
		next.tv_nsec = (next.tv_nsec + 20000000) % 1000000000;
		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &next, NULL);
	}
}

/* The peak comes early. Then leak grows for the last third of the run, and all is freed. */
static void late(void)
{
	release(load(40 * MB, 100000));
	usleep(1600000);
	void **lists[100];
	for (int i = 0; i < 100; i++) {
		lists[i] = leak(200000, 1000);
		usleep(8000);
	}
	for (int i = 0; i < 100; i++)
		release(lists[i]);
}

/* FIRST SECOND: two peaks that share no block. */
static void twins(void)
{
	release(load(number(0), 1000));
	release(index_it(number(1), 1000));
}

SITE static void most(void)
{
	used(load(93 * MB, MB));
}

SITE static void few(int depth)
{
	depth ? few(depth - 1) : (void)load(7 * MB, MB);
	used(NULL);
}

/* The lesser of a wrapper's callers has the deeper stack. */
static void wrapped(void)
{
	most();
	few(5);
	used(NULL);
}

static void *outlive(void *leader)
{
	pthread_join((pthread_t)leader, NULL);
	usleep(50000);
	release(mailbox[0]);
	leak(MB, 1000);
	return NULL;
}

/* The first thread ends, and another frees its blocks. */
static void orphan(void)
{
	mailbox[0] = load(MB, 1000);
	pthread_create(&(pthread_t){ 0 }, NULL, outlive, (void *)pthread_self());
	pthread_exit(NULL);
}

/* One child at a time leaves 10 MB behind. */
static void relay(void)
{
	for (int i = 0; i < 50; i++) {
		if (fork() == 0)
			used(malloc(10 * MB)), _exit(0);
		wait(NULL);
	}
}

static void pauses(void)
{
	void **loaded = load(8 * MB, 1000);
	usleep(200000);
	release(loaded);
	leak(2 * MB, 1000);
	usleep(200000);
}

/* It waits for a byte after each step. */
static void steps(void)
{
	void **loaded = load(number(0), number(1));
	meet("loaded");
	release(loaded);
	meet("released");
	leak(2 * MB, 1000);
	churn(number(2), 200);
	meet("leaked");
}

SITE static void hog(void)
{
	for (int i = 0; i < 4000; i++) {
		used(memset(used(malloc(100000)), 1, 100000));
		if (number(0) && i == number(0))
			raise(SIGKILL);
	}
}

static void on_alarm(int signal_number)
{
	munmap(map(NULL, 1, PROT_READ), PAGE);
}

static void *fork_often(void *unused)
{
	for (int i = 0; i < 30; i++) {
		pid_t child = fork();
		if (!child)
			churn(20000, 200), _exit(0);
		while (waitpid(child, NULL, 0) < 0 && errno == EINTR)
			;
	}
	return NULL;
}

SITE static void on_fiber(void)
{
	leak(MB, 1000);
	used(NULL);
}

/* Signals, forks, and a stack that ends right below memory that cannot be read. */
static void storm(void)
{
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = on_alarm, .sa_flags = SA_RESTART },
		  NULL);
	setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 500 }, { 0, 500 } }, NULL);
	pthread_t forker;
	pthread_create(&forker, NULL, fork_often, NULL);
	errno = EDOM;
	churn(20 * MB, 200);
	if (errno != EDOM)
		abort();
	pthread_join(forker, NULL);
#ifdef __GLIBC__
	ucontext_t fiber, back;
	char *stack = map(NULL, 17, PROT_READ | PROT_WRITE);
	mprotect(stack + 16 * PAGE, PAGE, PROT_NONE);
	getcontext(&fiber);
	fiber.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = 16 * PAGE };
	fiber.uc_link = &back;
	makecontext(&fiber, on_fiber, 0);
	swapcontext(&back, &fiber);
#endif
}

/* SEED: a wild pointer that goes through the memory which is shared with the recorder. */
static void scribble(void)
{
	char line[512];
	uint64_t *start = NULL, *end = NULL;
	for (FILE *maps = fopen("/proc/self/maps", "r"); fgets(line, sizeof(line), maps);)
		if (strstr(line, "memfd:evprof-heap"))
			sscanf(line, "%p-%p", (void **)&start, (void **)&end);
	srandom((unsigned)number(0));
	for (int round = 0; round < 20; round++) {
		void **loaded = load(200000, 1000);
		for (int i = 0; i < 20000; i++)
			start[1000 + random() % (end - start - 1000)] = (uint64_t)random()
									<< random() % 40;
		start[random() % 1000] = (uint64_t)random();
		release(loaded);
		usleep(5000);
	}
}

/* PATH */
static void plugin(void)
{
	churn(1000, 200);
	int (*entry)(void) =
		(int (*)(void))dlsym(dlopen(arguments[2], RTLD_LAZY), "allocate_each_way");
	if (entry())
		abort();
}

static void hidden(void)
{
	static char statically[100 * MB];
	used(memset(used(statically), 1, sizeof(statically)));
	meet("touched");
}

#ifdef OWN_MALLOC
void *__libc_malloc(size_t size);

void *malloc(size_t size)
{
	return __libc_malloc(size);
}
#endif

#ifdef PRELOADED
__attribute__((constructor)) static void announce(void)
{
	fputs("preloaded\n", stderr);
}
#endif

// clang-format off
#define SCENE(name) { #name, name }
// clang-format on

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*play)(void);
	} scenes[] = { SCENE(shape),	SCENE(family),	 SCENE(threads), SCENE(children),
		       SCENE(executed), SCENE(busy),	 SCENE(pauses),	 SCENE(plugin),
		       SCENE(hidden),	SCENE(grow),	 SCENE(steps),	 SCENE(hog),
		       SCENE(storm),	SCENE(scribble), SCENE(late),	 SCENE(twins),
		       SCENE(wrapped),	SCENE(orphan),	 SCENE(relay) };
	arguments = argv;
	used((void *)malloc); /* Without -fpic, that gives the program a stub of its name. */
	for (size_t i = 0; argc > 1 && i < sizeof(scenes) / sizeof(*scenes); i++)
		if (strcmp(argv[1], scenes[i].name) == 0)
			return scenes[i].play(), 0;
	return 2;
}
