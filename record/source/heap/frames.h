/* Gives names and lines to the frames that the heap library reads from CPython. */
#pragma once
#include "lib/base/map.h"
#include "lib/runtime/interp_stack.h"

/* One process's code objects. Zero is empty. */
struct ep_heap_codes {
	struct ep_map by_address;
};

/* Takes the body of an EP_HEAP_CODE message. False if it is malformed. */
bool ep_heap_codes_add(struct ep_heap_codes *codes, uint64_t address, struct ep_cursor body);
/* Takes `count` of struct ep_heap_frame from the cursor. The result is the stack's. */
struct ep_bytes ep_heap_codes_name(struct ep_heap_codes *codes, struct ep_cursor *c, uint32_t count,
				   bool is_truncated, struct ep_interp_stack *stack);
void ep_heap_codes_free(struct ep_heap_codes *codes);
