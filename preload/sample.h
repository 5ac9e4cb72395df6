/* What every hook does: it counts bytes down, and sends the block at which they run out.
 *
 * Allocations are split into strata by their caller, their depth in the stack and their size. Each
 * stratum counts by itself, so that each can have an interval of its own. */
#pragma once
#include "preload/blocks.h"

#pragma GCC visibility push(hidden)

/* It uses nothing that address randomization changes, so a program has the same strata each time.
 */
FAST struct stratum *stratum_of(uintptr_t caller, size_t size)
{
	uint64_t sp, size_class;
#if defined(__x86_64__) /* lzcnt is fast where bsr is slow, and runs as bsr where it is unknown. \
			 */
	__asm__("mov %%rsp, %0; lzcnt %1, %1" : "=r"(sp), "=r"(size_class) : "1"(size));
#else
	__asm__("mov %0, sp; clz %1, %2" : "=&r"(sp), "=r"(size_class) : "r"(size));
#endif
	uint32_t key =
		(uint32_t)((caller & 0xfff) + ((thread.top - sp) << 15) + (size_class << 12));
	return &thread.strata[key * UINT32_C(0x9e3779b1) >> 24];
}

/* True if the block is not to be sampled. Otherwise, allocate it and call sample_block(). */
FAST bool count_down(struct stratum *stratum, size_t size)
{
	if (!LIKELY(size < stratum->left))
		return false;
	stratum->left -= (uint32_t)size;
	return true;
}

/* Calls to the hooks count for nothing until leave(), which takes the result. */
FAST bool enter(void)
{
	bool was_inside = thread.is_inside;
	thread.is_inside = true;
	atomic_signal_fence(memory_order_seq_cst);
	return was_inside;
}

FAST void leave(bool was_inside)
{
	atomic_signal_fence(memory_order_seq_cst);
	thread.is_inside = was_inside;
}

void sample_start(const struct ep_heap_shared *memory);
/* Returns the address, which may be NULL. */
void *sample_block(struct stratum *stratum, void *address, size_t size);
void sample_mapping(uintptr_t caller, void *address, size_t size);
void release_block(void *address);
/* Returns whether an anonymous mapping started there. */
bool release_mapping(void *address, size_t size);
/* The loader may have mapped code. */
void note_loading(void);

FAST void *count_block(uintptr_t caller, void *address, size_t size)
{
	struct stratum *stratum = stratum_of(caller, size);
	return count_down(stratum, size) ? address : sample_block(stratum, address, size);
}

/* Call it before the block is freed, as its address may be taken again at once. */
FAST void count_free(void *address)
{
	if (!LIKELY(!may_be_sampled(address)))
		release_block(address);
}

/* Around a realloc, which frees the block only if it succeeds. */
struct resizing {
	void *address; /* NULL if it was not sampled. */
	struct block block;
};

void begin_resizing(struct resizing *resizing, void *address);
void end_resizing(const struct resizing *resizing, bool was_freed);

/* The body of a hook that allocates by `call`. */
#define ALLOCATE(call, size)                       \
	({                                         \
		bool was_inside_ = enter();        \
		void *block_ = (call);             \
		leave(was_inside_);                \
		count_block(CALLER, block_, size); \
	})

/* The same for one that frees `old` too. With frees_if_empty, so does a size of 0. */
#define REALLOCATE(old, call, size, frees_if_empty)                                        \
	({                                                                                 \
		struct resizing resizing_;                                                 \
		resizing_.address = NULL;                                                  \
		if (!LIKELY(!may_be_sampled(old)))                                         \
			begin_resizing(&resizing_, old);                                   \
		bool was_inside_ = enter();                                                \
		void *block_ = (call);                                                     \
		leave(was_inside_);                                                        \
		if (resizing_.address)                                                     \
			end_resizing(&resizing_, block_ || ((frees_if_empty) && !(size))); \
		count_block(CALLER, block_, size);                                         \
	})

#pragma GCC visibility pop
