/* Walks a user stack from its registers and a copy of its top. It is handed all its inputs, so it
 * needs no process, and works for any recording on any host. */
#pragma once
#include "lib/event/stack_state.h"
#include "lib/unwind/arch.h"
#include "lib/unwind/walk.h"

struct ep_unwinder; /* Holds the rules that it has found. Use it from one thread at a time. */

struct ep_unwinder *ep_unwinder_new(const struct ep_arch *arch);
void ep_unwinder_free(struct ep_unwinder *unwinder); /* Accepts NULL. Free it before the objects. */

/* Fills frames, innermost first, with at most EP_MAX_STACK_DEPTH. */
enum ep_stack_state ep_unwind(struct ep_unwinder *unwinder, const struct ep_unwind_input *input,
			      struct ep_unwound_frame *frames, size_t *count);

/* Whether the code there is known to have no frame record, so that the kernel's walk along the
 * frame pointers leaves out its caller. */
bool ep_unwinder_skips_caller(struct ep_unwinder *unwinder, const struct ep_code_place *place,
			      bool is_return);
