/* Finds the rule for an address from the best source that has one. */
#pragma once
#include "lib/base/pool.h"
#include "lib/symbol/dso/dso.h"
#include "lib/unwind/arch.h"
#include "lib/unwind/walk.h"

struct ep_object_rules;

/* Set arch, and leave the rest zero. */
struct ep_rules {
	const struct ep_arch *arch;
	EP_VEC(struct ep_object_rules *) objects; /* By serial. */
	struct ep_pool distinct;		  /* A large program has only a few thousand. */
	struct ep_pool expressions;
};

/* Returns a number in `distinct`, and never 0: the last resort is the frame pointer. For a return
 * address, the place is the address before it, which is still in the calling function. callee is
 * the place of the frame before, with no dso if there is none. */
uint32_t ep_rules_derive(struct ep_rules *rules, const struct ep_code_place *place, bool is_return,
			 const struct ep_code_place *callee);
/* For a return address whose rule has these flags: whether its function has a frame record there.
 * Some tables, such as OCaml's, do not say so, and then the prologue is read. */
bool ep_rules_has_record(struct ep_rules *rules, const struct ep_code_place *place, uint32_t flags);
void ep_rules_free(struct ep_rules *rules);
