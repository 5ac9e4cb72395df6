/* A blocked thread's frames in the kernel, which say what call it is in. /proc gives them to root
 * as names and offsets, so their addresses come from the kernel's list of symbols. */
#pragma once
#include "lib/base/pool.h"
#include "record/process/procfs.h"

/* Zero is empty. */
struct ep_kernel_stacks {
	struct ep_pool names;
	ep_u64_vec addresses; /* By the number of a name; 0 for one that several functions have. */
};

/* Reads the symbols, if this user may read stacks. That takes tens of milliseconds. */
void ep_kernel_stacks_load(struct ep_kernel_stacks *stacks);
/* Appends the frames, innermost first. False if there are none that this user may know. */
bool ep_kernel_stack_read(struct ep_kernel_stacks *stacks, struct ep_thread_id thread,
			  ep_u64_vec *chain);
void ep_kernel_stacks_free(struct ep_kernel_stacks *stacks);
