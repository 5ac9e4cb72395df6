/* Walks a user stack from its registers and a copy of its top. It is handed all its inputs, so it
 * needs no process, and works for any recording on any host. */
#pragma once
#include "lib/event/sample.h"
#include "lib/event/stack_state.h"
#include "lib/symbol/dso/dso.h"

struct ep_arch; /* Constant. */

/* By `uname -m`, or "arm64". NULL if its stacks cannot be unwound. */
const struct ep_arch *ep_arch_find(const char *machine);
/* The sample_regs_user that unwinding needs. */
uint64_t ep_arch_register_mask(const struct ep_arch *arch);

/* Fills the values of a sample's registers for a thread of which only these two are known. Returns
 * how many there are: one for each bit of the mask. */
size_t ep_arch_bare_registers(const struct ep_arch *arch, uint64_t mask, uint64_t pc, uint64_t sp,
			      uint64_t values[64]);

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
	uint64_t address;
	bool is_return; /* The address follows a call. False where the code was interrupted. */
	uint64_t sp;	/* Its callee's, where that is all that is known. */
};

struct ep_unwinder; /* Holds the rules that it has found. Use it from one thread at a time. */

struct ep_unwinder *ep_unwinder_new(const struct ep_arch *arch);
void ep_unwinder_free(struct ep_unwinder *unwinder); /* Accepts NULL. Free it before the objects. */

/* Fills frames, innermost first, with at most EP_MAX_STACK_DEPTH. */
enum ep_stack_state ep_unwind(struct ep_unwinder *unwinder, const struct ep_unwind_input *input,
			      struct ep_unwound_frame *frames, size_t *count);
