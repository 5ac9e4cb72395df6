/* Anonymous mappings. Those that an allocator makes hold blocks that are counted already, and
 * those that nothing can touch only reserve addresses. */
#undef _FILE_OFFSET_BITS /* Or mmap would be another name for mmap64. */
#include <dlfcn.h>
#include <errno.h>
#include <stdarg.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "preload/sample.h"

#define DONT_UNMAP 4 /* For mremap, since Linux 5.7. */

/* An allocator maps its first memory while the real functions are being looked up. */
static void *result_of(long result)
{
	if (result >= 0 || result < -4095)
		return (void *)result;
	errno = (int)-result;
	return MAP_FAILED;
}

static void *raw_mmap(void *place, size_t size, int protection, int flags, int fd, off_t offset)
{
	return result_of(KERNEL(mmap, place, size, protection, flags, fd, offset));
}

static int raw_munmap(void *address, size_t size)
{
	return (int)(long)result_of(KERNEL(munmap, address, size));
}

static void *raw_mremap(void *old, size_t old_size, size_t size, int flags, void *place)
{
	return result_of(KERNEL(mremap, old, old_size, size, flags, place));
}

static typeof(raw_mmap) *next_mmap = raw_mmap;
static typeof(raw_munmap) *next_munmap = raw_munmap;
static typeof(raw_mremap) *next_mremap = raw_mremap;
static size_t page_size = 1;

void find_mmap(void)
{
	next_mmap = dlsym(RTLD_NEXT, "mmap");
	next_munmap = dlsym(RTLD_NEXT, "munmap");
	next_mremap = dlsym(RTLD_NEXT, "mremap");
	page_size = getauxval(AT_PAGESZ);
}

static size_t in_pages(size_t size)
{
	return (size + page_size - 1) & ~(page_size - 1);
}

static void *map(uintptr_t caller, void *place, size_t size, int protection, int flags, int fd,
		 off_t offset)
{
	void *address = next_mmap(place, size, protection, flags, fd, offset);
	if (address == MAP_FAILED)
		return address;
	if (flags & MAP_FIXED)
		release_mapping(address, in_pages(size));
	if (flags & MAP_ANONYMOUS && protection != PROT_NONE && !is_in(allocator, caller))
		sample_mapping(caller, address, in_pages(size));
	return address;
}

HOOK void *mmap(void *place, size_t size, int protection, int flags, int fd, off_t offset)
{
	return map(CALLER, place, size, protection, flags, fd, offset);
}

#undef mmap64
// NOLINTNEXTLINE: musl does not declare it.
HOOK void *mmap64(void *place, size_t size, int protection, int flags, int fd, off_t offset);
void *mmap64(void *place, size_t size, int protection, int flags, int fd, off_t offset)
{
	return map(CALLER, place, size, protection, flags, fd, offset);
}

HOOK int munmap(void *address, size_t size)
{
	if ((uintptr_t)address % page_size == 0)
		release_mapping(address, in_pages(size));
	return next_munmap(address, size);
}

HOOK void *mremap(void *old, size_t old_size, size_t size, int flags, ...)
{
	va_list more;
	va_start(more, flags);
	void *place = flags & (MREMAP_FIXED | DONT_UNMAP) ? va_arg(more, void *) : NULL;
	va_end(more);
	bool was_anonymous =
		old_size && !(flags & DONT_UNMAP) && release_mapping(old, in_pages(old_size));
	void *address = next_mremap(old, old_size, size, flags, place);
	bool has_failed = address == MAP_FAILED;
	if (flags & MREMAP_FIXED && !has_failed)
		release_mapping(address, in_pages(size));
	if (was_anonymous)
		sample_mapping(CALLER, has_failed ? old : address,
			       in_pages(has_failed ? old_size : size));
	return address;
}
