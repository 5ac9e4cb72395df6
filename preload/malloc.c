/* The malloc family, and jemalloc's additions to it. */
#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <stdlib.h>
#include <sys/auxv.h>

#include "preload/sample.h"
#include "preload/scope.h"

struct range allocator;
static struct range loader;

static void free_first(void *address);

static struct {
	void *(*malloc)(size_t);
	void (*free)(void *);
	void *(*calloc)(size_t, size_t);
	void *(*realloc)(void *, size_t);
	void *(*memalign)(size_t, size_t);
	void *(*aligned_alloc)(size_t, size_t);
	int (*posix_memalign)(void **, size_t, size_t);
	void *(*valloc)(size_t);
	void *(*pvalloc)(size_t);
} next = { .free = free_first };

#define FIND(name) (next.name = dlsym(RTLD_NEXT, #name))
/* An old glibc's dlsym allocates, and copes if that fails. */
#define IS_READY() (LIKELY(next.malloc) || start())

void find_malloc(void)
{
	FIND(free);
	FIND(calloc);
	FIND(realloc);
	FIND(memalign);
	FIND(aligned_alloc);
	FIND(posix_memalign);
	FIND(valloc);
	FIND(malloc);
}

void find_allocator(void)
{
	allocator = object_at((uintptr_t)next.malloc, NULL);
	loader = object_at(getauxval(AT_BASE), NULL);
}

static void free_first(void *address)
{
	if (address && start())
		next.free(address);
}

static SLOW void *malloc_slowly(struct stratum *stratum, size_t size)
{
	if (!start())
		return NULL;
	bool was_inside = enter();
	void *block = next.malloc(size);
	leave(was_inside);
	return sample_block(stratum, block, size);
}

HOOK void *malloc(size_t size)
{
	struct stratum *stratum = stratum_of(CALLER, size);
	return count_down(stratum, size) ? next.malloc(size) : malloc_slowly(stratum, size);
}

static SLOW void free_slowly(void *address)
{
	release_block(address);
	next.free(address);
}

HOOK void free(void *address)
{
	(LIKELY(!may_be_sampled(address)) ? next.free : free_slowly)(address);
}

HOOK void free_sized(void *address, size_t size);
void free_sized(void *address, size_t size)
{
	free(address);
}

HOOK void free_aligned_sized(void *address, size_t alignment, size_t size);
void free_aligned_sized(void *address, size_t alignment, size_t size)
{
	free(address);
}

HOOK void *calloc(size_t count, size_t size)
{
	if (is_in(loader, CALLER) && loader.start != allocator.start)
		note_loading();
	return LIKELY(has_started()) || start() ? ALLOCATE(next.calloc(count, size), count * size)
						: NULL;
}

HOOK void *realloc(void *old, size_t size)
{
	return IS_READY() ? REALLOCATE(old, next.realloc(old, size), size, true) : NULL;
}

/* Some allocators have one that does not call realloc. */
HOOK void *reallocarray(void *old, size_t count, size_t size)
{
	size_t total;
	if (!__builtin_mul_overflow(count, size, &total))
		return realloc(old, total);
	errno = ENOMEM;
	return NULL;
}

HOOK void *memalign(size_t alignment, size_t size)
{
	return IS_READY() ? ALLOCATE(thread.last_aligned = next.memalign(alignment, size), size)
			  : NULL;
}

HOOK void *aligned_alloc(size_t alignment, size_t size)
{
	return IS_READY()
		       ? ALLOCATE(thread.last_aligned = next.aligned_alloc(alignment, size), size)
		       : NULL;
}

HOOK int posix_memalign(void **block, size_t alignment, size_t size)
{
	int status = ENOMEM;
	if (IS_READY())
		ALLOCATE(thread.last_aligned =
				 (status = next.posix_memalign(block, alignment, size)) ? NULL
											: *block,
			 size);
	return status;
}

HOOK void *valloc(size_t size)
{
	return IS_READY() ? ALLOCATE(next.valloc(size), size) : NULL;
}

HOOK void *pvalloc(size_t size); // NOLINT: musl does not declare it.
void *pvalloc(size_t size)
{
	if (!IS_READY() || (!next.pvalloc && !FIND(pvalloc)))
		return NULL;
	return ALLOCATE(next.pvalloc(size), size);
}

/* Programs test for jemalloc by weak references to these, so they must work without it too. */

#define JEMALLOC_ZERO 0x40
#define JEMALLOC_ALIGNMENT(flags) ((size_t)1 << ((flags)&0x3f))

HOOK void *mallocx(size_t size, int flags);
HOOK void *rallocx(void *old, size_t size, int flags);
HOOK size_t xallocx(void *address, size_t size, size_t extra, int flags);
HOOK void dallocx(void *address, int flags);
HOOK void sdallocx(void *address, size_t size, int flags);

void *mallocx(size_t size, int flags)
{
	typeof(mallocx) *real = IN_SCOPE(mallocx);
	if (real)
		return ALLOCATE(real(size, flags), size);
	char *block = memalign(EP_MAX(JEMALLOC_ALIGNMENT(flags), sizeof(void *)), size);
	for (size_t i = 0; block && flags & JEMALLOC_ZERO && i < size; i++)
		block[i] = 0;
	return block;
}

void *rallocx(void *old, size_t size, int flags)
{
	typeof(rallocx) *real = IN_SCOPE(rallocx);
	return real ? REALLOCATE(old, real(old, size, flags), size, false) : realloc(old, size);
}

size_t xallocx(void *address, size_t size, size_t extra, int flags)
{
	typeof(xallocx) *real = IN_SCOPE(xallocx);
	size_t now = 0;
	if (!real)
		return malloc_usable_size(address);
	REALLOCATE(address, (now = real(address, size, extra, flags)) < size ? NULL : address, now,
		   false);
	return now;
}

void dallocx(void *address, int flags)
{
	typeof(dallocx) *real = IN_SCOPE(dallocx);
	if (!real) {
		free(address);
		return;
	}
	count_free(address);
	real(address, flags);
}

void sdallocx(void *address, size_t size, int flags)
{
	typeof(sdallocx) *real = IN_SCOPE(sdallocx);
	if (!real) {
		free(address);
		return;
	}
	count_free(address);
	real(address, size, flags);
}
