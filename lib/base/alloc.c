#include "lib/base/alloc.h"

#include <malloc.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define HUGE_PAGE (2 * EP_MIB)

__attribute__((weak)) void ep_out_of_memory(void)
{
	fputs("evprof: out of memory; free some, or raise the limit (ulimit -v)\n", stderr);
	_Exit(1);
}

static void *checked(void *memory)
{
	if (!memory)
		ep_out_of_memory();
	return memory;
}

/* Huge pages spare a large table most of its page faults and TLB misses. The advice covers the
 * whole mapping, as one that is split cannot grow in place. */
static void *with_huge_pages(void *memory, size_t size)
{
	if (size >= 2 * HUGE_PAGE) {
		size_t head = (uintptr_t)memory % (size_t)getpagesize();
		madvise((char *)memory - head, head + malloc_usable_size(memory), MADV_HUGEPAGE);
	}
	return memory;
}

/* Records stream through the heap by the megabyte. By default glibc would give each such stretch
 * back to the kernel, to fault it in again a moment later, and grow a thread's heap a page at a
 * time. */
void ep_alloc_tune(void)
{
#ifdef __GLIBC__
	mallopt(M_TOP_PAD, 12 * EP_MIB);
	mallopt(M_MMAP_THRESHOLD, 2 * HUGE_PAGE);
#endif
}

void *ep_try_alloc(size_t size)
{
	void *memory = malloc(size ? size : 1);
	return memory ? with_huge_pages(memory, size) : NULL;
}

void *ep_alloc(size_t size)
{
	return checked(malloc(size ? size : 1));
}

void *ep_alloc_zeroed(size_t count, size_t size)
{
	return with_huge_pages(checked(calloc(count ? count : 1, size)), count * size);
}

void *ep_realloc(void *memory, size_t count, size_t size)
{
	return with_huge_pages(checked(reallocarray(memory, count ? count : 1, size)),
			       count * size);
}

void *ep_memdup(const void *bytes, size_t size)
{
	void *copy = ep_alloc(size);
	return size ? memcpy(copy, bytes, size) : copy;
}

char *ep_strdup(const char *text)
{
	return checked(strdup(text));
}

char *ep_strndup(const char *text, size_t max_length)
{
	return checked(strndup(text, max_length));
}

char *ep_format(const char *format, ...)
{
	char *text;
	va_list arguments;
	va_start(arguments, format);
	int length = vasprintf(&text, format, arguments);
	va_end(arguments);
	return checked(length < 0 ? NULL : text);
}
