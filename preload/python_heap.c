/* CPython keeps small objects in arenas of its own, so its allocators are hooked too, in the way
 * that it provides. */
#include <dlfcn.h>

#include "preload/python.h"
#include "preload/sample.h"

struct python_allocator {
	void *context;
	void *(*malloc)(void *context, size_t size);
	void *(*calloc)(void *context, size_t count, size_t size);
	void *(*realloc)(void *context, void *old, size_t size);
	void (*free)(void *context, void *address);
};

enum {
	MEMORY_DOMAIN = 1,
	OBJECT_DOMAIN
};

static void *python_malloc(void *context, size_t size)
{
	struct python_allocator *next = context;
	return ALLOCATE(next->malloc(next->context, size), size);
}

static void *python_calloc(void *context, size_t count, size_t size)
{
	struct python_allocator *next = context;
	return ALLOCATE(next->calloc(next->context, count, size), count * size);
}

static void *python_realloc(void *context, void *old, size_t size)
{
	struct python_allocator *next = context;
	return REALLOCATE(old, next->realloc(next->context, old, size), size, false);
}

static SLOW void python_free_slowly(void *context, void *address)
{
	struct python_allocator *next = context;
	release_block(address);
	next->free(next->context, address);
}

static void python_free(void *context, void *address)
{
	struct python_allocator *next = context;
	if (LIKELY(!may_be_sampled(address)))
		next->free(next->context, address);
	else
		python_free_slowly(context, address);
}

void hook_python(void)
{
	static struct python_allocator next[OBJECT_DOMAIN + 1];
	if (!python_start())
		return;
	void (*get)(int, struct python_allocator *) = dlsym(RTLD_DEFAULT, "PyMem_GetAllocator");
	void (*set)(int, struct python_allocator *) = dlsym(RTLD_DEFAULT, "PyMem_SetAllocator");
	/* A debug build knows the layout of its blocks by which allocator is the outermost. */
	if (!get || !set || dlsym(RTLD_DEFAULT, "_Py_NegativeRefcount"))
		return;
	for (int domain = MEMORY_DOMAIN; domain <= OBJECT_DOMAIN; domain++) {
		get(domain, &next[domain]);
		set(domain, &(struct python_allocator){ &next[domain], python_malloc, python_calloc,
							python_realloc, python_free });
	}
}
