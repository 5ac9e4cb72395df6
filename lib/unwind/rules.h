/* Finds the rule for an address from the best source that has one, and remembers it. */
#pragma once
#include "lib/base/pool.h"
#include "lib/symbol/dso.h"
#include "lib/unwind/arch.h"

struct ep_object_rules;

/* Set arch, and leave the rest zero. */
struct ep_rules {
	const struct ep_arch *arch;
	EP_VEC(struct ep_object_rules *) objects; /* By serial. */
	struct ep_pool distinct;		  /* A large program has only a few thousand. */
	struct ep_pool expressions;
};

/* Never NULL: the last resort is the frame pointer. For a return address, pass the address before
 * it, which is still in the calling function. The rule lasts as long as the set. */
const struct ep_rule *ep_rules_find(struct ep_rules *rules, struct ep_dso *dso, uint64_t address,
				    bool is_return);
void ep_rules_free(struct ep_rules *rules);
