#include "lib/unwind/call_site.h"

#include <gelf.h>

#define MAX_FOLLOWED_FUNCTIONS 16 /* By tail calls, from one call. */
#define MAX_FUNCTION_SIZE (256 * EP_KIB)

/* The address of the function that the object exports under a stub's name, or 0. */
static uint64_t exported_address(struct ep_dso *dso, const char *stub_name)
{
	Elf *elf = ep_dso_elf(dso);
	size_t length = strcspn(stub_name, "@");
	GElf_Shdr header;
	for (Elf_Scn *section = NULL; elf && (section = elf_nextscn(elf, section));) {
		if (!gelf_getshdr(section, &header) || header.sh_type != SHT_DYNSYM)
			continue;
		Elf_Data *data = elf_getdata(section, NULL);
		GElf_Sym symbol;
		for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
			if (symbol.st_shndx == SHN_UNDEF ||
			    GELF_ST_TYPE(symbol.st_info) != STT_FUNC)
				continue;
			const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);
			if (name && strncmp(name, stub_name, length) == 0 && !name[length])
				return symbol.st_value;
		}
	}
	return 0;
}

/* False for a stub whose function the library does not have. */
static bool pass_stub(struct ep_code_place *place, struct ep_dso *library)
{
	struct ep_symbol symbol;
	if (!ep_dso_function(place->dso, place->address, &symbol) || !symbol.is_stub)
		return true;
	*place = (struct ep_code_place){ library,
					 symbol.name ? exported_address(library, symbol.name) : 0 };
	return place->address;
}

/* The starts of the functions that one search has been through. */
struct followed {
	size_t count;
	struct ep_code_place starts[MAX_FOLLOWED_FUNCTIONS];
};

/* Whether control that enters there reaches the callee's function with no further call. */
static enum ep_call_match leads_to(const struct ep_arch *arch, struct ep_code_place entry,
				   const struct ep_code_place *callee, struct followed *followed)
{
	struct ep_symbol function;
	if (!pass_stub(&entry, callee->dso) ||
	    !ep_dso_function(entry.dso, entry.address, &function))
		return EP_MAY_CALL;
	if (entry.dso == callee->dso && callee->address - function.start < function.size)
		return EP_CALLS_IT;
	for (size_t i = 0; i < followed->count; i++)
		if (followed->starts[i].dso == entry.dso &&
		    followed->starts[i].address == function.start)
			return EP_CALLS_OTHER;
	if (function.size > MAX_FUNCTION_SIZE || followed->count == MAX_FOLLOWED_FUNCTIONS)
		return EP_MAY_CALL;
	followed->starts[followed->count++] = (struct ep_code_place){ entry.dso, function.start };

	enum ep_call_match best = EP_CALLS_OTHER;
	struct ep_code code = { arch, entry.dso };
	struct ep_instruction instruction;
	for (uint64_t pc = function.start;
	     pc - function.start < function.size && best != EP_CALLS_IT; pc += instruction.size) {
		if (!ep_code_decode(&code, pc, &instruction))
			return EP_MAY_CALL;
		struct ep_code_place target = { entry.dso, pc + (uint64_t)instruction.target };
		enum ep_call_match match = EP_CALLS_OTHER;
		if (instruction.is_indirect && instruction.flow != EP_FLOW_CALL)
			match = EP_MAY_CALL;
		else if ((instruction.flow == EP_FLOW_JUMP || instruction.flow == EP_FLOW_BRANCH) &&
			 target.address - function.start >= function.size)
			match = leads_to(arch, target, callee, followed);
		best = EP_MAX(best, match);
	}
	return best;
}

static enum ep_call_match enters(const struct ep_arch *arch, struct ep_code_place entry,
				 const struct ep_code_place *callee)
{
	return leads_to(arch, entry, callee, &(struct followed){ 0 });
}

/* Bytes can be read backwards in several ways. A call to where a function starts is the true one.
 */
static bool find_direct_call(struct ep_code *code, uint64_t pc, struct ep_code_place *target)
{
	struct ep_instruction call;
	struct ep_symbol function;
	for (size_t size = 1; size <= EP_MAX_CALL_SIZE; size++) {
		if (!ep_code_decode(code, pc - size, &call) || call.size != size ||
		    call.flow != EP_FLOW_CALL || call.is_indirect)
			continue;
		*target = (struct ep_code_place){ code->dso, pc - size + (uint64_t)call.target };
		if (ep_dso_function(code->dso, target->address, &function) &&
		    function.start == target->address)
			return true;
	}
	return false;
}

enum ep_call_match ep_call_match(const struct ep_arch *arch, const struct ep_code_place *call,
				 const struct ep_code_place *callee)
{
	struct ep_code code = { arch, call->dso };
	struct ep_code_place target;
	uint64_t pc = call->address + 1;
	/* Its calls are patched, and an interpreter may push a return address and jump. */
	if (ep_dso_info(call->dso)->kind == EP_OBJECT_JIT)
		return EP_MAY_CALL;
	if (find_direct_call(&code, pc, &target))
		return enters(arch, target, callee);
	return ep_code_follows_call(&code, pc) || ep_code_is_sigreturn(&code, pc) ||
			       !ep_dso_code(call->dso, call->address, 1).size
		       ? EP_MAY_CALL
		       : EP_CALLS_OTHER;
}

bool ep_call_target(const struct ep_arch *arch, const struct ep_code_place *call,
		    struct ep_dso *library, struct ep_code_place *target)
{
	struct ep_code code = { arch, call->dso };
	return find_direct_call(&code, call->address + 1, target) && pass_stub(target, library);
}

void ep_calls_to(const struct ep_arch *arch, const struct ep_code_place *function,
		 const struct ep_code_place *callee, ep_u64_vec *calls)
{
	struct ep_symbol range;
	if (!ep_dso_function(function->dso, function->address, &range) ||
	    range.size > MAX_FUNCTION_SIZE)
		return;
	struct ep_code code = { arch, function->dso };
	struct ep_instruction call;
	for (uint64_t pc = range.start;
	     pc - range.start < range.size && ep_code_decode(&code, pc, &call); pc += call.size) {
		struct ep_code_place target = { function->dso, pc + (uint64_t)call.target };
		if (call.flow == EP_FLOW_CALL && !call.is_indirect &&
		    enters(arch, target, callee) == EP_CALLS_IT)
			ep_vec_push(calls, pc + call.size - 1);
	}
}
