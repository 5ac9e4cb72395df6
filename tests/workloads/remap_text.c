/* Linked into a program, moves its code to anonymous memory before main(), as loaders for huge
 * pages do. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

extern char _init[], etext[];

__attribute__((constructor)) static void remap_text(void)
{
	uintptr_t page_size = getpagesize();
	char *start = (char *)((uintptr_t)_init & -page_size);
	size_t size = (etext - start + page_size - 1) & -page_size;
	char *copy = mmap(NULL, size, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	memcpy(copy, start, size);
	if (mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, start) != start ||
	    mprotect(start, size, PROT_READ | PROT_EXEC) < 0)
		abort();
}
