/* steps: for each line "STEP PAGES" of its input, takes that many faults in the function first(),
 * second() or third(), and answers "done". It says "ready" before the first. */
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "spin.h"

#define TOUCH(name)                                                       \
	KEEP void name(volatile char *memory, long pages, long page_size) \
	{                                                                 \
		for (long i = 0; i < pages; i++)                          \
			memory[i * page_size] = 1;                        \
	}

TOUCH(first)
TOUCH(second)
TOUCH(third)

KEEP int main(void)
{
	setvbuf(stdout, NULL, _IOLBF, 0);
	puts("ready");
	for (long step, pages, page_size = sysconf(_SC_PAGESIZE);
	     scanf("%ld %ld", &step, &pages) == 2; puts("done")) {
		char *memory = mmap(NULL, pages * page_size, PROT_READ | PROT_WRITE,
				    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		madvise(memory, pages * page_size, MADV_NOHUGEPAGE);
		(step == 1 ? first : step == 2 ? second : third)(memory, pages, page_size);
		munmap(memory, pages * page_size);
	}
	return 0;
}
