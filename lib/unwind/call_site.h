/* What the call before a return address says about the function that it entered. */
#pragma once
#include "lib/unwind/code.h"
#include "lib/unwind/walk.h"

enum ep_call_match {
	EP_CALLS_OTHER, /* Or there is no call at all. */
	EP_MAY_CALL,	/* Through a pointer, or in code that is not at hand. */
	EP_CALLS_IT,	/* Directly, through a PLT stub, or by tail calls. */
};

/* Both places lie inside an instruction: `call` is the byte before a return address. */
enum ep_call_match ep_call_match(const struct ep_arch *arch, const struct ep_code_place *call,
				 const struct ep_code_place *callee);
/* The function that a direct call enters. One behind a PLT stub is looked for in `library`. */
bool ep_call_target(const struct ep_arch *arch, const struct ep_code_place *call,
		    struct ep_dso *library, struct ep_code_place *target);
/* Appends the last byte of each call in the function that is known to enter the callee's. */
void ep_calls_to(const struct ep_arch *arch, const struct ep_code_place *function,
		 const struct ep_code_place *callee, ep_u64_vec *calls);
