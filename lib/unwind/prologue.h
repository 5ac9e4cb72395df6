/* Derives a rule by following the code from the start of a function to an address in it. This is
 * for functions without tables that never return, such as the one in musl that calls main(). */
#pragma once
#include "lib/unwind/code.h"

/* Remembers the functions of one object that it has read. Zero is empty. */
struct ep_prologues {
	struct ep_map functions; /* By start. */
	struct ep_map results;	 /* The number of a rule, by address. */
	struct ep_pool rules;
};

/* False if no path from the function's start is known to lead to pc. Where it builds no frame, the
 * rule is the frame pointer's, with EP_RULE_PUSHED_NOTHING. */
bool ep_prologue_rule(struct ep_prologues *prologues, struct ep_code *code, uint64_t pc,
		      bool is_return, struct ep_rule *rule);
/* The bytes from the stack pointer to the CFA at an address in a function. 0 if that is not known,
 * or differs from one call of the function to the next, as with alloca() and realigned stacks. */
uint32_t ep_prologue_frame_size(struct ep_code *code, uint64_t address);
void ep_prologues_free(struct ep_prologues *prologues); /* Leaves it empty and usable. */
