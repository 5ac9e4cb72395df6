#include "lib/unwind/rules.h"

#include <gelf.h>

#include "lib/unwind/cfi.h"
#include "lib/unwind/golang.h"
#include "lib/unwind/scan.h"

/* In instructions. */
#define STUB_BUDGET 8
#define FUNCTION_BUDGET 2000

struct ep_object_rules {
	struct ep_dso *dso;
	Elf *elf; /* NULL if there is none for this architecture. */
	uint64_t entry;
	Dwarf_CFI *eh_frame;
	struct ep_go_table go;
	const struct ep_rule *by_frame_pointer;
	struct ep_map found[2]; /* By is_return, then by address. */
};

/* On aarch64 gcc counts the CFA from the stack pointer even in a frame that has a record, so there
 * the saved pair is all that shows one. */
static bool shows_record(const struct ep_arch *arch, const struct ep_rule *rule)
{
	const struct ep_whereabouts *fp = ep_rule_find(rule, arch->fp);
	if (!fp || fp->kind != EP_AT_CFA || rule->return_address.kind != EP_AT_CFA ||
	    (int64_t)fp->operand + EP_WORD_SIZE != rule->return_address.operand ||
	    rule->cfa.kind != EP_IS_REGISTER || rule->flags & EP_RULE_SIGNAL)
		return false;
	if (rule->cfa.base == arch->fp)
		return (int64_t)rule->cfa.operand + fp->operand == 0;
	return !arch->record_is_at_top;
}

static const struct ep_rule *keep(struct ep_rules *rules, struct ep_rule rule)
{
	if (shows_record(rules->arch, &rule))
		rule.flags |= EP_RULE_HAS_RECORD;
	uint32_t number = ep_pool_add(&rules->distinct, &rule, ep_rule_size(&rule));
	return (const void *)ep_pool_get(&rules->distinct, number).data;
}

static struct ep_object_rules *open_object(struct ep_rules *rules, struct ep_dso *dso)
{
	struct ep_object_rules *object = ep_new(struct ep_object_rules);
	object->dso = dso;
	object->by_frame_pointer = keep(rules, ep_frame_pointer_rule(rules->arch));
	Elf *elf = ep_dso_elf(dso);
	GElf_Ehdr header;
	if (!elf || !gelf_getehdr(elf, &header) || header.e_machine != rules->arch->elf_machine)
		return object;
	object->elf = elf;
	object->entry = header.e_entry;
	object->eh_frame = dwarf_getcfi_elf(elf);
	object->go = ep_go_table_open(elf);
	return object;
}

static Dwarf_CFI *debug_frame(const struct ep_object_rules *object)
{
	Dwarf *dwarf = ep_dso_dwarf(object->dso);
	return dwarf ? dwarf_getcfi(dwarf) : NULL;
}

/* makecontext() makes the first function "return" to the start of another. */
static bool is_planted(struct ep_rules *rules, const struct ep_object_rules *object, uint64_t pc)
{
	struct ep_rule rule;
	return ep_cfi_rule(rules->arch, object->eh_frame, pc, &rules->expressions, &rule) &&
	       !ep_code_follows_call((struct ep_code){ rules->arch, object->dso }, pc);
}

static struct ep_rule without_tables(struct ep_rules *rules, const struct ep_object_rules *object,
				     uint64_t pc, bool is_return)
{
	struct ep_code code = { rules->arch, object->dso };
	struct ep_rule rule;
	if (is_return && is_planted(rules, object, pc))
		return (struct ep_rule){ .flags = EP_RULE_OUTERMOST | EP_RULE_NOT_CALLED };
	if (ep_scan_rule(code, pc, is_return, FUNCTION_BUDGET, &rule))
		return rule;
	if (object->entry && ep_code_runs_into(code, object->entry, pc))
		return (struct ep_rule){ .flags = EP_RULE_OUTERMOST };
	rule = ep_frame_pointer_rule(rules->arch);
	if (ep_code_follows_cleared_fp(code, pc))
		rule.flags |= EP_RULE_AFTER_CLEARED_FP;
	return rule;
}

static struct ep_rule derive(struct ep_rules *rules, const struct ep_object_rules *object,
			     uint64_t address, bool is_return)
{
	const struct ep_arch *arch = rules->arch;
	struct ep_code code = { arch, object->dso };
	uint64_t pc = address + is_return;
	struct ep_rule rule;
	if (ep_cfi_rule(arch, object->eh_frame, address, &rules->expressions, &rule) ||
	    ep_go_rule(arch, &object->go, address, is_return, &rule))
		return rule;
	if (ep_code_is_sigreturn(code, pc))
		return ep_signal_rule(arch);
	/* A sample in a PLT is no reason to find and unpack a debug file. */
	bool is_stub = !is_return && ep_scan_rule(code, pc, false, STUB_BUDGET, &rule);
	if (!is_stub &&
	    !ep_cfi_rule(arch, debug_frame(object), address, &rules->expressions, &rule))
		rule = without_tables(rules, object, pc, is_return);
	if (!is_return && ep_code_follows_clone(code, pc))
		rule.flags |= EP_RULE_AFTER_CLONE;
	return rule;
}

const struct ep_rule *ep_rules_find(struct ep_rules *rules, struct ep_dso *dso, uint64_t address,
				    bool is_return)
{
	struct ep_object_rules **slot = ep_vec_at(&rules->objects, ep_dso_info(dso)->serial);
	if (!*slot)
		*slot = open_object(rules, dso);
	struct ep_object_rules *object = *slot;
	if (!object->elf)
		return object->by_frame_pointer;

	const struct ep_rule *rule = ep_map_get_pointer(&object->found[is_return], address);
	if (!rule) {
		rule = keep(rules, derive(rules, object, address, is_return));
		ep_map_set_pointer(&object->found[is_return], address, rule);
	}
	return rule;
}

static void close_object(struct ep_object_rules *object)
{
	if (!object)
		return;
	dwarf_cfi_end(object->eh_frame);
	ep_map_free(&object->found[false]);
	ep_map_free(&object->found[true]);
	free(object);
}

void ep_rules_free(struct ep_rules *rules)
{
	ep_vec_for(object, &rules->objects)
		close_object(*object);
	ep_vec_free(&rules->objects);
	ep_pool_free(&rules->distinct);
	ep_pool_free(&rules->expressions);
}
