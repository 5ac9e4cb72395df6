/* The program in the golden recordings. It needs no library, so no other file's path is in them. */
#define PAGE 4096

static volatile char pages[64 * PAGE];

static inline __attribute__((always_inline)) void touch(int page)
{
	pages[page * PAGE] = 1;
}

static __attribute__((noipa)) void strike(int first, int count)
{
	for (int page = first; page < first + count; page++)
		touch(page);
}

static __attribute__((noipa)) void descend(int depth)
{
	if (depth)
		descend(depth - 1);
	strike(1 + 10 * depth, depth + 1);
}

void _start(void)
{
	__asm__(".cfi_undefined rip");
	descend(3);
	__asm__ volatile("syscall" : : "a"(60), "D"(7));
}
