/* A depth-first search finds a path to a return, where the rule is trivial. The path is then walked
 * backwards, and each instruction turns the rule after it into the rule before it. */
#include "lib/unwind/scan.h"

/* In instructions. */
#define MAX_STUB_SIZE 8
#define MAX_SEARCH_SIZE (1 << 19)

/* A result is this value or a rule's number. An instruction gets this value when its search begins,
 * which stops the search from going round a loop. */
#define NO_RULE UINT32_MAX

/* The caller's CFA and registers, in terms of the present ones. */
struct state {
	struct ep_value_rule cfa, registers[EP_MAX_REGISTERS];
};

struct path_step {
	uint64_t pc;
	uint32_t successors_tried;
	uint32_t visited_before; /* The size of `visited` when it was reached. */
};

struct search {
	struct ep_scanner *scanner;
	struct ep_code *code;
	unsigned budget;
	EP_VEC(struct path_step) path;
	ep_u64_vec visited; /* The instructions that have NO_RULE so far. */
};

static struct state state_at_return(const struct ep_arch *arch)
{
	struct state state = { .cfa = ep_location(EP_IS_REGISTER, arch->sp, 0) };
	for (unsigned i = 0; i < EP_MAX_REGISTERS; i++)
		if (arch->callee_saved & EP_REGISTER_BIT(i) || i == arch->link)
			state.registers[i] = ep_location(EP_IS_REGISTER, i, 0);
	return state;
}

static struct state state_of(const struct ep_arch *arch, const struct ep_rule *rule)
{
	struct state state = state_at_return(arch);
	state.cfa = rule->cfa;
	state.registers[arch->link] = rule->return_address;
	for (uint32_t i = 0; i < rule->count; i++)
		state.registers[rule->saved[i].target] = rule->saved[i];
	return state;
}

/* Where a value is before the effect, given where it is after it. */
static struct ep_value_rule undo(const struct ep_effect *effect, struct ep_value_rule cfa,
				 struct ep_value_rule value)
{
	const struct ep_value_rule lost = { EP_LOST };
	bool is_in_frame = effect->base == cfa.base && effect->offset < cfa.operand;
	int64_t slot = effect->offset - cfa.operand;
	if (effect->kind == EP_EFFECT_STORE) {
		if (value.kind != EP_AT_CFA || !is_in_frame || value.operand != slot)
			return value;
		return effect->reg == EP_OTHER_VALUE ? lost
						     : ep_location(EP_IS_REGISTER, effect->reg, 0);
	}
	if (value.kind != EP_IS_REGISTER || value.base != effect->reg)
		return value;
	if (effect->kind == EP_EFFECT_SET && effect->base != EP_OTHER_VALUE)
		return ep_location(EP_IS_REGISTER, effect->base, value.operand + effect->offset);
	if (effect->kind == EP_EFFECT_LOAD && is_in_frame && !value.operand)
		return ep_at_cfa(slot);
	return lost;
}

static bool undo_effect(const struct ep_effect *effect, struct state *state)
{
	for (unsigned i = 0; i < EP_MAX_REGISTERS; i++)
		state->registers[i] = undo(effect, state->cfa, state->registers[i]);
	state->cfa = undo(effect, state->cfa, state->cfa);
	return state->cfa.kind == EP_IS_REGISTER;
}

static bool is_in_scratch_register(const struct ep_arch *arch, struct ep_value_rule value)
{
	return value.kind == EP_IS_REGISTER && value.base != arch->sp &&
	       !(arch->callee_saved & EP_REGISTER_BIT(value.base));
}

/* A call that never returns is followed by some other function, whose return says nothing of this
 * one. That shows, because the stack is aligned at every call but not on entry to a function. */
static bool undo_call(const struct ep_arch *arch, struct state *state)
{
	for (unsigned i = 0; i < EP_MAX_REGISTERS; i++)
		if (is_in_scratch_register(arch, state->registers[i]))
			state->registers[i] = (struct ep_value_rule){ EP_LOST };
	return !is_in_scratch_register(arch, state->cfa) &&
	       (state->cfa.base != arch->sp || state->cfa.operand % EP_CALL_ALIGNMENT == 0);
}

/* Runtimes have paths that shift the return address or drop frames. Those describe no frame. */
static bool is_conventional(const struct ep_arch *arch, const struct ep_rule *rule)
{
	const struct ep_value_rule *fp = ep_rule_find(rule, arch->fp);
	struct ep_value_rule return_address = rule->return_address;
	if (rule->cfa.operand < 0 || (fp && fp->kind != EP_AT_CFA))
		return false;
	if (arch->has_link_register)
		return return_address.kind != EP_LOST;
	return return_address.kind == EP_AT_CFA && return_address.operand == -EP_WORD_SIZE;
}

static bool make_rule(const struct ep_arch *arch, const struct state *state, struct ep_rule *rule)
{
	*rule = (struct ep_rule){ .cfa = state->cfa,
				  .return_address = state->registers[arch->link] };
	for (unsigned i = 0; i < arch->register_count; i++) {
		struct ep_value_rule value = state->registers[i];
		bool is_same = value.kind == EP_IS_REGISTER && value.base == i && !value.operand;
		if (arch->callee_saved & EP_REGISTER_BIT(i) && !is_same)
			ep_rule_save(rule, i, value);
	}
	return is_conventional(arch, rule);
}

/* The result before an instruction, given the one after it. A return has none after it. */
static uint32_t step_back(const struct search *search, const struct ep_instruction *instruction,
			  uint32_t after)
{
	const struct ep_arch *arch = search->code->arch;
	struct ep_pool *rules = &search->scanner->rules;
	bool is_call = instruction->flow == EP_FLOW_CALL;
	if (after == NO_RULE || (after && !instruction->effect_count && !is_call))
		return after;
	struct state state =
		after ? state_of(arch, ep_rule_at(rules, after)) : state_at_return(arch);
	if (is_call && !undo_call(arch, &state))
		return NO_RULE;
	for (size_t i = instruction->effect_count; i--;)
		if (!undo_effect(&instruction->effects[i], &state))
			return NO_RULE;
	struct ep_rule rule;
	return make_rule(arch, &state, &rule) ? ep_rule_store(rules, &rule) : NO_RULE;
}

static void visit(struct search *search, uint64_t pc)
{
	search->budget--;
	ep_vec_push(&search->path, { pc, 0, (uint32_t)search->visited.count });
	ep_vec_push(&search->visited, pc);
	*ep_map_at(&search->scanner->results, pc) = NO_RULE;
}

/* The result at the end of the path, or 0 if the path had to be extended first. */
static uint32_t try_successors(struct search *search)
{
	struct path_step *step = ep_vec_last(&search->path);
	struct ep_instruction instruction;
	if (!ep_code_decode(search->code, step->pc, &instruction))
		return NO_RULE;
	if (instruction.flow == EP_FLOW_RETURN)
		return step_back(search, &instruction, 0);

	uint64_t successors[2];
	size_t count = 0;
	if (ep_falls_through(instruction.flow))
		successors[count++] = step->pc + instruction.size;
	if (instruction.flow == EP_FLOW_BRANCH || instruction.flow == EP_FLOW_JUMP)
		successors[count++] = step->pc + (uint64_t)instruction.target;
	for (; step->successors_tried < count; step->successors_tried++) {
		uint64_t next = successors[step->successors_tried];
		uint32_t after = (uint32_t)ep_map_get(&search->scanner->results, next);
		if (!after && search->budget) {
			visit(search, next);
			return 0;
		}
		uint32_t result = after ? step_back(search, &instruction, after) : NO_RULE;
		if (result != NO_RULE)
			return result;
	}
	return NO_RULE;
}

static void run_search(struct search *search, uint64_t pc)
{
	struct ep_map *results = &search->scanner->results;
	visit(search, pc);
	while (search->path.count) {
		uint32_t result = try_successors(search);
		if (!result)
			continue;
		struct path_step step = search->path.items[--search->path.count];
		if (result == NO_RULE)
			continue;
		/* The dead ends that were met since may have been loops back to here. */
		while (search->visited.count > step.visited_before)
			ep_map_remove(results, search->visited.items[--search->visited.count]);
		*ep_map_at(results, step.pc) = result;
	}
	ep_vec_free(&search->path);
	ep_vec_free(&search->visited);
}

static bool find_rule(struct search *search, uint64_t pc, bool is_return, struct ep_rule *rule)
{
	struct ep_scanner *scanner = search->scanner;
	if (!ep_map_get(&scanner->results, pc))
		run_search(search, pc);
	uint32_t result = (uint32_t)ep_map_get(&scanner->results, pc);
	if (is_return)
		result =
			step_back(search, &(struct ep_instruction){ .flow = EP_FLOW_CALL }, result);
	if (result != NO_RULE)
		ep_rule_copy(rule, ep_rule_at(&scanner->rules, result));
	return result != NO_RULE;
}

bool ep_scan_rule(struct ep_scanner *scanner, struct ep_code *code, uint64_t pc, bool is_return,
		  struct ep_rule *rule)
{
	if (scanner->results.used > 2 * MAX_SEARCH_SIZE)
		ep_scanner_free(scanner);
	return find_rule(&(struct search){ scanner, code, MAX_SEARCH_SIZE }, pc, is_return, rule);
}

bool ep_scan_stub(struct ep_code *code, uint64_t pc, struct ep_rule *rule)
{
	EP_CLEANUP(ep_scanner_free) struct ep_scanner scanner = { 0 };
	return find_rule(&(struct search){ &scanner, code, MAX_STUB_SIZE }, pc, false, rule);
}

void ep_scanner_free(struct ep_scanner *scanner)
{
	ep_map_free(&scanner->results);
	ep_pool_free(&scanner->rules);
}
