/* What a walk of a stack is given, and the frames that it finds. */
#pragma once
#include "lib/event/sample.h"
#include "lib/symbol/dso/dso.h"

struct ep_code_place {
	struct ep_dso *dso;
	uint64_t address; /* Inside it. */
};

/* Finds the code at an address, or just before it if it is a return address. Returns where the
 * unwinder may keep its rule for that code, which is 0 at first, until the next call. NULL if
 * nothing executable is mapped. */
typedef uint32_t *ep_code_finder(void *context, uint64_t address, bool is_return,
				 struct ep_code_place *place);

struct ep_unwind_input {
	uint64_t register_mask;
	/* If all but the program counter and the stack pointer are 0, those others are unknown. */
	struct ep_registers registers;
	struct ep_bytes stack; /* From the stack pointer up. */
	struct ep_words chain; /* The kernel's frame-pointer walk, without markers; may be empty. */
	ep_code_finder *find_code;
	void *context;
	struct ep_unwind_memo *memo; /* The thread's; may be NULL. See memo.h. */
};

struct ep_unwound_frame {
	uint64_t address; /* 0 in place of callers that are missing. */
	bool is_return;	  /* The address follows a call. False where the code was interrupted. */
	uint64_t sp;	  /* Its callee's, where that is all that is known. */
};
