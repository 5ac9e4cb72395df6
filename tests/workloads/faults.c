/* faults [PAGES [SECONDS]]: touch_pages() takes one fault per page, then compute() spins. */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "spin.h"

KEEP void touch_pages(volatile char *memory, long pages, long page_size)
{
	for (long i = 0; i < pages; i++)
		memory[i * page_size] = 1;
}

KEEP void compute(double seconds)
{
	SPIN(seconds);
}

KEEP int main(int argc, char **argv)
{
	long pages = argc > 1 ? atol(argv[1]) : 5000, page_size = sysconf(_SC_PAGESIZE);
	char *memory = mmap(NULL, pages * page_size, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (memory == MAP_FAILED)
		return 1;
	madvise(memory, pages * page_size, MADV_NOHUGEPAGE);
	touch_pages(memory, pages, page_size);
	compute(argc > 2 ? atof(argv[2]) : 0);
	return 0;
}
