/* There are two trampolines, and each may start with endbr64:
 *
 *   sub $8, %rsp; call *%rcx; add $8, %rsp; ret
 *   push %rbp; mov %rsp, %rbp; call *%rcx; pop %rbp; ret */
#include "lib/unwind/cpython.h"

#include "lib/base/text.h"

#define ENDBR_SIZE 4
#define RETURN_OFFSET 6
#define SIZE_WITHOUT_RECORD 11
#define SIZE_WITH_RECORD 8
#define JITDUMP_ALIGNMENT 16
#define PAGE_BITS 12

static struct ep_rule rule_at(const struct ep_arch *arch, uint64_t offset, uint64_t return_offset,
			      bool is_return)
{
	uint64_t start = return_offset - RETURN_OFFSET;
	bool is_empty = !is_return && (offset <= start || offset > return_offset);
	struct ep_rule rule = {
		.cfa = ep_location(EP_IS_REGISTER, arch->sp,
				   is_empty ? EP_WORD_SIZE : 2 * EP_WORD_SIZE),
		.return_address = ep_at_cfa(-EP_WORD_SIZE),
	};
	if (!is_empty)
		ep_rule_save(&rule, arch->fp,
			     ep_location(EP_AT_CFA_IF_LINKED, 0, -2 * EP_WORD_SIZE));
	return rule;
}

static bool named_rule(const struct ep_arch *arch, const struct ep_symbol *symbol, uint64_t address,
		       bool is_return, struct ep_rule *rule)
{
	bool has_endbr = symbol->size > SIZE_WITHOUT_RECORD;
	uint64_t size = symbol->size - (has_endbr ? ENDBR_SIZE : 0);
	if (!ep_starts_with(symbol->name, "py::") ||
	    (size != SIZE_WITHOUT_RECORD && size != SIZE_WITH_RECORD))
		return false;
	*rule = rule_at(arch, address - symbol->start, RETURN_OFFSET + symbol->size - size,
			is_return);
	if (size == SIZE_WITH_RECORD && is_return)
		rule->flags |= EP_RULE_HAS_RECORD;
	return true;
}

static bool is_interpreter(const struct ep_code_place *place)
{
	struct ep_symbol symbol;
	return place->dso && ep_dso_function(place->dso, place->address, &symbol) && symbol.name &&
	       ep_starts_with(symbol.name, "_PyEval_EvalFrameDefault");
}

bool ep_cpython_rule(const struct ep_arch *arch, struct ep_trampolines *trampolines,
		     const struct ep_code_place *place, bool is_return,
		     const struct ep_code_place *callee, struct ep_rule *rule)
{
	struct ep_symbol symbol;
	if (arch != &ep_arch_x86_64)
		return false;
	if (ep_dso_function(place->dso, place->address, &symbol) && symbol.name)
		return named_rule(arch, &symbol, place->address, is_return, rule);

	/* Its name has not been written yet, but no other JIT code calls the interpreter. */
	uint64_t pc = ep_jit_sampled_address(place->address) + is_return;
	uint8_t offset = pc % JITDUMP_ALIGNMENT;
	if (is_return && (offset == RETURN_OFFSET || offset == RETURN_OFFSET + ENDBR_SIZE) &&
	    is_interpreter(callee)) {
		trampolines->return_offset = offset;
		*ep_map_at(&trampolines->pages, pc >> PAGE_BITS) = true;
	}
	if (!ep_map_get(&trampolines->pages, pc >> PAGE_BITS))
		return false;
	*rule = rule_at(arch, offset, trampolines->return_offset, is_return);
	return true;
}
