#include "report/annotate/disassembler.h"

#if EP_HAVE_CAPSTONE
#include <capstone.h>
#include <dlfcn.h>
#include <stdio.h>

#include "lib/base/cursor.h"
#include "lib/unwind/arch.h"

#define AARCH64_INSTRUCTION_SIZE 4

struct ep_disassembler {
	const struct architecture *architecture;
	struct capstone {
		typeof(cs_open) *open;
		typeof(cs_close) *close;
		typeof(cs_option) *option;
		typeof(cs_malloc) *malloc;
		typeof(cs_free) *free;
		typeof(cs_disasm_iter) *disasm_iter;
		typeof(cs_insn_group) *insn_group;
	} cs;
	csh handle;
	cs_insn *instruction;
};

static const struct architecture {
	const char *machine;
	cs_arch arch;
	cs_mode mode;
} architectures[] = {
	{ "x86_64", CS_ARCH_X86, CS_MODE_64 },
	{ "i686", CS_ARCH_X86, CS_MODE_32 },
	{ "aarch64", CS_ARCH_ARM64, CS_MODE_ARM },
};

/* It is loaded only when needed, as its 80,000 relocations would slow the start of every report. */
static int load_capstone(struct capstone *cs, struct ep_error *err)
{
	EP_AUTO_FREE char *name = ep_format("libcapstone.so.%d", CS_API_MAJOR);
	void *library = dlopen(name, RTLD_LAZY);
	if (!library)
		return ep_fail(err, EP_ERR_UNSUPPORTED, 0, "install Capstone", "cannot load %s",
			       name);
	*cs = (struct capstone){ dlsym(library, "cs_open"),	 dlsym(library, "cs_close"),
				 dlsym(library, "cs_option"),	 dlsym(library, "cs_malloc"),
				 dlsym(library, "cs_free"),	 dlsym(library, "cs_disasm_iter"),
				 dlsym(library, "cs_insn_group") };
	return 0;
}

struct ep_disassembler *ep_disassembler_new(const char *machine, bool intel_syntax,
					    struct ep_error *err)
{
	struct ep_disassembler opened = { 0 };
	if (load_capstone(&opened.cs, err) < 0)
		return NULL;
	for (size_t i = 0; i < EP_ARRAY_LEN(architectures); i++)
		if (strcmp(architectures[i].machine, machine) == 0)
			opened.architecture = &architectures[i];
	if (!opened.architecture ||
	    opened.cs.open(opened.architecture->arch, opened.architecture->mode, &opened.handle) !=
		    CS_ERR_OK) {
		ep_error_set(err, EP_ERR_UNSUPPORTED, 0, "evprof decodes x86 and aarch64",
			     "the code is for %s", machine);
		return NULL;
	}
	opened.cs.option(opened.handle, CS_OPT_DETAIL, CS_OPT_ON);
	if (opened.architecture->arch == CS_ARCH_X86 && !intel_syntax)
		opened.cs.option(opened.handle, CS_OPT_SYNTAX, CS_OPT_SYNTAX_ATT);
	opened.instruction = opened.cs.malloc(opened.handle);
	if (!opened.instruction)
		ep_out_of_memory();
	return ep_memdup(&opened, sizeof(opened));
}

void ep_disassembler_free(struct ep_disassembler *disassembler)
{
	if (!disassembler)
		return;
	disassembler->cs.free(disassembler->instruction, 1);
	disassembler->cs.close(&disassembler->handle);
	free(disassembler);
}

static void refer(struct ep_decoded *decoded, enum ep_reference refers, uint64_t target)
{
	decoded->refers = refers;
	decoded->target = target;
}

static void find_reference(const struct ep_disassembler *disassembler, struct ep_decoded *decoded)
{
	const cs_insn *instruction = disassembler->instruction;
	bool branches =
		disassembler->cs.insn_group(disassembler->handle, instruction, CS_GRP_JUMP) ||
		disassembler->cs.insn_group(disassembler->handle, instruction, CS_GRP_CALL) ||
		disassembler->cs.insn_group(disassembler->handle, instruction,
					    CS_GRP_BRANCH_RELATIVE);
	if (disassembler->architecture->arch == CS_ARCH_ARM64) {
		const cs_arm64 *detail = &instruction->detail->arm64;
		const cs_arm64_op *last = &detail->operands[EP_MAX(detail->op_count, 1) - 1];
		if (branches && detail->op_count && last->type == ARM64_OP_IMM)
			refer(decoded, EP_REFERS_TO_CODE, (uint64_t)last->imm);
		return;
	}
	const cs_x86 *detail = &instruction->detail->x86;
	for (const cs_x86_op *op = detail->operands; op < detail->operands + detail->op_count;
	     op++) {
		if (branches && op->type == X86_OP_IMM)
			refer(decoded, EP_REFERS_TO_CODE, (uint64_t)op->imm);
		else if (op->type == X86_OP_MEM && op->mem.base == X86_REG_RIP)
			refer(decoded, EP_REFERS_TO_DATA,
			      instruction->address + instruction->size + (uint64_t)op->mem.disp);
	}
}

/* The unwinder knows the length of newer instructions, so the listing stays in step. */
static void show_bytes(const struct architecture *architecture, struct ep_bytes code,
		       struct ep_decoded *decoded)
{
	if (architecture->arch == CS_ARCH_ARM64 && code.size >= AARCH64_INSTRUCTION_SIZE) {
		decoded->size = AARCH64_INSTRUCTION_SIZE;
		snprintf(decoded->text, sizeof(decoded->text), ".inst   0x%08x",
			 (uint32_t)ep_load(code.data, decoded->size));
		return;
	}
	struct ep_instruction known = { 0 };
	bool sized = architecture->mode == CS_MODE_64 && ep_arch_x86_64.decode(code, 0, &known);
	decoded->size = sized ? EP_MIN(known.size, EP_MAX_INSTRUCTION_SIZE) : 1;
	size_t length = 0;
	for (size_t i = 0; i < decoded->size; i++)
		length += (size_t)snprintf(decoded->text + length, sizeof(decoded->text) - length,
					   "%s0x%02x", i ? ", " : ".byte   ", code.data[i]);
}

void ep_disassemble(struct ep_disassembler *disassembler, struct ep_bytes code, uint64_t address,
		    struct ep_decoded *decoded)
{
	cs_insn *instruction = disassembler->instruction;
	struct ep_bytes rest = code;
	refer(decoded, EP_REFERS_NOWHERE, 0);
	if (!disassembler->cs.disasm_iter(disassembler->handle, &rest.data, &rest.size, &address,
					  instruction)) {
		show_bytes(disassembler->architecture, code, decoded);
		return;
	}
	decoded->size = instruction->size;
	snprintf(decoded->text, sizeof(decoded->text), *instruction->op_str ? "%-7s %s" : "%s%s",
		 instruction->mnemonic, instruction->op_str);
	find_reference(disassembler, decoded);
}
#else
struct ep_disassembler *ep_disassembler_new(const char *machine, bool intel_syntax,
					    struct ep_error *err)
{
	ep_error_set(err, EP_ERR_UNSUPPORTED, 0, "install libcapstone-dev and build it again",
		     "evprof was built without Capstone");
	return NULL;
}

void ep_disassembler_free(struct ep_disassembler *disassembler)
{
}

void ep_disassemble(struct ep_disassembler *disassembler, struct ep_bytes code, uint64_t address,
		    struct ep_decoded *decoded)
{
	abort(); /* There is no disassembler to call it with. */
}
#endif
