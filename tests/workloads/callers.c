/* Two callers spend 3:1 in one function, in page faults, so that the counts are exact. One of them
 * gets there through an inlined call, and the other through recursion. */
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#define KEEP __attribute__((noinline, noclone))
#define STAY() __asm__ volatile("" ::: "memory")

KEEP void work(size_t pages)
{
	size_t size = (size_t)getpagesize();
	volatile char *memory = mmap(NULL, pages * size, PROT_READ | PROT_WRITE,
				     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	madvise((void *)memory, pages * size, MADV_NOHUGEPAGE);
	for (size_t i = 0; i < pages; i++) {
		memory[i * size] = 1;
		/* Time for the recorder to keep up. */
		if (i % 8 == 7)
			usleep(500);
	}
}

static inline __attribute__((always_inline)) void middle(size_t pages)
{
	work(pages);
	STAY();
}

KEEP void heavy(size_t pages)
{
	middle(pages);
	STAY();
}

KEEP void light(size_t pages, int depth)
{
	if (depth)
		light(pages, depth - 1);
	else
		work(pages);
	STAY();
}

int main(int argc, char **argv)
{
	if (argc > 1)
		prctl(PR_SET_NAME, argv[1]);
	heavy(300);
	light(100, 5);
	return 0;
}
