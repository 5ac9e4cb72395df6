/* wander: for each line "0 PAGES" of its input, takes that many page faults, each under a deep
 * stack that it has not had before, and says "done". */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "spin.h"

#define DEPTH 500

KEEP void wander(int depth)
{
	if (!depth) {
		*(volatile char *)mmap(NULL, 1, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) = 1;
	} else if (random() % 2) {
		wander(depth - 1);
		__asm__ volatile("# one call site");
	} else {
		wander(depth - 1);
		__asm__ volatile("# another");
	}
}

int main(void)
{
	for (int pages; scanf("%*d %d", &pages) == 1; fflush(stdout)) {
		while (pages--)
			wander(DEPTH);
		puts("done");
	}
	return 0;
}
