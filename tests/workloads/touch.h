/* Takes a known number of page faults inside the calling function. Sampling each of them gives
 * exact counts, however busy the machine is. */
#pragma once
#include <sys/mman.h>
#include <unistd.h>

#include "spin.h"

#define FAULTS 50
#define STRIDE (128L * 1024) /* More than any page. */

KEEP static char *fresh_memory(void)
{
	char *memory = (char *)mmap(NULL, FAULTS * STRIDE, PROT_READ | PROT_WRITE,
				    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	madvise(memory, FAULTS * STRIDE, MADV_NOHUGEPAGE);
	return memory;
}

#define TOUCH(memory)                              \
	for (long page = 0; page < FAULTS; page++) \
	((volatile char *)(memory))[page * STRIDE] = 1
