/* How to get from a frame to its caller. Every source of unwind data yields this one type. */
#pragma once
#include "lib/base/pool.h"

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

/* How to find one of the caller's values: its CFA, its return address or a register. */
struct ep_value_rule {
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
	EP_RULE_NOT_CALLED = 1 << 4,  /* No call pushed the return address that leads here. */
	EP_RULE_AFTER_CLONE = 1 << 5, /* Outermost in the child, whose result register is zero. */
	EP_RULE_AFTER_CLEARED_FP = 1 << 6, /* Outermost if the frame pointer is still zero. */
	/* From code that is only assumed to be a function's start, or that may have changed since.
	 */
	EP_RULE_INFERRED = 1 << 7,
	/* With ONLY_RECORD: the frame pointer may still be a caller's. */
	EP_RULE_ASSUMED = 1 << 8,
	EP_RULE_PUSHED_NOTHING = 1 << 9, /* With that: the function has not touched the stack. */
	/* It has moved to another stack, and left the frame pointer at its caller's record. */
	EP_RULE_NEW_STACK = 1 << 10,
};

/* Has no padding, since equal rules are found by their bytes. A register that is not listed keeps
 * its value if callees must preserve it, and is lost otherwise. The stack pointer becomes the CFA.
 */
struct ep_rule {
	uint32_t flags;
	uint32_t count;
	struct ep_value_rule cfa, return_address;
	struct ep_value_rule saved[EP_MAX_REGISTERS]; /* A stored rule has only the first count. */
};

/* For the return address that a coroutine library writes onto a new stack. */
#define EP_RULE_COROUTINE_START (EP_RULE_OUTERMOST | EP_RULE_NOT_CALLED)

static inline size_t ep_rule_size(const struct ep_rule *rule)
{
	return offsetof(struct ep_rule, saved) + rule->count * sizeof(*rule->saved);
}

/* Lost if the operand is too large for any real frame. */
static inline struct ep_value_rule ep_location(enum ep_location_kind kind, unsigned base,
					       int64_t operand)
{
	if (operand != (int32_t)operand)
		return (struct ep_value_rule){ EP_LOST };
	return (struct ep_value_rule){ (uint8_t)kind, (uint8_t)base, 0, (int32_t)operand };
}

static inline struct ep_value_rule ep_at_cfa(int64_t offset)
{
	return ep_location(EP_AT_CFA, 0, offset);
}

/* Call it at most once for each register. */
static inline void ep_rule_save(struct ep_rule *rule, unsigned target,
				struct ep_value_rule location)
{
	location.target = (uint16_t)target;
	rule->saved[rule->count++] = location;
}

static inline uint32_t ep_rule_store(struct ep_pool *rules, const struct ep_rule *rule)
{
	return ep_pool_add(rules, rule, ep_rule_size(rule));
}

static inline const struct ep_rule *ep_rule_at(const struct ep_pool *rules, uint32_t number)
{
	return (const void *)ep_pool_get(rules, number).data;
}

/* A stored rule is shorter than the struct, so it cannot be copied by assignment. */
static inline void ep_rule_copy(struct ep_rule *to, const struct ep_rule *from)
{
	memcpy(to, from, ep_rule_size(from));
}

/* NULL if the register is not listed. */
static inline const struct ep_value_rule *ep_rule_find(const struct ep_rule *rule, unsigned target)
{
	for (const struct ep_value_rule *at = rule->saved; at < rule->saved + rule->count; at++)
		if (at->target == target)
			return at;
	return NULL;
}
