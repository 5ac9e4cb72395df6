/* With -X perf or -X perf_jit, CPython calls its interpreter through a copy of one small trampoline
 * for each Python function. In 3.12 and early 3.13 the x86-64 trampoline keeps no frame pointer. A
 * perf map does not say so, and the jitdump that does is buffered, so evprof knows the code itself.
 */
#pragma once
#include "lib/unwind/arch.h"
#include "lib/unwind/unwind.h"

/* What is known of one process's trampolines. Zero is nothing. */
struct ep_trampolines {
	struct ep_map pages;   /* Those that hold trampolines. */
	uint8_t return_offset; /* Of the instruction after the call. */
};

/* False if the JIT code at the place is no trampoline. callee is the frame before, if any. */
bool ep_cpython_rule(const struct ep_arch *arch, struct ep_trampolines *trampolines,
		     const struct ep_code_place *place, bool is_return,
		     const struct ep_code_place *callee, struct ep_rule *rule);
