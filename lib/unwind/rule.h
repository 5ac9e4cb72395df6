/* How to get from a frame to its caller. Every source of unwind data yields this one type. */
#pragma once
#include "lib/base/util.h"

/* Registers go by their DWARF numbers. The program counter is not among them. */
#define EP_MAX_REGISTERS 32
#define EP_REGISTER_BIT(number) (UINT32_C(1) << (number))
#define EP_WORD_SIZE 8

enum ep_location_kind {
	EP_LOST,
	EP_AT_CFA,	     /* In memory at the canonical frame address + operand. */
	EP_AT_CFA_IF_LINKED, /* The same if the register points there; otherwise unchanged. */
	EP_IS_CFA,	     /* CFA + operand. */
	EP_IS_REGISTER,	     /* base + operand. */
	EP_AT_EXPRESSION,    /* The operand numbers an expression (expression.h). */
	EP_IS_EXPRESSION,
};

/* Where one of the caller's values is. */
struct ep_whereabouts {
	uint8_t kind;
	uint8_t base;
	uint16_t target; /* The register that it restores. */
	int32_t operand;
};

enum ep_rule_flag {
	EP_RULE_OUTERMOST = 1 << 0, /* There is no caller, and the rest of the rule is empty. */
	EP_RULE_SIGNAL = 1 << 1,    /* The "caller" was interrupted, perhaps on another stack. */
	/* During calls the frame pointer points at a frame record: the caller's frame pointer, then
	 * the return address. */
	EP_RULE_HAS_RECORD = 1 << 2,
	EP_RULE_ONLY_RECORD = 1 << 3, /* Nothing but that is known of the frame. */
	EP_RULE_NOT_CALLED = 1 << 4,  /* The return address into it was planted, not pushed. */
	EP_RULE_AFTER_CLONE = 1 << 5, /* Outermost in the child, whose result register is zero. */
	EP_RULE_AFTER_CLEARED_FP = 1 << 6, /* Outermost if the frame pointer is still zero. */
};

/* Has no padding, since equal rules are found by their bytes. A register that is not listed keeps
 * its value if callees must preserve it, and is lost otherwise. The stack pointer becomes the CFA.
 */
struct ep_rule {
	uint32_t flags;
	uint32_t count;
	struct ep_whereabouts cfa, return_address;
	struct ep_whereabouts saved[EP_MAX_REGISTERS]; /* A stored rule has only the first count. */
};

static inline size_t ep_rule_size(const struct ep_rule *rule)
{
	return offsetof(struct ep_rule, saved) + rule->count * sizeof(*rule->saved);
}

/* Lost if the operand is too large for any real frame. */
static inline struct ep_whereabouts ep_location(enum ep_location_kind kind, unsigned base,
						int64_t operand)
{
	if (operand != (int32_t)operand)
		return (struct ep_whereabouts){ EP_LOST };
	return (struct ep_whereabouts){ (uint8_t)kind, (uint8_t)base, 0, (int32_t)operand };
}

static inline struct ep_whereabouts ep_at_cfa(int64_t offset)
{
	return ep_location(EP_AT_CFA, 0, offset);
}

/* Call it at most once for each register. */
static inline void ep_rule_save(struct ep_rule *rule, unsigned target,
				struct ep_whereabouts location)
{
	location.target = (uint16_t)target;
	rule->saved[rule->count++] = location;
}

/* NULL if the register is not listed. */
static inline const struct ep_whereabouts *ep_rule_find(const struct ep_rule *rule, unsigned target)
{
	for (const struct ep_whereabouts *at = rule->saved; at < rule->saved + rule->count; at++)
		if (at->target == target)
			return at;
	return NULL;
}
