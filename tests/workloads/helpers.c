/* helpers A B C: job() touches A pages in small(), B in large() and C on a line of its own. The two
 * are inlined unless -DCALLED is given. -DMOVED shifts all the lines. */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "spin.h"

#ifdef CALLED
#define HELPER KEEP static
#else
#define HELPER static inline __attribute__((always_inline))
#endif
#ifdef MOVED
#line 116
#endif

static volatile char *page;
static long page_size;

HELPER void small(long pages)
{
	for (; pages; pages--, page += page_size)
		*page = 1;
}

HELPER void large(long pages)
{
	for (; pages; pages--, page += page_size)
		*page = 2;
}

KEEP static void job(long a, long b, long c)
{
	small(a);
	large(b);
	for (; c; c--, page += page_size)
		*page = 3; /* Its own line. */
}

int main(int argc, char **argv)
{
	long a = atol(argv[1]), b = atol(argv[2]), c = atol(argv[3]);
	page_size = sysconf(_SC_PAGESIZE);
	size_t size = (a + b + c) * page_size;
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	madvise(memory, size, MADV_NOHUGEPAGE);
	page = memory;
	job(a, b, c);
	return 0;
}
