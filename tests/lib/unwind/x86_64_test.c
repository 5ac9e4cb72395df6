#include "lib/unwind/x86_64.h"

#include <dwarf.h>

#include "tests/support/stack_rig.h"
#include "tests/support/unit.h"

#define CFI(...) ((struct ep_rig_function){ .cfi = EP_RIG_BYTES(__VA_ARGS__) })
#define CODE(text) \
	((struct ep_rig_function){ .code = { (const uint8_t *)(text), sizeof(text) - 1 } })
#define OUTERMOST CFI(DW_CFA_undefined, EP_RIP)
#define FRAMELESS CFI(DW_CFA_nop)
#define WITH_RECORD CFI(DW_CFA_def_cfa, EP_RBP, 16, DW_CFA_offset | EP_RBP, 2)
#define CALL "\xe8\0\0\0\0"
#define CALL_SIZE 5

EP_TEST(a_call_at_the_very_end_of_a_function_uses_that_function_s_rule)
{
	struct ep_rig rig = { "x86_64" };
	rig.pc = ep_rig_add(&rig, FRAMELESS);
	const uint8_t code[EP_RIG_FUNCTION_SIZE] = { [EP_RIG_FUNCTION_SIZE - CALL_SIZE] = 0xe8 };
	struct ep_rig_function caller = CFI(DW_CFA_def_cfa_offset, 32);
	caller.code = (struct ep_bytes){ code, sizeof(code) };
	rig.stack[0] = ep_rig_add(&rig, caller) + EP_RIG_FUNCTION_SIZE;
	rig.stack[4] = ep_rig_add(&rig, OUTERMOST) + 9;
	ep_assert_unwinds(&rig, EP_STACK_COMPLETE, rig.pc, rig.stack[0], rig.stack[4]);
	ck_assert(!rig.frames[0].is_return && rig.frames[1].is_return);

	rig.dumped_words = 4;
	ep_assert_unwinds(&rig, EP_STACK_TRUNCATED, rig.pc, rig.stack[0]);
	rig.is_32_bit = true;
	ep_assert_unwinds(&rig, EP_STACK_BROKEN, rig.pc);
}

EP_TEST(callee_saved_registers_pass_through_frames_and_others_do_not)
{
	struct ep_rig rig = { "x86_64" };
	rig.pc = ep_rig_add(&rig, FRAMELESS);
	uint64_t by_rbx = ep_rig_add(&rig, CFI(DW_CFA_def_cfa, EP_RBX, 8)) + 1;
	uint64_t by_rdi = ep_rig_add(&rig, CFI(DW_CFA_def_cfa, EP_RDI, 8)) + 1;
	rig.stack[9] = ep_rig_add(&rig, OUTERMOST) + 1;
	rig.registers[EP_RBX] = rig.registers[EP_RDI] = ep_rig_slot(9);
	rig.stack[0] = by_rbx;
	ep_assert_unwinds(&rig, EP_STACK_COMPLETE, rig.pc, by_rbx, rig.stack[9]);
	rig.stack[0] = by_rdi;
	ep_assert_unwinds(&rig, EP_STACK_BROKEN, rig.pc, by_rdi);
	rig.pc = by_rdi;
	ep_assert_unwinds(&rig, EP_STACK_COMPLETE, by_rdi, rig.stack[9]);
}

EP_TEST(vfork_holds_its_return_address_in_a_register)
{
	struct ep_rig rig = { "x86_64" };
	rig.pc = ep_rig_add(&rig, CFI(DW_CFA_def_cfa_offset, 0, DW_CFA_register, EP_RIP, EP_RDI));
	rig.registers[EP_RDI] = ep_rig_add(&rig, FRAMELESS) + 1;
	rig.stack[0] = ep_rig_add(&rig, OUTERMOST) + 1;
	ep_assert_unwinds(&rig, EP_STACK_COMPLETE, rig.pc, rig.registers[EP_RDI], rig.stack[0]);
}

EP_TEST(a_register_that_the_epilogue_has_popped_keeps_its_value)
{
	struct ep_rig rig = { "x86_64" };
	uint64_t plain = ep_rig_add(&rig, CFI(DW_CFA_offset | EP_RBP, 2));
	uint64_t realigned =
		ep_rig_add(&rig, CFI(DW_CFA_expression, EP_RBP, 2, DW_OP_breg0 + EP_RBP, 0));
	rig.stack[0] = ep_rig_add(&rig, WITH_RECORD) + 1;
	rig.registers[EP_RBP] = ep_rig_slot(6);
	rig.stack[7] = ep_rig_add(&rig, OUTERMOST) + 1;
	rig.pc = plain;
	ep_assert_unwinds(&rig, EP_STACK_COMPLETE, plain, rig.stack[0], rig.stack[7]);
	rig.pc = realigned;
	ep_assert_unwinds(&rig, EP_STACK_COMPLETE, realigned, rig.stack[0], rig.stack[7]);
}

EP_TEST(the_plt_s_expression_depends_on_the_address)
{
	struct ep_rig rig = { "x86_64" };
	uint64_t plt =
		ep_rig_add(&rig, CFI(DW_CFA_def_cfa_expression, 11, DW_OP_breg0 + EP_RSP, 8,
				     DW_OP_breg0 + EP_RIP, 0, DW_OP_lit15, DW_OP_and, DW_OP_lit11,
				     DW_OP_ge, DW_OP_lit3, DW_OP_shl, DW_OP_plus));
	rig.stack[0] = ep_rig_add(&rig, OUTERMOST) + 1;
	rig.stack[1] = rig.stack[0] + 1;
	rig.pc = plt + 6;
	ep_assert_unwinds(&rig, EP_STACK_COMPLETE, rig.pc, rig.stack[0]);
	rig.pc = plt + 11;
	ep_assert_unwinds(&rig, EP_STACK_COMPLETE, rig.pc, rig.stack[1]);
}

EP_TEST(expressions_may_branch_but_not_for_ever)
{
	struct ep_rig rig = { "x86_64" };
	/* Adds 8 to the stack pointer three times. */
	uint64_t counts = ep_rig_add(&rig, CFI(DW_CFA_def_cfa_expression, 14, DW_OP_breg0 + EP_RSP,
					       0, DW_OP_lit3, DW_OP_swap, DW_OP_plus_uconst, 8,
					       DW_OP_swap, DW_OP_lit1, DW_OP_minus, DW_OP_dup,
					       DW_OP_bra, 0xf6, 0xff, DW_OP_drop));
	const uint64_t bad[] = {
		ep_rig_add(&rig, CFI(DW_CFA_def_cfa_expression, 3, DW_OP_skip, 0xfd, 0xff)),
		ep_rig_add(&rig,
			   CFI(DW_CFA_def_cfa_expression, 4, DW_OP_lit0, DW_OP_skip, 0xfc, 0xff)),
		ep_rig_add(&rig,
			   CFI(DW_CFA_def_cfa_expression, 3, DW_OP_lit1, DW_OP_lit0, DW_OP_div)),
		ep_rig_add(&rig, CFI(DW_CFA_def_cfa_expression, 1, DW_OP_plus)),
	};
	rig.stack[2] = ep_rig_add(&rig, OUTERMOST) + 1;
	rig.pc = counts;
	ep_assert_unwinds(&rig, EP_STACK_COMPLETE, counts, rig.stack[2]);
	for (size_t i = 0; i < EP_ARRAY_LEN(bad); i++) {
		rig.pc = bad[i];
		ep_assert_unwinds(&rig, EP_STACK_BROKEN, bad[i]);
	}
}

EP_TEST(a_walk_that_goes_round_ends)
{
	struct ep_rig rig = { "x86_64" };
	rig.pc = rig.stack[3] = ep_rig_add(&rig, WITH_RECORD) + 1;
	rig.registers[EP_RBP] = rig.stack[2] = ep_rig_slot(2);
	ep_assert_unwinds(&rig, EP_STACK_BROKEN, rig.pc, rig.pc);

	struct ep_rig_function own_caller = CFI(DW_CFA_val_offset, EP_RSP, 1);
	own_caller.is_signal = true;
	rig.pc = rig.stack[0] = ep_rig_add(&rig, own_caller);
	ck_assert_int_eq(ep_rig_unwind(&rig), EP_STACK_TRUNCATED);
	ck_assert_uint_eq(rig.count, EP_MAX_STACK_DEPTH);
}

EP_TEST(the_kernel_s_chain_is_followed_only_where_it_must_be_right)
{
	struct ep_rig rig = { "x86_64" };
	uint64_t linked = ep_rig_add(&rig, WITH_RECORD) + 1;
	uint64_t unlinked = ep_rig_add(&rig, CFI(DW_CFA_def_cfa_offset, 0x80, 0x40)) + 1;
	uint64_t start = ep_rig_add(&rig, OUTERMOST) + 1;
	rig.pc = linked;
	rig.registers[EP_RBP] = ep_rig_slot(2);
	rig.stack[2] = ep_rig_slot(9000);
	rig.stack[3] = linked + 1;
	memcpy(rig.chain, (uint64_t[]){ linked, linked + 1, linked + 2, start }, 32);
	ep_assert_unwinds(&rig, EP_STACK_COMPLETE, linked, linked + 1, linked + 2, start);

	rig.chain[3] = 0; /* It ends without a sign that the stack does. */
	ep_assert_unwinds(&rig, EP_STACK_TRUNCATED, linked, linked + 1, linked + 2);
	rig.chain[3] = start;
	rig.chain[2] = unlinked; /* Its caller is missing from the chain. */
	ep_assert_unwinds(&rig, EP_STACK_TRUNCATED, linked, linked + 1, unlinked);
	rig.chain[1] = linked + 5; /* The chain is not of this stack. */
	ep_assert_unwinds(&rig, EP_STACK_TRUNCATED, linked, linked + 1);
	rig.chain[1] = rig.stack[3] = unlinked; /* The dump ends in a frame without a record. */
	ep_assert_unwinds(&rig, EP_STACK_TRUNCATED, linked, unlinked);
}

EP_TEST(a_frame_record_that_the_tables_omit_is_found_in_the_prologue)
{
	struct ep_rig rig = { "x86_64" };
	struct ep_rig_function function = CFI(DW_CFA_def_cfa_offset, 16);
	function.code = CODE("\x55\x48\x89\xe5" CALL).code; /* push %rbp; mov %rsp, %rbp */
	rig.pc = ep_rig_add(&rig, WITH_RECORD) + 1;
	uint64_t linked = ep_rig_add(&rig, function) + 4 + CALL_SIZE;
	function.code = CODE("\x55\x48\x89\xfd" CALL).code; /* push %rbp; mov %rdi, %rbp */
	uint64_t unlinked = ep_rig_add(&rig, function) + 4 + CALL_SIZE;
	uint64_t start = ep_rig_add(&rig, OUTERMOST) + 1;
	rig.registers[EP_RBP] = ep_rig_slot(9000);
	memcpy(rig.chain, (uint64_t[]){ rig.pc, linked, start }, 24);
	ep_assert_unwinds(&rig, EP_STACK_COMPLETE, rig.pc, linked, start);
	rig.chain[1] = unlinked;
	ep_assert_unwinds(&rig, EP_STACK_TRUNCATED, rig.pc, unlinked);
}

EP_TEST(jit_code_is_stepped_by_frame_pointer)
{
	struct ep_rig rig = { "x86_64" };
	rig.pc = EP_RIG_JIT + 1;
	rig.registers[EP_RBP] = ep_rig_slot(2);
	rig.stack[2] = ep_rig_slot(6);
	rig.stack[3] = EP_RIG_JIT + 2;
	rig.stack[7] = ep_rig_add(&rig, FRAMELESS) + 1;
	rig.stack[8] = ep_rig_add(&rig, OUTERMOST) + 1;
	ep_assert_unwinds(&rig, EP_STACK_COMPLETE, rig.pc, rig.stack[3], rig.stack[7],
			  rig.stack[8]);

	rig.registers[EP_RBP] = 0; /* It is an ordinary register to some compilers. */
	ep_assert_unwinds(&rig, EP_STACK_BROKEN, rig.pc);
	rig.registers[EP_RBP] = ep_rig_slot(20); /* It points at zeros. */
	ep_assert_unwinds(&rig, EP_STACK_BROKEN, rig.pc);
}

EP_TEST(a_plt_without_tables_is_right_at_each_instruction)
{
	struct ep_rig rig = { "x86_64" };
	uint64_t plt = ep_rig_add(&rig, CODE("\xff\x35\0\0\0\0" /* push x(%rip) */
					     "\xff\x25\0\0\0\0" /* jmp *y(%rip) */
					     "\x0f\x1f\x40\0"	/* nop */
					     "\xff\x25\0\0\0\0" /* jmp *z(%rip) */
					     "\x68\0\0\0\0"	/* push $0 */
					     "\xe9\xe0\xff\xff\xff"));
	uint64_t start = ep_rig_add(&rig, OUTERMOST) + 1;
	for (size_t i = 0; i < 3; i++)
		rig.stack[i] = start + i;
	const size_t pushed_by_offset[][2] = {
		{ 16, 0 }, { 22, 0 }, { 27, 1 }, { 0, 1 }, { 6, 2 }
	};
	for (size_t i = 0; i < EP_ARRAY_LEN(pushed_by_offset); i++) {
		rig.pc = plt + pushed_by_offset[i][0];
		ep_assert_unwinds(&rig, EP_STACK_COMPLETE, rig.pc, start + pushed_by_offset[i][1]);
	}
}

EP_TEST(the_function_after_a_call_that_never_returns_is_not_taken_for_the_caller)
{
	struct ep_rig rig = { "x86_64" };
	rig.pc = ep_rig_add(&rig, FRAMELESS);
	rig.stack[0] = ep_rig_add(&rig, CODE(CALL "\xc3")) + CALL_SIZE;
	rig.stack[1] = rig.stack[2] = ep_rig_add(&rig, OUTERMOST) + 1;
	ep_assert_unwinds(&rig, EP_STACK_BROKEN, rig.pc, rig.stack[0]);
	rig.stack[0] = ep_rig_add(&rig, CODE(CALL "\x5b\xc3")) + CALL_SIZE; /* pop %rbx; ret */
	ep_assert_unwinds(&rig, EP_STACK_COMPLETE, rig.pc, rig.stack[0], rig.stack[2]);
}

EP_TEST(a_stack_without_tables_ends_only_on_evidence)
{
	struct ep_rig rig = { "x86_64" };
	rig.pc = ep_rig_add(&rig, FRAMELESS);
	uint64_t start = ep_rig_add(&rig, CODE(CALL "\xf4"));
	rig.stack[0] = start + CALL_SIZE;
	ep_assert_unwinds(&rig, EP_STACK_BROKEN, rig.pc, rig.stack[0]);
	rig.entry = start;
	ep_assert_unwinds(&rig, EP_STACK_COMPLETE, rig.pc, rig.stack[0]);

	rig.stack[0] = ep_rig_add(&rig, CODE("\x31\xed" CALL "\xf4")) + 2 + CALL_SIZE;
	ep_assert_unwinds(&rig, EP_STACK_COMPLETE, rig.pc, rig.stack[0]);
	rig.registers[EP_RBP] = 1;
	ep_assert_unwinds(&rig, EP_STACK_BROKEN, rig.pc, rig.stack[0]);
}

EP_TEST(a_function_that_never_returns_is_read_from_its_start)
{
	struct ep_rig rig = { "x86_64" };
	rig.pc = ep_rig_add(&rig, FRAMELESS);
	/* push %rbp; push %rbx; sub $8, %rsp */
	rig.stack[0] = ep_rig_add(&rig, CODE("\x55\x53\x48\x83\xec\x08" CALL)) + 6 + CALL_SIZE;
	rig.stack[3] = ep_rig_slot(8);
	rig.stack[4] = ep_rig_add(&rig, WITH_RECORD) + 1;
	rig.stack[9] = ep_rig_add(&rig, OUTERMOST) + 1;
	ep_assert_unwinds(&rig, EP_STACK_COMPLETE, rig.pc, rig.stack[0], rig.stack[4],
			  rig.stack[9]);
}

EP_TEST(a_coroutine_starts_at_a_return_address_that_follows_no_call)
{
	struct ep_rig rig = { "x86_64" };
	rig.pc = ep_rig_add(&rig, FRAMELESS);
	uint64_t function = ep_rig_add(&rig, FRAMELESS); /* With no padding before it. */
	uint64_t exits = ep_rig_add(&rig, CODE("\xff\xe3\x31\xff" CALL "\xf4")) + 2;
	rig.stack[0] = function;
	ep_assert_unwinds(&rig, EP_STACK_COMPLETE, rig.pc, function);
	rig.stack[0] = exits;
	ep_assert_unwinds(&rig, EP_STACK_COMPLETE, rig.pc, exits);

	/* A register that is only assumed to be a frame pointer leads to a function pointer. */
	rig.pc = EP_RIG_JIT;
	rig.registers[EP_RBP] = ep_rig_slot(2);
	rig.stack[3] = function;
	ep_assert_unwinds(&rig, EP_STACK_BROKEN, rig.pc);
}

EP_TEST(a_loop_is_left_from_any_of_its_instructions)
{
	struct ep_rig rig = { "x86_64" };
	/* call; 1: jz 2f; call; jmp 1b; 2: pop %rbx; ret. The search from the first call passes the
	 * second.
	 */
	uint64_t loop = ep_rig_add(&rig, CODE(CALL "\x74\x07" CALL "\xeb\xf7\x5b\xc3"));
	rig.pc = ep_rig_add(&rig, FRAMELESS);
	rig.stack[0] = loop + CALL_SIZE;
	rig.stack[2] = loop + 2 * CALL_SIZE + 2;
	rig.stack[4] = ep_rig_add(&rig, OUTERMOST) + 1;
	ep_assert_unwinds(&rig, EP_STACK_COMPLETE, rig.pc, rig.stack[0], rig.stack[2],
			  rig.stack[4]);
}

EP_TEST(clone_has_a_caller_in_the_parent_and_none_in_the_child)
{
	struct ep_rig rig = { "x86_64" };
	rig.pc = ep_rig_add(&rig, CODE("\xb8\xb3\x01\0\0\x0f\x05\xc3")) + 7;
	rig.stack[0] = ep_rig_add(&rig, OUTERMOST) + 1;
	ep_assert_unwinds(&rig, EP_STACK_COMPLETE, rig.pc);
	rig.registers[EP_RAX] = 1234;
	ep_assert_unwinds(&rig, EP_STACK_COMPLETE, rig.pc, rig.stack[0]);

	rig.is_from_proc = true; /* Only the parent blocks there, in a vfork. */
	ck_assert_int_eq(ep_rig_unwind(&rig), EP_STACK_COMPLETE);
	ck_assert_uint_eq(rig.count, 2);
}

EP_TEST(a_signal_trampoline_without_tables_is_known_by_its_code)
{
	struct ep_rig rig = { "x86_64" };
	rig.pc = ep_rig_add(&rig, FRAMELESS);
	ep_rig_add(&rig, CODE(""));
	rig.stack[0] = ep_rig_add(&rig, CODE("\x48\xc7\xc0\x0f\0\0\0\x0f\x05"));
	uint64_t *gregs = &rig.stack[1 + 5], *rsp = &gregs[15], *rip = &gregs[16];
	*rip = ep_rig_add(&rig, FRAMELESS);
	*rsp = ep_rig_slot(60);
	rig.stack[60] = ep_rig_add(&rig, OUTERMOST) + 1;
	ep_assert_unwinds(&rig, EP_STACK_COMPLETE, rig.pc, rig.stack[0], *rip, rig.stack[60]);
	ck_assert(!rig.frames[1].is_return && !rig.frames[2].is_return);
}

/* For the sanitizers: whatever the tables, the code and the stack hold, the walk ends. */
EP_TEST(random_input_is_survived)
{
	uint64_t seed = 1;
	for (int round = 0; round < 150; round++) {
		struct ep_rig rig = { round % 2 ? "x86_64" : "aarch64" };
		uint8_t bytes[EP_RIG_MAX_FUNCTIONS][EP_RIG_FUNCTION_SIZE];
		uint64_t end = 0;
		for (size_t f = 0; f < EP_RIG_MAX_FUNCTIONS; f++) {
			for (size_t i = 0; i < EP_RIG_FUNCTION_SIZE; i++)
				bytes[f][i] = (uint8_t)ep_test_random(&seed);
			struct ep_bytes code = { bytes[f], EP_RIG_FUNCTION_SIZE };
			end = ep_rig_add(&rig,
					 (struct ep_rig_function){ { bytes[f], f % 4 }, code });
		}
		for (size_t i = 0; i < EP_RIG_STACK_WORDS; i++) {
			uint64_t random = ep_test_random(&seed);
			rig.stack[i] =
				random >> 62 ? end - random % 900 : ep_rig_slot(random % 140);
			rig.registers[i % EP_MAX_REGISTERS] = rig.stack[i];
		}
		rig.pc = end - ep_test_random(&seed) % 900;
		ck_assert_int_le(ep_rig_unwind(&rig), EP_STACK_BROKEN);
		ck_assert_uint_eq(rig.frames[0].address, rig.pc);
	}
}
