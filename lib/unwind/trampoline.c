#include "lib/unwind/trampoline.h"

#define ENDBR_SIZE 4
#define JITDUMP_ALIGNMENT 16
#define PAGE_BITS 12

static struct ep_rule rule_at(const struct ep_arch *arch, const struct ep_trampoline *shape,
			      uint64_t start, uint64_t offset, bool is_return)
{
	bool is_empty = !is_return && (offset <= start || offset > start + shape->return_offset);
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
	const struct ep_trampoline *shape = ep_trampoline_named(symbol->name);
	if (!shape || shape->elf_machine != arch->elf_machine)
		return false;
	uint64_t start = symbol->size > shape->size_without_record ? ENDBR_SIZE : 0;
	uint64_t size = symbol->size - start;
	if (size != shape->size_without_record && size != shape->size_with_record)
		return false;
	*rule = rule_at(arch, shape, start, address - symbol->start, is_return);
	if (size == shape->size_with_record && is_return)
		rule->flags |= EP_RULE_HAS_RECORD;
	return true;
}

static const struct ep_trampoline *trampoline_calling(const struct ep_arch *arch,
						      const struct ep_code_place *place)
{
	struct ep_symbol symbol;
	if (!place->dso || !ep_dso_function(place->dso, place->address, &symbol) || !symbol.name)
		return NULL;
	const struct ep_trampoline *shape = ep_trampoline_calling(symbol.name);
	return shape && shape->elf_machine == arch->elf_machine ? shape : NULL;
}

bool ep_trampoline_rule(const struct ep_arch *arch, struct ep_trampolines *trampolines,
			const struct ep_code_place *place, bool is_return,
			const struct ep_code_place *callee, struct ep_rule *rule)
{
	struct ep_symbol symbol;
	if (ep_dso_function(place->dso, place->address, &symbol) && symbol.name)
		return named_rule(arch, &symbol, place->address, is_return, rule);

	/* Its name has not been written yet, but no other JIT code calls the interpreter. */
	uint64_t pc = ep_jit_sampled_address(place->address) + is_return;
	uint8_t offset = pc % JITDUMP_ALIGNMENT;
	const struct ep_trampoline *shape = is_return ? trampoline_calling(arch, callee) : NULL;
	if (shape &&
	    (offset == shape->return_offset || offset == shape->return_offset + ENDBR_SIZE)) {
		trampolines->shape = shape;
		trampolines->start = offset - shape->return_offset;
		*ep_map_at(&trampolines->pages, pc >> PAGE_BITS) = true;
	}
	if (!ep_map_get(&trampolines->pages, pc >> PAGE_BITS))
		return false;
	*rule = rule_at(arch, trampolines->shape, trampolines->start, offset, is_return);
	return true;
}
