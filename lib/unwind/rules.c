#include "lib/unwind/rules.h"

#include <gelf.h>

#include "lib/unwind/cfi.h"
#include "lib/unwind/golang.h"
#include "lib/unwind/prologue.h"
#include "lib/unwind/scan.h"
#include "lib/unwind/trampoline.h"

#define MAX_GENERATED_REMEMBERED (1 << 16) /* Instructions. */

struct ep_object_rules {
	struct ep_dso *dso;
	Elf *elf; /* NULL if there is none for this architecture. */
	uint64_t entry;
	struct ep_go_table go;
	struct ep_scanner scanner;
	struct ep_prologues prologues;
	struct ep_trampolines trampolines;
	struct ep_map has_record; /* By address. */
};

/* On aarch64 gcc counts the CFA from the stack pointer even in a frame that has a record, so there
 * the saved pair is all that shows one. */
static bool shows_record(const struct ep_arch *arch, const struct ep_rule *rule)
{
	const struct ep_value_rule *fp = ep_rule_find(rule, arch->fp);
	if (!fp || fp->kind != EP_AT_CFA || rule->return_address.kind != EP_AT_CFA ||
	    (int64_t)fp->operand + EP_WORD_SIZE != rule->return_address.operand ||
	    rule->cfa.kind != EP_IS_REGISTER || rule->flags & EP_RULE_SIGNAL)
		return false;
	if (rule->cfa.base == arch->fp)
		return (int64_t)rule->cfa.operand + fp->operand == 0;
	return !arch->record_is_at_top;
}

static struct ep_object_rules *open_object(struct ep_rules *rules, struct ep_dso *dso)
{
	struct ep_object_rules *object = ep_new(struct ep_object_rules);
	object->dso = dso;
	Elf *elf = ep_dso_elf(dso);
	GElf_Ehdr header;
	if (!elf || !gelf_getehdr(elf, &header) || header.e_machine != rules->arch->elf_machine)
		return object;
	object->elf = elf;
	object->entry = header.e_entry;
	object->go = ep_go_table_open(elf);
	return object;
}

static bool rule_from(struct ep_rules *rules, typeof(ep_dso_fde) *table, struct ep_dso *dso,
		      uint64_t address, struct ep_rule *rule, uint64_t *row_end)
{
	struct ep_fde fde;
	return table(dso, address, &fde) &&
	       ep_cfi_rule(rules->arch, &fde, address, &rules->expressions, rule, row_end);
}

/* A coroutine library makes the first function "return" to code that no call precedes: the start of
 * a function, as makecontext() does, or a few instructions that exit, as Boost.Context does. */
static bool starts_coroutine(struct ep_object_rules *object, struct ep_code *code, uint64_t pc)
{
	struct ep_instruction first;
	struct ep_rule rule;
	struct ep_fde fde;
	return ep_code_decode(code, pc, &first) && !ep_code_follows_call(code, pc) &&
	       !ep_code_is_sigreturn(code, pc) &&
	       (ep_dso_fde(object->dso, pc, &fde) ||
		!ep_scan_rule(&object->scanner, code, pc, false, &rule));
}

static struct ep_rule assumed_rule(const struct ep_arch *arch)
{
	struct ep_rule rule = ep_frame_pointer_rule(arch);
	rule.flags |= EP_RULE_ASSUMED;
	return rule;
}

/* The rule finds the caller in the record that the frame pointer points at. */
static bool follows_fp(const struct ep_arch *arch, const struct ep_rule *rule)
{
	return !(rule->flags & EP_RULE_ASSUMED) && rule->cfa.base == arch->fp &&
	       shows_record(arch, rule);
}

static struct ep_rule without_tables(struct ep_rules *rules, struct ep_object_rules *object,
				     struct ep_code *code, uint64_t pc, bool is_return)
{
	struct ep_rule rule;
	if (is_return && starts_coroutine(object, code, pc))
		return (struct ep_rule){ .flags = EP_RULE_COROUTINE_START };
	if (ep_scan_rule(&object->scanner, code, pc, is_return, &rule))
		return rule;
	if (object->entry && ep_code_runs_into(code, object->entry, pc))
		return (struct ep_rule){ .flags = EP_RULE_OUTERMOST };
	bool follows_cleared_fp = ep_code_follows_cleared_fp(code, pc);
	if (!ep_prologue_rule(&object->prologues, code, pc, is_return, &rule))
		rule = assumed_rule(rules->arch);
	if (follows_cleared_fp)
		rule.flags |= EP_RULE_AFTER_CLEARED_FP;
	return rule;
}

/* Go's table only says that a function may write the stack pointer. Its code says whether it has.
 */
static struct ep_rule refine_go_rule(struct ep_object_rules *object, struct ep_code *code,
				     uint64_t pc, bool is_return, struct ep_rule rule)
{
	struct ep_rule read;
	bool is_vague = rule.flags & EP_RULE_ASSUMED ||
			(rule.cfa.kind == EP_LOST && !(rule.flags & EP_RULE_OUTERMOST));
	if (!is_vague || !ep_prologue_rule(&object->prologues, code, pc, is_return, &read))
		return rule;
	if (read.flags & EP_RULE_PUSHED_NOTHING)
		return ep_entry_rule(code->arch);
	return follows_fp(code->arch, &read) ? ep_frame_pointer_rule(code->arch) : rule;
}

static struct ep_rule derive_in_file(struct ep_rules *rules, struct ep_object_rules *object,
				     uint64_t address, bool is_return)
{
	const struct ep_arch *arch = rules->arch;
	struct ep_code code = { arch, object->dso };
	uint64_t pc = address + is_return, row_end;
	struct ep_rule rule;
	if (rule_from(rules, ep_dso_fde, object->dso, address, &rule, &row_end)) {
		/* The byte before the start of a function may be the last of another. */
		if (is_return && row_end == pc && !rule.flags &&
		    starts_coroutine(object, &code, pc))
			return (struct ep_rule){ .flags = EP_RULE_COROUTINE_START };
		return rule;
	}
	if (ep_go_rule(arch, &object->go, address, is_return, &rule))
		return refine_go_rule(object, &code, pc, is_return, rule);
	if (ep_code_is_sigreturn(&code, pc))
		return ep_signal_rule(arch);
	/* A sample in a PLT is no reason to find and unpack a debug file. */
	bool is_stub = !is_return && ep_scan_stub(&code, pc, &rule);
	if (!is_stub && !rule_from(rules, ep_dso_debug_fde, object->dso, address, &rule, &row_end))
		rule = without_tables(rules, object, &code, pc, is_return);
	if (!is_return && ep_code_follows_clone(&code, pc))
		rule.flags |= EP_RULE_AFTER_CLONE;
	return rule;
}

/* A function's start is the surer evidence, but its name may not have been written yet. And one
 * that has replaced a running function, as in .NET, only shows its whole frame when it returns. */
static struct ep_rule read_generated_code(struct ep_object_rules *object, struct ep_code *code,
					  uint64_t address, bool is_return)
{
	const struct ep_arch *arch = code->arch;
	uint64_t pc = address + is_return;
	struct ep_symbol function;
	struct ep_rule forwards = assumed_rule(arch), backwards;
	bool is_named = ep_dso_function(code->dso, address, &function) && function.name;
	if (is_named && pc == function.start)
		forwards.flags |= EP_RULE_PUSHED_NOTHING;
	if (!ep_code_decode(code, pc, &(struct ep_instruction){ 0 }))
		return forwards;
	if (object->scanner.results.used >
	    MAX_GENERATED_REMEMBERED) /* The code may have changed. */
		ep_scanner_free(&object->scanner);
	if (is_named)
		ep_prologue_rule(&object->prologues, code, pc, is_return, &forwards);
	if (follows_fp(arch, &forwards))
		return ep_frame_pointer_rule(arch);
	if (!ep_scan_rule(&object->scanner, code, pc, is_return, &backwards))
		return forwards.flags & EP_RULE_ASSUMED ? forwards : assumed_rule(arch);
	backwards.flags |= EP_RULE_INFERRED;
	return follows_fp(arch, &backwards) ? ep_frame_pointer_rule(arch) : backwards;
}

static struct ep_rule derive_in_jit(struct ep_rules *rules, struct ep_object_rules *object,
				    const struct ep_code_place *place, bool is_return,
				    const struct ep_code_place *callee)
{
	const struct ep_arch *arch = rules->arch;
	struct ep_rule rule;
	uint64_t row_end;
	if (ep_trampoline_rule(arch, &object->trampolines, place, is_return, callee, &rule) ||
	    rule_from(rules, ep_dso_fde, place->dso, place->address, &rule, &row_end))
		return rule;
	rule = read_generated_code(object, &(struct ep_code){ arch, place->dso }, place->address,
				   is_return);
	/* Code that pushes the frame pointer first of all may well make a record of it. */
	const struct ep_value_rule *fp = ep_rule_find(&rule, arch->fp);
	if (fp && fp->kind == EP_AT_CFA &&
	    fp->operand + EP_WORD_SIZE == rule.return_address.operand)
		rule.flags |= EP_RULE_HAS_RECORD;
	return rule;
}

uint32_t ep_rules_derive(struct ep_rules *rules, const struct ep_code_place *place, bool is_return,
			 const struct ep_code_place *callee)
{
	const struct ep_dso_info *info = ep_dso_info(place->dso);
	struct ep_object_rules **slot = ep_vec_at(&rules->objects, info->serial);
	if (!*slot)
		*slot = open_object(rules, place->dso);
	struct ep_object_rules *object = *slot;
	struct ep_rule rule = object->elf ? derive_in_file(rules, object, place->address, is_return)
			      : info->kind == EP_OBJECT_JIT
				      ? derive_in_jit(rules, object, place, is_return, callee)
				      : assumed_rule(rules->arch);
	if (shows_record(rules->arch, &rule))
		rule.flags |= EP_RULE_HAS_RECORD;
	return ep_rule_store(&rules->distinct, &rule);
}

bool ep_rules_has_record(struct ep_rules *rules, const struct ep_code_place *place, uint32_t flags)
{
	enum {
		UNKNOWN,
		NO,
		YES
	};
	struct ep_object_rules *object = rules->objects.items[ep_dso_info(place->dso)->serial];
	if (flags || !object->elf)
		return flags & EP_RULE_HAS_RECORD;
	uint64_t *known = ep_map_at(&object->has_record, place->address);
	if (*known == UNKNOWN) {
		struct ep_code code = { rules->arch, place->dso };
		struct ep_rule rule;
		bool found = ep_prologue_rule(&object->prologues, &code, place->address + 1, true,
					      &rule);
		*known = found && follows_fp(rules->arch, &rule) ? YES : NO;
	}
	return *known == YES;
}

static void close_object(struct ep_object_rules *object)
{
	if (!object)
		return;
	ep_scanner_free(&object->scanner);
	ep_prologues_free(&object->prologues);
	ep_map_free(&object->trampolines.pages);
	ep_map_free(&object->has_record);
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
