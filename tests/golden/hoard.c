/* The program in the golden recordings of the heap. */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define SITE __attribute__((noipa))

static void *volatile blocks[6];

SITE static void hold(void)
{
	for (int i = 0; i < 4; i++)
		blocks[i] = malloc(3000);
}

SITE static void map(void)
{
	blocks[4] = mmap(NULL, 3 * 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

SITE static void leak(void)
{
	blocks[5] = malloc(500);
}

int main(void)
{
	hold();
	map();
	usleep(50000);
	for (int i = 0; i < 3; i++)
		free(blocks[i]);
	munmap(blocks[4], 4096);
	leak();
	return 0;
}
