#include <elf.h>

#include "lib/base/cursor.h"
#include "lib/unwind/arch.h"

enum {
	X16 = 16,
	X17 = 17,
	X19 = 19,
	FP = 29,
	LR = 30,
	SP = 31,
	PC = 32,
};

#define INSTRUCTION_SIZE 4
#define NOP 0xd503201f
#define PLT_HEADER_PUSH 0xa9bf7bf0 /* stp x16, x30, [sp, #-16]! */

static unsigned field(uint32_t word, unsigned low, unsigned bits)
{
	return word >> low & ((1u << bits) - 1);
}

static int64_t signed_field(uint32_t word, unsigned low, unsigned bits)
{
	return ep_sign_extend(field(word, low, bits), bits);
}

static void set_flow(struct ep_instruction *out, enum ep_flow flow, int64_t instructions)
{
	out->flow = flow;
	out->target = instructions * INSTRUCTION_SIZE;
}

static bool decode_flow(uint32_t word, struct ep_instruction *out)
{
	unsigned through = field(word, 5, 5);
	if ((word & 0x7c000000) == 0x14000000) /* b, bl */
		set_flow(out, word >> 31 ? EP_FLOW_CALL : EP_FLOW_JUMP, signed_field(word, 0, 26));
	else if (word >> 24 == 0x54 || (word & 0x7e000000) == 0x34000000) /* b.cond, cbz */
		set_flow(out, EP_FLOW_BRANCH, signed_field(word, 5, 19));
	else if ((word & 0x7e000000) == 0x36000000) /* tbz */
		set_flow(out, EP_FLOW_BRANCH, signed_field(word, 5, 14));
	else if ((word & 0xfefff000) == 0xd63f0000) /* blr, and with authentication */
		out->flow = EP_FLOW_CALL;
	else if (word == 0xd65f03c0 || (word & 0xfffffbff) == 0xd65f0bff) /* ret, retaa */
		out->flow = EP_FLOW_RETURN;
	else if ((word & 0xfffffc1f) == 0xd61f0000) /* br: through x16 or x17 it is a tail call */
		out->flow = through == X16 || through == X17 ? EP_FLOW_RETURN : EP_FLOW_UNKNOWN;
	else if (word >> 25 == 0x6b || word >> 21 == 0x6a1 || !(word >> 16)) /* others, brk, udf */
		out->flow = EP_FLOW_UNKNOWN;
	else
		return false;
	out->is_indirect = (word & 0xfedf0000) == 0xd61f0000; /* br, blr */
	return true;
}

/* What the indexing bits of a load or store say. */
enum indexing {
	POST_INDEX = 1,
	PRE_INDEX = 3,
};

/* A load or store of count registers. Only whole general registers are followed. */
static void transfer(uint32_t word, unsigned count, bool is_general, enum indexing indexing,
		     int64_t offset, struct ep_instruction *out)
{
	unsigned base = field(word, 5, 5);
	enum ep_effect_kind kind = field(word, 22, 1) ? EP_EFFECT_LOAD : EP_EFFECT_STORE;
	if (base != SP && base != FP)
		return;
	for (unsigned i = 0; is_general && i < count; i++) {
		unsigned reg = field(word, 10 * i, 5);
		ep_instruction_add(out, kind, reg == SP ? EP_OTHER_VALUE : reg, base,
				   (indexing == POST_INDEX ? 0 : offset) + i * EP_WORD_SIZE);
	}
	if (indexing == POST_INDEX || indexing == PRE_INDEX)
		ep_instruction_add(out, EP_EFFECT_SET, base, base, offset);
}

static void decode_effects(uint32_t word, struct ep_instruction *out)
{
	unsigned to = field(word, 0, 5), from = field(word, 5, 5);
	bool is_vector = field(word, 26, 1);
	if ((word & 0xbf800000) == 0x91000000) { /* add, sub with an immediate */
		int64_t amount = (int64_t)field(word, 10, 12) << 12 * field(word, 22, 1);
		if (to == SP || to == FP)
			ep_instruction_add(out, EP_EFFECT_SET, to, from,
					   field(word, 30, 1) ? -amount : amount);
	} else if ((word & 0x3a000000) == 0x28000000) { /* ldp, stp */
		unsigned size = is_vector ? 4u << (word >> 30) : 4u << (word >> 31);
		transfer(word, 2, !is_vector && word >> 31, field(word, 23, 2),
			 signed_field(word, 15, 7) * size, out);
	} else if ((word & 0x3b200000) == 0x38000000) { /* ldr, str with a signed offset */
		transfer(word, 1, (word & 0xc4800000) == 0xc0000000, field(word, 10, 2),
			 signed_field(word, 12, 9), out);
	} else if ((word & 0xff800000) == 0xf9000000) { /* ldr, str with a scaled offset */
		transfer(word, 1, true, 0, (int64_t)field(word, 10, 12) * EP_WORD_SIZE, out);
	} else if (to == SP && ((word & 0xbfe00000) == 0x8b200000 || word >> 23 == 0x124)) {
		ep_instruction_add(out, EP_EFFECT_CLOBBER, SP, 0, 0); /* add, sub a register; and */
	}
}

/* gcc moves the stack pointer by 4 to 64 KiB with: mov xN, #AMOUNT; add or sub sp, sp, xN. */
static bool decode_large_step(struct ep_bytes code, size_t at, uint32_t word,
			      struct ep_instruction *out)
{
	if ((word & 0xbfe0ffff) != 0x8b2063ff || at < INSTRUCTION_SIZE)
		return false;
	uint32_t mov = (uint32_t)ep_load(code.data + at - INSTRUCTION_SIZE, INSTRUCTION_SIZE);
	if ((mov & 0xffe0001f) != (0xd2800000 | field(word, 16, 5)))
		return false;
	int64_t amount = field(mov, 5, 16);
	ep_instruction_add(out, EP_EFFECT_SET, SP, SP, field(word, 30, 1) ? -amount : amount);
	return true;
}

/* The PLT's header pushes two words, which the resolver that it jumps to pops. */
static bool ends_plt_header(struct ep_bytes code, size_t at)
{
	const size_t distance = 4 * INSTRUCTION_SIZE;
	return at >= distance &&
	       ep_load(code.data + at - distance, INSTRUCTION_SIZE) == PLT_HEADER_PUSH;
}

static bool decode(struct ep_bytes code, size_t at, struct ep_instruction *out)
{
	if (code.size < at + INSTRUCTION_SIZE)
		return false;
	uint32_t word = (uint32_t)ep_load(code.data + at, INSTRUCTION_SIZE);
	*out = (struct ep_instruction){ .size = INSTRUCTION_SIZE, .is_nop = word == NOP };
	if (!decode_flow(word, out) && !decode_large_step(code, at, word, out))
		decode_effects(word, out);
	else if (out->flow == EP_FLOW_RETURN && ends_plt_header(code, at))
		ep_instruction_add(out, EP_EFFECT_SET, SP, SP, 2 * EP_WORD_SIZE);
	return true;
}

#define BITS(count) ((UINT64_C(1) << (count)) - 1)
/* The stack pointer is at a siginfo_t and a ucontext_t. This is the latter's regs[number]. */
#define SAVED(number) (128 + 176 + 8 + 8 * (number))
#define FOUR(f, n) f(n), f((n) + 1), f((n) + 2), f((n) + 3)
#define SIXTEEN(f, n) FOUR(f, n), FOUR(f, (n) + 4), FOUR(f, (n) + 8), FOUR(f, (n) + 12)
#define EACH_REGISTER(f) SIXTEEN(f, 0), SIXTEEN(f, 16)
#define ITSELF(number) (number)

const struct ep_arch ep_arch_aarch64 = {
	.elf_machine = EM_AARCH64,
	.register_count = 32,
	.perf_numbers = { EACH_REGISTER(ITSELF) },
	.perf_pc = PC,
	.sp = SP,
	.fp = FP,
	.link = LR,
	.has_link_register = true,
	.callee_saved = EP_REGISTER_BIT(LR) - EP_REGISTER_BIT(X19),
	.address_masks = { BITS(48), BITS(39), BITS(42), BITS(47), BITS(52) },
	/* mov x8, #__NR_rt_sigreturn; svc #0 */
	.sigreturn = EP_CODE_PATTERN("\x68\x11\x80\xd2\x01\0\0\xd4"),
	.signal_offsets = { EACH_REGISTER(SAVED) },
	.signal_pc_offset = SAVED(PC),
	.clear_fp = EP_CODE_PATTERN("\x1d\0\x80\xd2"), /* mov x29, #0 */
	.decode = decode,
};
