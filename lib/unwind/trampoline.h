/* Rules for an interpreter's trampolines (struct ep_trampoline). Some keep no frame pointer. A perf
 * map does not say so, and the jitdump that does is buffered, so the rule comes from their shape.
 */
#pragma once
#include "lib/runtime/runtime.h"
#include "lib/unwind/arch.h"
#include "lib/unwind/walk.h"

/* What is known of one process's trampolines. Zero is nothing. */
struct ep_trampolines {
	struct ep_map pages; /* Those that hold trampolines. */
	const struct ep_trampoline *shape;
	uint8_t start; /* The offset past any endbr64. */
};

/* False if the JIT code at the place is no trampoline. callee is the frame before, if any. */
bool ep_trampoline_rule(const struct ep_arch *arch, struct ep_trampolines *trampolines,
			const struct ep_code_place *place, bool is_return,
			const struct ep_code_place *callee, struct ep_rule *rule);
