/* C++'s operators new and delete, by their mangled names.
 *
 * A C++ library's operators call malloc and free, which count the block. An allocator's do not, so
 * those are counted here. An exception may pass through, so nothing is left to undo after a call.
 * A program in C has no operators until it loads a plugin, and then malloc and free stand in. */
#include <dlfcn.h>
#include <malloc.h>
#include <stdlib.h>

#include "preload/sample.h"
#include "preload/scope.h"

/* Every form fits these, as arguments are passed in registers. */
typedef void *new_function(size_t size, uintptr_t second, uintptr_t third);
typedef void delete_function(void *address, uintptr_t second, uintptr_t third);

struct form {
	const char *name;
	void *next;
	bool is_counted;
};

// clang-format off
#define EACH_NEW(X) /* With whether it is aligned. */ \
	X(_Znwm, false) X(_ZnwmRKSt9nothrow_t, false) \
	X(_Znam, false) X(_ZnamRKSt9nothrow_t, false) \
	X(_ZnwmSt11align_val_t, true) X(_ZnwmSt11align_val_tRKSt9nothrow_t, true) \
	X(_ZnamSt11align_val_t, true) X(_ZnamSt11align_val_tRKSt9nothrow_t, true)
#define EACH_DELETE(X) \
	X(_ZdlPv) X(_ZdlPvm) X(_ZdlPvRKSt9nothrow_t) \
	X(_ZdaPv) X(_ZdaPvm) X(_ZdaPvRKSt9nothrow_t) \
	X(_ZdlPvSt11align_val_t) X(_ZdlPvmSt11align_val_t) X(_ZdlPvSt11align_val_tRKSt9nothrow_t) \
	X(_ZdaPvSt11align_val_t) X(_ZdaPvmSt11align_val_t) X(_ZdaPvSt11align_val_tRKSt9nothrow_t)
// clang-format on

#define INDEX(name, ...) INDEX##name,
#define ENTRY(name, ...) { #name },

enum {
	EACH_NEW(INDEX) EACH_DELETE(INDEX)
};
static struct form operators[] = { EACH_NEW(ENTRY) EACH_DELETE(ENTRY) };
static bool are_found;

void find_operators(void)
{
	if (are_found || !start())
		return;
	bool was_inside = enter();
	for (size_t i = 0; i < EP_ARRAY_LEN(operators) && (!i || operators->next); i++) {
		operators[i].next = dlsym(RTLD_NEXT, operators[i].name);
		operators[i].is_counted = is_in(allocator, (uintptr_t)operators[i].next);
	}
	dlerror();
	are_found = true;
	leave(was_inside);
}

static SLOW void *new_slowly(const struct form *op, uintptr_t caller, size_t size, uintptr_t second,
			     uintptr_t third, bool is_aligned)
{
	find_operators();
	new_function *next = op->next;
	if (next && op->is_counted) { /* jemalloc's aligned forms do call aligned_alloc. */
		thread.last_aligned = NULL;
		void *block = next(size, second, third);
		return block == thread.last_aligned ? block : count_block(caller, block, size);
	}
	void *block = next ? NULL : is_aligned ? memalign(second, size ?: 1) : malloc(size ?: 1);
	if (block)
		return block;
	/* Only the plugin's own library can call the handler or throw. */
	next = op->next ?: find_in_scope(op->name, caller);
	return next ? next(size, second, third) : NULL;
}

static SLOW void *new_sampled(const struct form *op, struct stratum *stratum, size_t size,
			      uintptr_t second, uintptr_t third)
{
	return sample_block(stratum, ((new_function *)op->next)(size, second, third), size);
}

FAST void *allocate(const struct form *op, uintptr_t caller, size_t size, uintptr_t second,
		    uintptr_t third, bool is_aligned)
{
	if (!LIKELY(op->next) || is_aligned)
		return new_slowly(op, caller, size, second, third, is_aligned);
	if (op->is_counted) {
		struct stratum *stratum = stratum_of(caller, size);
		if (!count_down(stratum, size))
			return new_sampled(op, stratum, size, second, third);
	}
	return ((new_function *)op->next)(size, second, third);
}

static SLOW void delete_slowly(const struct form *op, void *address, uintptr_t second,
			       uintptr_t third)
{
	find_operators();
	if (op->is_counted)
		count_free(address);
	if (op->next)
		((delete_function *)op->next)(address, second, third);
	else
		free(address);
}

FAST void deallocate(const struct form *op, void *address, uintptr_t second, uintptr_t third)
{
	if (LIKELY(op->next && !(op->is_counted && may_be_sampled(address))))
		((delete_function *)op->next)(address, second, third);
	else
		delete_slowly(op, address, second, third);
}

#define NEW(name, is_aligned)                                                                      \
	HOOK new_function name;                                                                    \
	void *name(size_t size, uintptr_t second, uintptr_t third)                                 \
	{                                                                                          \
		return allocate(&operators[INDEX##name], CALLER, size, second, third, is_aligned); \
	}
#define DELETE(name)                                                         \
	HOOK delete_function name;                                           \
	void name(void *address, uintptr_t second, uintptr_t third)          \
	{                                                                    \
		deallocate(&operators[INDEX##name], address, second, third); \
	}

EACH_NEW(NEW)
EACH_DELETE(DELETE)
