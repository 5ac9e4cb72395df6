#include <dwarf.h>

#include "tests/support/stack_rig.h"
#include "tests/support/unit.h"

enum {
	FP = 29,
	LR = 30,
	SP = 31
};

#define CFI(...) ((struct ep_rig_function){ .cfi = EP_RIG_BYTES(__VA_ARGS__) })
#define CODE(...) ((struct ep_rig_function){ .code = EP_RIG_WORDS(__VA_ARGS__) })
#define OUTERMOST CFI(DW_CFA_undefined, LR)
#define LEAF CFI(DW_CFA_nop)
/* As gcc has it: 48 bytes with the record at the bottom, counted from the stack pointer. */
#define GCC_FRAME DW_CFA_def_cfa_offset, 48, DW_CFA_offset | FP, 6, DW_CFA_offset | LR, 5
#define CLANG_FRAME DW_CFA_def_cfa, FP, 16, DW_CFA_offset | FP, 2, DW_CFA_offset | LR, 1

EP_TEST(a_leaf_returns_through_the_link_register_and_a_caller_cannot)
{
	struct ep_rig rig = { "aarch64" };
	rig.pc = ep_rig_add(&rig, LEAF);
	uint64_t gcc = rig.registers[LR] = ep_rig_add(&rig, CFI(GCC_FRAME)) + 8;
	rig.stack[0] = ep_rig_slot(10);
	rig.stack[1] = ep_rig_add(&rig, CFI(CLANG_FRAME)) + 8;
	rig.stack[11] = ep_rig_add(&rig, OUTERMOST) + 8;
	ep_assert_unwinds(&rig, EP_STACK_COMPLETE, rig.pc, gcc, rig.stack[1], rig.stack[11]);

	rig.registers[LR] = rig.pc + 8;
	ep_assert_unwinds(&rig, EP_STACK_BROKEN, rig.pc, rig.pc + 8);
}

EP_TEST(the_return_address_may_be_in_another_register)
{
	struct ep_rig rig = { "arm64" };
	rig.pc = ep_rig_add(&rig, CFI(DW_CFA_register, LR, 15));
	rig.registers[15] = ep_rig_add(&rig, OUTERMOST) + 4;
	ep_assert_unwinds(&rig, EP_STACK_COMPLETE, rig.pc, rig.registers[15]);
}

EP_TEST(signatures_are_stripped_at_each_address_width)
{
	struct ep_rig rig = { "aarch64" };
	rig.pc = ep_rig_add(&rig, CFI(DW_CFA_AARCH64_negate_ra_state, GCC_FRAME));
	uint64_t start = ep_rig_add(&rig, OUTERMOST) + 4;
	const unsigned widths[] = { 39, 42, 47, 48, 52 };
	for (size_t i = 0; i < EP_ARRAY_LEN(widths); i++) {
		rig.stack[1] = start + (UINT64_C(1) << 55) - (UINT64_C(1) << widths[i]);
		ep_assert_unwinds(&rig, EP_STACK_COMPLETE, rig.pc, start);
	}
}

EP_TEST(tables_take_over_after_jit_code_although_the_stack_pointer_is_unknown)
{
	struct ep_rig rig = { "aarch64" };
	rig.pc = EP_RIG_JIT + 4;
	rig.registers[FP] = ep_rig_slot(2);
	rig.stack[2] = ep_rig_slot(20);
	rig.stack[3] = ep_rig_add(&rig, CFI(GCC_FRAME)) + 4;
	rig.stack[21] = ep_rig_add(&rig, CFI(DW_CFA_def_cfa_offset, 16, DW_CFA_offset | LR, 2)) + 4;
	rig.stack[26] = ep_rig_add(&rig, OUTERMOST) + 4;
	ep_assert_unwinds(&rig, EP_STACK_COMPLETE, rig.pc, rig.stack[3], rig.stack[21],
			  rig.stack[26]);
}

EP_TEST(the_kernel_s_chain_joins_a_frame_counted_from_the_stack_pointer)
{
	struct ep_rig rig = { "aarch64" };
	uint64_t gcc = rig.pc = ep_rig_add(&rig, CFI(GCC_FRAME)) + 4;
	uint64_t start = ep_rig_add(&rig, OUTERMOST) + 4;
	rig.registers[FP] = ep_rig_slot(0);
	rig.stack[0] = ep_rig_slot(6);
	rig.stack[1] = (gcc + 4) | UINT64_C(0x2a) << 48;
	rig.dumped_words = 4;
	memcpy(rig.chain, (uint64_t[]){ gcc, gcc + 4, gcc + 8, start }, 32);
	ep_assert_unwinds(&rig, EP_STACK_COMPLETE, gcc, gcc + 4, gcc + 8, start);
}

EP_TEST(the_signal_trampoline_restores_both_the_pc_and_the_link_register)
{
	struct ep_rig rig = { "aarch64" };
	rig.pc = ep_rig_add(&rig, LEAF);
	/* nop; mov x8, #139; svc #0 */
	uint64_t trampoline = ep_rig_add(&rig, CODE(0xd503201f, 0xd2801168, 0xd4000001)) + 4;
	rig.registers[LR] = trampoline;
	uint64_t *regs = &rig.stack[39], *pc = &regs[32];
	*pc = rig.pc + 16;
	regs[SP] = ep_rig_slot(100);
	regs[LR] = ep_rig_add(&rig, CFI(GCC_FRAME)) + 4;
	rig.stack[101] = ep_rig_add(&rig, OUTERMOST) + 4;
	ep_assert_unwinds(&rig, EP_STACK_COMPLETE, rig.pc, trampoline, *pc, regs[LR],
			  rig.stack[101]);
}

EP_TEST(a_plt_has_no_tables)
{
	struct ep_rig rig = { "aarch64" };
	/* The header: stp x16, x30, [sp, #-16]!; and an entry: adrp; ldr; add; br x17. */
	uint64_t header =
		ep_rig_add(&rig, CODE(0xa9bf7bf0, 0x90000010, 0xf9400211, 0x91000210, 0xd61f0220));
	uint64_t entry = ep_rig_add(&rig, CODE(0x90000010, 0xf9400211, 0x91000210, 0xd61f0220));
	uint64_t caller = rig.registers[LR] = ep_rig_add(&rig, CFI(GCC_FRAME)) + 4;
	rig.stack[1] = ep_rig_add(&rig, OUTERMOST) + 4;
	rig.stack[3] = rig.stack[1] + 4;
	for (rig.pc = entry; rig.pc < entry + 16; rig.pc += 4)
		ep_assert_unwinds(&rig, EP_STACK_COMPLETE, rig.pc, caller, rig.stack[1]);
	for (rig.pc = header; rig.pc < header + 20; rig.pc += 4)
		ep_assert_unwinds(&rig, EP_STACK_COMPLETE, rig.pc, caller,
				  rig.stack[rig.pc == header ? 1 : 3]);
}

EP_TEST(a_function_without_tables_is_right_at_each_instruction)
{
	struct ep_rig rig = { "aarch64" };
	uint64_t start = ep_rig_add(&rig, CODE(0xa9bf7bfd, /* stp x29, x30, [sp, #-16]! */
					       0xd10083ff, /* sub sp, sp, #32 */
					       0x94000000, /* bl */
					       0x910083ff, /* add sp, sp, #32 */
					       0xa8c17bfd, /* ldp x29, x30, [sp], #16 */
					       0xd65f03c0));
	uint64_t in_lr = rig.registers[LR] = ep_rig_add(&rig, OUTERMOST) + 4;
	uint64_t near = rig.stack[1] = in_lr + 4, far = rig.stack[5] = in_lr + 8;
	const uint64_t callers[] = { in_lr, near, far, far, near, in_lr };
	for (size_t i = 0; i < EP_ARRAY_LEN(callers); i++) {
		rig.pc = start + 4 * i;
		ep_assert_unwinds(&rig, EP_STACK_COMPLETE, rig.pc, callers[i]);
	}
}
