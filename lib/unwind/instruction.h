/* A machine instruction, reduced to what it does to the stack and to the flow of control. */
#pragma once
#include "lib/base/util.h"

#define EP_MAX_INSTRUCTION_SIZE 15
#define EP_MAX_CALL_SIZE 8
#define EP_CALL_ALIGNMENT 16 /* Of the stack pointer at every call, and so of the CFA. */

enum ep_flow {
	EP_FLOW_NEXT,
	EP_FLOW_BRANCH, /* To the target, or to the next. */
	EP_FLOW_JUMP,
	EP_FLOW_CALL,
	EP_FLOW_RETURN,	 /* Or a tail call. The return address is then in the arch's `link`. */
	EP_FLOW_UNKNOWN, /* A trap, or a jump that cannot be followed. */
};

static inline bool ep_falls_through(enum ep_flow flow)
{
	return flow == EP_FLOW_NEXT || flow == EP_FLOW_BRANCH || flow == EP_FLOW_CALL;
}

enum ep_effect_kind {
	EP_EFFECT_SET,	   /* reg = base + offset */
	EP_EFFECT_LOAD,	   /* reg = memory[base + offset] */
	EP_EFFECT_STORE,   /* memory[base + offset] = reg */
	EP_EFFECT_CLOBBER, /* reg = something unknown */
};

/* Stands for any value that is not followed. */
#define EP_OTHER_VALUE 32

struct ep_effect {
	enum ep_effect_kind kind;
	unsigned reg, base;
	int64_t offset;
};

struct ep_instruction {
	size_t size;
	enum ep_flow flow;
	bool is_nop;
	bool is_indirect; /* A call or a jump through a register or memory. */
	int64_t target;	  /* From the instruction's start. */
	size_t effect_count;
	struct ep_effect effects[3]; /* In order. */
};

static inline void ep_instruction_add(struct ep_instruction *instruction, enum ep_effect_kind kind,
				      unsigned reg, unsigned base, int64_t offset)
{
	instruction->effects[instruction->effect_count++] =
		(struct ep_effect){ kind, reg, base, offset };
}

static inline int64_t ep_sign_extend(uint64_t value, unsigned bits)
{
	return (int64_t)(value << (64 - bits)) >> (64 - bits);
}
