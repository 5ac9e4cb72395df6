/* regress faults|turns A B C: three functions do a fixed amount of work, in pages or in thousands
 * of turns of a loop. With -DREBUILT they get the suffixes of a compiler's copies, and one is
 * renamed. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "spin.h"

#ifdef REBUILT
void parse(long amount) __asm__("parse.constprop.0.isra.0");
void render(long amount) __asm__("render.part.3");
void save(long amount) __asm__("store");
#endif

static long page_size;
static volatile char *fresh_page;

static inline __attribute__((always_inline)) void work(long amount)
{
	if (fresh_page) {
		for (long i = 0; i < amount; i++, fresh_page += page_size)
			*fresh_page = 1;
		return;
	}
	/* Each turn waits for the one before, so its time does not depend on the code's layout. */
	uint64_t state = 1;
	for (long turn = 0; turn < 1000 * amount; turn++) {
		state = state * 6364136223846793005u + 1;
		__asm__ volatile("" : "+r"(state));
	}
}

KEEP void parse(long amount)
{
	work(amount);
}

KEEP void render(long amount)
{
	work(amount);
}

KEEP void save(long amount)
{
	work(amount);
}

KEEP int main(int argc, char **argv)
{
	if (argc != 5)
		return 2;
	long a = atol(argv[2]), b = atol(argv[3]), c = atol(argv[4]);
	if (strcmp(argv[1], "faults") == 0) {
		page_size = sysconf(_SC_PAGESIZE);
		size_t size = (a + b + c + 1) * page_size;
		void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
				    -1, 0);
		if (memory == MAP_FAILED)
			return 1;
		madvise(memory, size, MADV_NOHUGEPAGE);
		fresh_page = memory;
	}
	parse(a);
	render(b);
	save(c);
	return 0;
}
