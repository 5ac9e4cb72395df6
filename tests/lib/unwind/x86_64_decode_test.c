/* The decoder against Capstone, over all the code of the C library. */
#include "lib/unwind/arch.h"
#include "tests/support/unit.h"

#if EP_HAVE_CAPSTONE && defined(__x86_64__) && defined(__GLIBC__)
#include <capstone.h>
#include <dlfcn.h>
#include <gnu/libc-version.h>

#include "lib/symbol/elf/elf_file.h"

static bool writes_sp(csh handle, const cs_insn *theirs)
{
	cs_regs read, written;
	uint8_t reads, writes;
	cs_regs_access(handle, theirs, read, &reads, written, &writes);
	for (size_t i = 0; i < writes; i++)
		if (written[i] == X86_REG_RSP)
			return true;
	return false;
}

static bool changes_sp(const struct ep_instruction *ours)
{
	for (size_t i = 0; i < ours->effect_count; i++)
		if (ours->effects[i].reg == ep_arch_x86_64.sp &&
		    ours->effects[i].kind != EP_EFFECT_STORE)
			return true;
	return false;
}

static bool agree(csh handle, const cs_insn *theirs, const struct ep_instruction *ours)
{
	const cs_x86_op *operand = theirs->detail->x86.operands;
	bool jumps = cs_insn_group(handle, theirs, CS_GRP_JUMP) && theirs->id != X86_INS_XBEGIN;
	if (ours->size != theirs->size ||
	    (ours->flow == EP_FLOW_CALL) != (theirs->id == X86_INS_CALL))
		return false;
	if (jumps && operand->type == X86_OP_IMM)
		return ours->flow == (theirs->id == X86_INS_JMP ? EP_FLOW_JUMP : EP_FLOW_BRANCH) &&
		       theirs->address + (uint64_t)ours->target == (uint64_t)operand->imm;
	if (jumps || theirs->id == X86_INS_RET)
		return !ep_falls_through(ours->flow);
	return ours->flow != EP_FLOW_NEXT || changes_sp(ours) == writes_sp(handle, theirs);
}

EP_TEST(sizes_flow_and_the_stack_pointer_agree_with_capstone)
{
	Dl_info library;
	ck_assert(dladdr(gnu_get_libc_version(), &library));
	EP_AUTO_ELF struct ep_elf *file = ep_elf_open(library.dli_fname);
	struct ep_bytes code = ep_elf_section_bytes(file, ".text", NULL);
	csh handle;
	ck_assert_int_eq(cs_open(CS_ARCH_X86, CS_MODE_64, &handle), CS_ERR_OK);
	cs_option(handle, CS_OPT_DETAIL, CS_OPT_ON);
	cs_insn *theirs = cs_malloc(handle);
	size_t compared = 0, undecoded = 0;
	for (uint64_t at = 0; at < code.size;) {
		const uint8_t *bytes = code.data + at;
		struct ep_instruction ours;
		bool we_know = ep_arch_x86_64.decode(code, at, &ours);
		uint64_t next = at;
		bool they_know =
			cs_disasm_iter(handle, &bytes, &(size_t){ code.size - at }, &next, theirs);
		if (we_know && they_know && !agree(handle, theirs, &ours))
			ck_abort_msg("at .text+%#jx: %s %s", (uintmax_t)at, theirs->mnemonic,
				     theirs->op_str);
		compared += we_know && they_know;
		undecoded += they_know && !we_know;
		at = we_know ? at + ours.size : they_know ? next : at + 1;
	}
	ck_assert_uint_gt(compared, 100000);
	ck_assert_uint_lt(undecoded, compared / 1000);
	cs_free(theirs, 1);
	cs_close(&handle);
}
#endif
