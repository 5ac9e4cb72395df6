#include "lib/unwind/prologue.h"

#define MAX_FUNCTION_SIZE (2 * EP_MIB)
#define MAX_REMEMBERED (1 << 20) /* Instructions. */
#define MAX_UNNAMED_SIZE 256	 /* From the start of a function without a symbol to its call. */
#define UNKNOWN INT32_MAX

/* A frame, as far as it has been built. All are offsets from the CFA. */
struct layout {
	int32_t sp, fp;			 /* Or UNKNOWN. */
	int32_t saved[EP_MAX_REGISTERS]; /* Where the caller's value is; 0 if in the register. */
	bool has_called;		 /* V8 calls a routine that builds the frame. */
};

struct pending {
	uint64_t pc;
	struct layout layout;
};

static struct layout layout_on_entry(const struct ep_arch *arch)
{
	struct layout layout = { .fp = UNKNOWN };
	if (!arch->has_link_register)
		layout.sp = layout.saved[arch->link] = -EP_WORD_SIZE;
	return layout;
}

static int32_t address_of(const struct ep_arch *arch, const struct layout *layout,
			  const struct ep_effect *effect)
{
	int32_t base = effect->base == arch->sp	  ? layout->sp
		       : effect->base == arch->fp ? layout->fp
						  : UNKNOWN;
	int64_t address = base + effect->offset;
	return base != UNKNOWN && address <= 0 && address > INT32_MIN ? (int32_t)address : UNKNOWN;
}

static void apply(const struct ep_arch *arch, const struct ep_effect *effect, struct layout *layout)
{
	unsigned reg = effect->reg;
	if (reg == EP_OTHER_VALUE)
		return;
	int32_t address = address_of(arch, layout, effect);
	if (effect->kind == EP_EFFECT_STORE) {
		/* A function saves a register before it uses it, so the first store is that. */
		bool is_preserved = arch->callee_saved & EP_REGISTER_BIT(reg) || reg == arch->link;
		if (is_preserved && !layout->saved[reg] && address != UNKNOWN)
			layout->saved[reg] = address;
		return;
	}
	if (effect->kind == EP_EFFECT_LOAD && address == layout->saved[reg])
		layout->saved[reg] = 0;
	if (effect->kind != EP_EFFECT_SET)
		address = UNKNOWN;
	if (reg == arch->sp) {
		layout->sp = address;
		/* It has popped its return address, and may push it anywhere. */
		if (!arch->has_link_register && address != UNKNOWN && address > -EP_WORD_SIZE)
			layout->saved[arch->link] = 0;
	} else if (reg == arch->fp) /* Anywhere but at a frame record, it is an ordinary pointer. */
		layout->fp = address == layout->saved[reg] ? address : UNKNOWN;
}

static void execute(const struct ep_arch *arch, const struct ep_instruction *instruction,
		    struct layout *layout)
{
	for (size_t i = 0; i < instruction->effect_count; i++)
		apply(arch, &instruction->effects[i], layout);
	layout->has_called |= instruction->flow == EP_FLOW_CALL;
}

/* Code that saves nothing may belong to a runtime that jumps to its functions, as Haskell's does.
 */
static bool make_rule(const struct ep_arch *arch, const struct layout *layout, struct ep_rule *rule)
{
	struct layout on_entry = layout_on_entry(arch);
	if (layout->sp == on_entry.sp && layout->saved[arch->link] == on_entry.saved[arch->link]) {
		*rule = ep_frame_pointer_rule(arch);
		rule->flags |= EP_RULE_ASSUMED | EP_RULE_PUSHED_NOTHING;
		return !layout->has_called;
	}
	if (!layout->saved[arch->link] || (layout->fp == UNKNOWN && layout->sp == UNKNOWN) ||
	    layout->sp == on_entry.sp)
		return false;
	*rule = (struct ep_rule){
		.flags = EP_RULE_INFERRED,
		.cfa = layout->fp != UNKNOWN ? ep_location(EP_IS_REGISTER, arch->fp, -layout->fp)
					     : ep_location(EP_IS_REGISTER, arch->sp, -layout->sp),
		.return_address = ep_at_cfa(layout->saved[arch->link]),
	};
	for (unsigned i = 0; i < arch->register_count; i++)
		if (layout->saved[i] && i != arch->link)
			ep_rule_save(rule, i, ep_at_cfa(layout->saved[i]));
	return true;
}

/* Keeps the rule at each instruction that can be reached. A call may never return, and then what
 * follows it has another layout, so that path waits until all the others are done. */
static void read_function(struct ep_prologues *prologues, struct ep_code *code, uint64_t start,
			  uint64_t size)
{
	const struct ep_arch *arch = code->arch;
	EP_CLEANUP(ep_map_free) struct ep_map seen = { 0 };
	EP_VEC(struct pending) sure = { 0 }, after_calls = { 0 };
	ep_vec_push(&sure, { start, layout_on_entry(arch) });
	while (sure.count || after_calls.count) {
		struct pending at = sure.count ? sure.items[--sure.count]
					       : after_calls.items[--after_calls.count];
		struct ep_instruction instruction;
		if (at.pc - start >= size || (*ep_map_at(&seen, at.pc))++ ||
		    !ep_code_decode(code, at.pc, &instruction))
			continue;
		struct ep_rule rule;
		if (make_rule(arch, &at.layout, &rule)) {
			uint32_t number = ep_rule_store(&prologues->rules, &rule);
			*ep_map_at(&prologues->results, at.pc) = number;
			if (instruction.flow == EP_FLOW_CALL) /* What a return address asks for. */
				*ep_map_at(&prologues->results, at.pc + instruction.size - 1) =
					number;
		}
		execute(arch, &instruction, &at.layout);
		if (instruction.flow == EP_FLOW_BRANCH || instruction.flow == EP_FLOW_JUMP)
			ep_vec_push(&sure, { at.pc + (uint64_t)instruction.target, at.layout });
		at.pc += instruction.size;
		if (instruction.flow == EP_FLOW_CALL)
			ep_vec_push(&after_calls, at);
		else if (ep_falls_through(instruction.flow))
			ep_vec_push(&sure, at);
	}
	ep_vec_free(&sure);
	ep_vec_free(&after_calls);
}

/* Whether a function that started there would run forwards into the call before pc, with the stack
 * aligned at each call. Code from the middle of a function fails that, or saves no return address.
 */
static bool rule_from_start(struct ep_code *code, uint64_t start, uint64_t pc, struct ep_rule *rule)
{
	struct pending at = { start, layout_on_entry(code->arch) }, branch = { 0 };
	struct ep_instruction instruction = { 0 };
	while (at.pc < pc) {
		if (!ep_code_decode(code, at.pc, &instruction) ||
		    (instruction.flow == EP_FLOW_CALL && at.layout.sp % EP_CALL_ALIGNMENT))
			return false;
		execute(code->arch, &instruction, &at.layout);
		uint64_t target = at.pc + (uint64_t)instruction.target;
		if (instruction.flow == EP_FLOW_BRANCH && target > branch.pc && target < pc)
			branch = (struct pending){ target, at.layout };
		if (ep_falls_through(instruction.flow))
			at.pc += instruction.size;
		else if (branch.pc > at.pc) /* A branch leads past this dead end. */
			at = branch;
		else
			return false;
	}
	return at.pc == pc && instruction.flow == EP_FLOW_CALL &&
	       make_rule(code->arch, &at.layout, rule) && rule->flags & EP_RULE_INFERRED;
}

static bool rule_without_symbol(struct ep_code *code, uint64_t pc, struct ep_rule *rule)
{
	for (uint64_t size = 1; size <= MAX_UNNAMED_SIZE && size < pc; size++)
		if (rule_from_start(code, pc - size, pc, rule) &&
		    ep_code_follows_gap(code, pc - size))
			return true;
	return false;
}

/* The cold part of a function is entered by a jump, with the frame already built. */
static bool has_prologue(const struct ep_symbol *function)
{
	return function->size <= MAX_FUNCTION_SIZE &&
	       !(function->name && strstr(function->name, ".cold"));
}

bool ep_prologue_rule(struct ep_prologues *prologues, struct ep_code *code, uint64_t pc,
		      bool is_return, struct ep_rule *rule)
{
	struct ep_symbol function;
	if (!ep_dso_function(code->dso, pc - is_return, &function))
		return is_return && rule_without_symbol(code, pc, rule);
	if (!has_prologue(&function))
		return false;
	if (prologues->results.used > MAX_REMEMBERED)
		ep_prologues_free(prologues);
	if (!(*ep_map_at(&prologues->functions, function.start))++)
		read_function(prologues, code, function.start, function.size);
	uint32_t number = (uint32_t)ep_map_get(&prologues->results, pc - is_return);
	if (number)
		ep_rule_copy(rule, ep_rule_at(&prologues->rules, number));
	return number;
}

struct measure {
	struct ep_code *code;
	struct ep_symbol function;
	struct ep_map depths; /* By instruction: the frame's size before it, plus one. */
	/* Paths to follow, the surest first: plain ones, those after calls, and the code after dead
	 * ends, which only a jump table can reach. */
	EP_VEC(struct pending) sure, after_calls, unreached;
	struct layout at_jump_table;
	bool has_jump_table;
};

static bool next_path(struct measure *m, struct pending *at)
{
	if (m->sure.count || m->after_calls.count) {
		*at = m->sure.count ? m->sure.items[--m->sure.count]
				    : m->after_calls.items[--m->after_calls.count];
		return true;
	}
	while (m->has_jump_table && m->unreached.count) {
		*at = (struct pending){ m->unreached.items[--m->unreached.count].pc,
					m->at_jump_table };
		struct ep_instruction padding;
		while (at->pc - m->function.start < m->function.size &&
		       ep_code_decode(m->code, at->pc, &padding) && padding.is_nop)
			at->pc += padding.size;
		if (!ep_map_get(&m->depths, at->pc))
			return true;
	}
	return false;
}

/* False if the frame has no one size at this instruction. */
static bool measure_instruction(struct measure *m, struct pending at, bool follows_call)
{
	if (at.pc - m->function.start >= m->function.size)
		return true;
	if (at.layout.sp == UNKNOWN)
		return false;
	uint64_t depth = 1 + (uint64_t)-at.layout.sp, known = ep_map_get(&m->depths, at.pc);
	if (known) /* A call that never returns may be followed by anything. */
		return known == depth || follows_call;
	struct ep_instruction instruction;
	if (!ep_code_decode(m->code, at.pc, &instruction))
		return false;
	*ep_map_at(&m->depths, at.pc) = depth;
	if (instruction.flow == EP_FLOW_CALL)
		*ep_map_at(&m->depths, at.pc + instruction.size - 1) = depth;
	execute(m->code->arch, &instruction, &at.layout);
	if (instruction.flow == EP_FLOW_BRANCH || instruction.flow == EP_FLOW_JUMP)
		ep_vec_push(&m->sure, { at.pc + (uint64_t)instruction.target, at.layout });
	if (instruction.flow == EP_FLOW_UNKNOWN && instruction.is_indirect &&
	    (!m->has_jump_table || at.layout.sp < m->at_jump_table.sp)) {
		m->at_jump_table = at.layout;
		m->has_jump_table = true;
	}
	at.pc += instruction.size;
	if (instruction.flow == EP_FLOW_CALL || (follows_call && instruction.is_nop))
		ep_vec_push(&m->after_calls, at);
	else if (ep_falls_through(instruction.flow))
		ep_vec_push(&m->sure, at);
	else
		ep_vec_push(&m->unreached, at);
	return true;
}

uint32_t ep_prologue_frame_size(struct ep_code *code, uint64_t address)
{
	struct measure m = { code };
	if (!ep_dso_function(code->dso, address, &m.function) || !has_prologue(&m.function))
		return 0;
	ep_vec_push(&m.sure, { m.function.start, layout_on_entry(code->arch) });
	bool is_fixed = true;
	for (struct pending at; is_fixed;) {
		bool follows_call = !m.sure.count && m.after_calls.count;
		if (!next_path(&m, &at))
			break;
		is_fixed = measure_instruction(&m, at, follows_call);
	}
	uint64_t depth = is_fixed ? ep_map_get(&m.depths, address) : 0;
	ep_map_free(&m.depths);
	ep_vec_free(&m.sure);
	ep_vec_free(&m.after_calls);
	ep_vec_free(&m.unreached);
	return depth ? (uint32_t)depth - 1 : 0;
}

void ep_prologues_free(struct ep_prologues *prologues)
{
	ep_map_free(&prologues->functions);
	ep_map_free(&prologues->results);
	ep_pool_free(&prologues->rules);
}
