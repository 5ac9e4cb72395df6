#include "lib/unwind/unwind.h"

#include "lib/unwind/guess.h"
#include "lib/unwind/memo.h"
#include "lib/unwind/rules.h"
#include "lib/unwind/step.h"

struct ep_unwinder {
	struct ep_rules rules;
	struct ep_recovery recovery;
	struct ep_conventions conventions;
	EP_VEC(struct ep_memo_frame) new_frames; /* For the memo, innermost first. */
};

struct walk {
	struct ep_unwinder *unwinder;
	struct ep_rules *rules;
	const struct ep_unwind_input *input;
	struct ep_step_context context;
	uint64_t sampled_fp;
	bool has_only_sp; /* Of the registers: the thread was read from /proc. */
	struct ep_frame_state frame;
	struct ep_code_place place; /* The frame's code, */
	const struct ep_rule *rule; /* and its rule. */
	struct ep_code_place callee;
	bool follows_record; /* The last step was by the frame pointer alone. */
	bool has_gap;
	struct ep_unwound_frame *frames;
	size_t count;
};

struct ep_unwinder *ep_unwinder_new(const struct ep_arch *arch)
{
	struct ep_unwinder *unwinder = ep_new(struct ep_unwinder);
	unwinder->rules.arch = arch;
	return unwinder;
}

void ep_unwinder_free(struct ep_unwinder *unwinder)
{
	if (!unwinder)
		return;
	ep_rules_free(&unwinder->rules);
	ep_recovery_free(&unwinder->recovery);
	ep_map_free(&unwinder->conventions.seen);
	ep_vec_free(&unwinder->new_frames);
	free(unwinder);
}

/* Adds the frame at pc and finds its rule. False if there is no code there. */
static bool enter(struct walk *walk, uint64_t pc, bool is_return)
{
	const struct ep_unwind_input *input = walk->input;
	/* The width of an address is not recorded, but only one leaves a signed address in code. */
	for (const uint64_t *mask = walk->context.arch->address_masks; *mask; mask++) {
		uint64_t address = pc & *mask;
		struct ep_code_place place;
		uint32_t *rule = input->find_code(input->context, address, is_return, &place);
		if (!rule)
			continue;
		walk->callee = walk->place;
		walk->place = place;
		if (!*rule)
			*rule = ep_rules_derive(walk->rules, &place, is_return, &walk->callee);
		walk->rule = ep_rule_at(&walk->rules->distinct, *rule);
		walk->frames[walk->count++] = (struct ep_unwound_frame){
			address, is_return && !(walk->rule->flags & EP_RULE_NOT_CALLED),
			walk->frame.registers[walk->context.arch->sp]
		};
		return true;
	}
	return false;
}

/* Where a frame record would be that holds this frame's return address. */
static bool find_record(const struct walk *walk, uint64_t *record)
{
	const struct ep_rule *rule = walk->rule;
	uint64_t cfa;
	if (rule->return_address.kind != EP_AT_CFA ||
	    ep_frame_cfa(&walk->context, rule, &walk->frame, &cfa) != EP_FOUND)
		return false;
	*record = cfa + (uint64_t)(int64_t)rule->return_address.operand - EP_WORD_SIZE;
	return true;
}

/* Retraces the kernel's walk as far as the dump allows. Returns the index of the entry that it read
 * from this record, or 0 if it is not known to have come by there. */
static size_t index_in_chain(const struct walk *walk, uint64_t record)
{
	const struct ep_stack_dump *dump = &walk->context.dump;
	struct ep_words chain = walk->input->chain;
	if (!chain.count || ep_word(chain, 0) != walk->frames[0].address)
		return 0;
	uint64_t link = walk->sampled_fp;
	for (size_t index = 1; index < chain.count; index++) {
		if (link == record)
			return index;
		/* The kernel may have stripped a signature that the dump still has. */
		uint64_t address, entry = ep_word(chain, index);
		if (ep_stack_dump_read(dump, link + EP_WORD_SIZE, &address) &&
		    (uint32_t)address != (uint32_t)entry)
			return 0;
		if (!ep_stack_dump_read(dump, link, &link))
			return 0;
	}
	return 0;
}

/* Stands for callers that are missing between two frames. */
static void add_gap(struct walk *walk)
{
	walk->has_gap = true;
	if (walk->count + 1 >= EP_MAX_STACK_DEPTH)
		return;
	walk->frames[walk->count] =
		(struct ep_unwound_frame){ .sp = walk->frames[walk->count - 1].sp };
	walk->count++;
}

/* Past the dump there is still the kernel's chain. Its next entry is the true caller only as long
 * as each function keeps a frame record: one that does not would have its caller left out. */
static enum ep_stack_state follow_chain_from(struct walk *walk, size_t index,
					     enum ep_stack_state otherwise)
{
	struct ep_words chain = walk->input->chain;
	bool is_sure = true;
	for (; index < chain.count && walk->count < EP_MAX_STACK_DEPTH; index++) {
		is_sure &= !(walk->rule->flags & (EP_RULE_ASSUMED | EP_RULE_INFERRED));
		if (!enter(walk, ep_word(chain, index), true))
			return otherwise;
		/* GHC's return addresses, on a stack in its heap, all look like this. */
		if (walk->rule->flags == EP_RULE_COROUTINE_START)
			break;
		if (walk->rule->flags & EP_RULE_OUTERMOST)
			return is_sure ? EP_STACK_COMPLETE : EP_STACK_TRUNCATED;
		if (!ep_rules_has_record(walk->rules, &walk->place, walk->rule->flags))
			break;
	}
	return EP_STACK_TRUNCATED;
}

static enum ep_stack_state follow_chain(struct walk *walk, enum ep_stack_state otherwise)
{
	uint64_t record;
	size_t index = find_record(walk, &record) ? index_in_chain(walk, record) : 0;
	return index ? follow_chain_from(walk, index, otherwise) : otherwise;
}

/* Finding other rules may move the frame's own, so *rule gets a copy. */
static struct ep_recovery_input describe_frame(struct walk *walk, struct ep_rule *rule)
{
	ep_rule_copy(rule, walk->rule);
	return (struct ep_recovery_input){ walk->rules, walk->input, &walk->context, walk->place,
					   rule };
}

/* The chain goes on with the caller's caller, whose call may name the caller. */
static enum ep_stack_state leave_stack(struct walk *walk)
{
	uint64_t record;
	size_t index = ep_frame_register(&walk->frame, walk->context.arch->fp, &record)
			       ? index_in_chain(walk, record)
			       : 0;
	if (!index)
		return EP_STACK_TRUNCATED;
	struct ep_rule rule;
	struct ep_recovery_input input = describe_frame(walk, &rule);
	uint64_t call = ep_recover_call(&walk->unwinder->recovery, &input, &walk->callee,
					ep_word(walk->input->chain, index));
	if (!call || !enter(walk, walk->frame.pc + (call - walk->place.address), true))
		add_gap(walk);
	return follow_chain_from(walk, index, EP_STACK_TRUNCATED);
}

/* A frame pointer far from the stack is some other value, so the stack is broken and not truncated.
 */
static enum ep_stack_state leave_dump(struct walk *walk)
{
	const uint64_t largest_stack = 1024 * EP_MIB;
	const struct ep_arch *arch = walk->context.arch;
	uint64_t distance = walk->frame.registers[arch->fp] - walk->frame.registers[arch->sp];
	bool is_wild = walk->rule->flags & EP_RULE_ONLY_RECORD && distance > largest_stack;
	return follow_chain(walk, is_wild ? EP_STACK_BROKEN : EP_STACK_TRUNCATED);
}

static bool is_zero(const struct ep_frame_state *frame, unsigned number)
{
	uint64_t value;
	return ep_frame_register(frame, number, &value) && !value;
}

static bool is_outermost(const struct walk *walk)
{
	uint32_t flags = walk->rule->flags;
	const struct ep_arch *arch = walk->context.arch;
	bool lacks_fp = walk->has_only_sp && !(walk->frame.known & EP_REGISTER_BIT(arch->fp));
	return flags & EP_RULE_OUTERMOST ||
	       (flags & EP_RULE_AFTER_CLONE && is_zero(&walk->frame, arch->result)) ||
	       (flags & EP_RULE_AFTER_CLEARED_FP && (lacks_fp || is_zero(&walk->frame, arch->fp)));
}

/* Notes the frame for the memo, which keeps only frames whose callers it has too. */
static void note_frame(struct walk *walk)
{
	struct ep_memo_frame described;
	bool is_steady = ep_dso_info(walk->place.dso)->kind != EP_OBJECT_JIT;
	if (is_steady &&
	    ep_memo_describe(walk->context.arch, walk->rule, &walk->frame, &described)) {
		described.address = walk->frames[walk->count - 1].address;
		ep_vec_push(&walk->unwinder->new_frames, described);
	} else {
		walk->unwinder->new_frames.count = 0;
	}
}

/* True if the memo has the frame, and now gave it and its callers. */
static bool take_from_memo(struct walk *walk)
{
	struct ep_unwind_memo *memo = walk->input->memo;
	if (!memo || !ep_memo_meets(memo, walk->context.arch, &walk->frame) ||
	    walk->count + memo->frames.count > EP_MAX_STACK_DEPTH)
		return false;
	memo->reused = memo->frames.count;
	for (size_t i = memo->reused; i--;)
		walk->frames[walk->count++] =
			(struct ep_unwound_frame){ memo->frames.items[i].address, true,
						   memo->frames.items[i].sp };
	return true;
}

static void update_memo(struct walk *walk, struct ep_unwind_memo *memo, bool is_complete)
{
	const typeof(walk->unwinder->new_frames) *added = &walk->unwinder->new_frames;
	memo->frames.count = memo->reused;
	/* Without what the memo gave, the last of them must be one that ends every stack. */
	if (!is_complete || (!memo->reused && added->count && ep_vec_last(added)->pc_slot))
		return;
	for (size_t i = added->count; i--;)
		ep_vec_push(&memo->frames, added->items[i]);
}

static uint32_t use_rule(struct walk *walk, const struct ep_rule *rule)
{
	uint32_t number = ep_rule_store(&walk->rules->distinct, rule);
	walk->rule = ep_rule_at(&walk->rules->distinct, number);
	return number;
}

static enum ep_outcome step_with_recovery(struct walk *walk)
{
	struct ep_rule rule;
	struct ep_recovery_input input = describe_frame(walk, &rule);
	enum ep_outcome outcome = ep_recover(&walk->unwinder->recovery, &input, &walk->frame);
	use_rule(walk, &rule);
	return outcome == EP_FOUND ? ep_frame_step(&walk->context, walk->rule, &walk->frame)
				   : outcome;
}

/* Chooses the rule to step by. Returns whether that may skip the caller. */
static bool check_guess(struct walk *walk)
{
	struct ep_rule rule;
	struct ep_recovery_input input = describe_frame(walk, &rule);
	enum ep_verdict verdict =
		ep_check_guess(&walk->unwinder->conventions, &walk->unwinder->recovery, &input,
			       &walk->frame, walk->follows_record);
	if (verdict == EP_OWN_RECORD) {
		rule.flags &= ~(uint32_t)(EP_RULE_ASSUMED | EP_RULE_PUSHED_NOTHING);
		uint64_t pc = walk->frame.pc;
		struct ep_code_place place;
		uint32_t *kept = ep_find_caller(&input, &pc, walk->frame.is_return, &place);
		*kept = use_rule(walk, &rule);
	} else if (verdict == EP_NO_FRAME) {
		rule = ep_entry_rule(walk->context.arch);
		rule.flags |= EP_RULE_INFERRED;
		use_rule(walk, &rule);
	} else if (verdict != EP_KEEP_RULE) {
		rule = ep_frame_pointer_rule(walk->context.arch);
		rule.flags |= EP_RULE_ASSUMED;
		use_rule(walk, &rule);
	}
	return verdict == EP_SKIPS_CALLER;
}

static enum ep_stack_state walk_callers(struct walk *walk)
{
	struct ep_frame_state *frame = &walk->frame;
	while (!is_outermost(walk)) {
		if (walk->count == EP_MAX_STACK_DEPTH)
			return EP_STACK_TRUNCATED;
		walk->unwinder->recovery.vague_caller = 0;
		if (walk->rule->flags & EP_RULE_NEW_STACK)
			return leave_stack(walk);
		bool skips_caller = walk->rule->flags & (EP_RULE_ASSUMED | EP_RULE_INFERRED) &&
				    check_guess(walk);
		bool is_exact = !(walk->rule->flags & (EP_RULE_ONLY_RECORD | EP_RULE_INFERRED));
		walk->follows_record = walk->rule->flags & EP_RULE_ONLY_RECORD;
		enum ep_outcome outcome = ep_frame_step(&walk->context, walk->rule, frame);
		if (outcome == EP_UNUSABLE && walk->has_only_sp)
			outcome = step_with_recovery(walk);
		if (outcome == EP_OUTSIDE_DUMP)
			return leave_dump(walk);
		if (outcome != EP_FOUND)
			return follow_chain(walk, EP_STACK_BROKEN);
		/* Many coroutine libraries start a stack with zeros. A zero return address alone
		 * is no evidence, since a wrong rule often reads one. */
		if (!frame->pc && is_exact && is_zero(frame, walk->context.arch->fp))
			return EP_STACK_COMPLETE;
		if (is_exact && take_from_memo(walk))
			return EP_STACK_COMPLETE;
		size_t known = walk->count;
		if (skips_caller)
			add_gap(walk);
		if (!enter(walk, frame->pc, frame->is_return)) {
			walk->count = known;
			return EP_STACK_BROKEN;
		}
		if (walk->unwinder->recovery.vague_caller) /* Another call's line would mislead. */
			walk->frames[walk->count - 1].address =
				walk->unwinder->recovery.vague_caller + 1;
		else if (walk->input->memo)
			note_frame(walk);
		/* A wrong guess reads some function pointer, which looks just like this. */
		if (!is_exact && walk->rule->flags == EP_RULE_COROUTINE_START) {
			walk->count = known;
			return EP_STACK_BROKEN;
		}
	}
	return EP_STACK_COMPLETE;
}

static void load_registers(struct walk *walk)
{
	const struct ep_arch *arch = walk->context.arch;
	const struct ep_unwind_input *input = walk->input;
	struct ep_frame_state *frame = &walk->frame;
	for (unsigned i = 0; i < arch->register_count; i++)
		if (ep_register_get(&input->registers, input->register_mask, arch->perf_numbers[i],
				    &frame->registers[i]))
			frame->known |= EP_REGISTER_BIT(i);
	uint64_t others = 0;
	for (unsigned i = 0; i < arch->register_count; i++)
		others |= i == arch->sp ? 0 : frame->registers[i];
	walk->has_only_sp = !others;
	if (walk->has_only_sp)
		frame->known &= EP_REGISTER_BIT(arch->sp);
	walk->sampled_fp = frame->registers[arch->fp];
	walk->context.dump = (struct ep_stack_dump){ frame->registers[arch->sp], input->stack };
}

/* OCaml 5 runs a program in a fiber. The tables lead on from its first frame, by an expression, to
 * the runtime's start-up code on a stack that was not copied. */
static bool is_at_ocaml_start(const struct walk *walk)
{
	struct ep_symbol callee;
	return walk->rule->cfa.kind == EP_IS_EXPRESSION && walk->callee.dso &&
	       ep_dso_function(walk->callee.dso, walk->callee.address, &callee) && callee.name &&
	       strcmp(callee.name, "caml_program") == 0;
}

static enum ep_stack_state walk_stack(struct walk *walk)
{
	const struct ep_arch *arch = walk->context.arch;
	const struct ep_unwind_input *input = walk->input;
	struct ep_frame_state *frame = &walk->frame;
	if (!ep_register_get(&input->registers, input->register_mask, arch->perf_pc, &frame->pc))
		return EP_STACK_ABSENT;
	load_registers(walk);
	if (input->memo)
		ep_memo_check(input->memo, &walk->context.dump);
	if (input->registers.abi == PERF_SAMPLE_REGS_ABI_64 &&
	    frame->known & EP_REGISTER_BIT(arch->sp) && enter(walk, frame->pc, false)) {
		enum ep_stack_state state = walk_callers(walk);
		return state == EP_STACK_TRUNCATED && is_at_ocaml_start(walk) ? EP_STACK_COMPLETE
									      : state;
	}
	/* In execve the registers are still the old program's, whose code and stack are gone. */
	if (input->registers.abi == PERF_SAMPLE_REGS_ABI_64 && !input->stack.size)
		return EP_STACK_TRUNCATED;
	walk->frames[walk->count++] = (struct ep_unwound_frame){ frame->pc, false };
	return EP_STACK_BROKEN;
}

enum ep_stack_state ep_unwind(struct ep_unwinder *unwinder, const struct ep_unwind_input *input,
			      struct ep_unwound_frame *frames, size_t *count)
{
	struct ep_rules *rules = &unwinder->rules;
	struct walk walk = {
		.unwinder = unwinder,
		.rules = rules,
		.input = input,
		.context = { rules->arch, &rules->expressions },
		.frames = frames,
	};
	unwinder->new_frames.count = 0;
	if (input->memo)
		input->memo->reused = 0;
	enum ep_stack_state state = walk_stack(&walk);
	if (input->memo)
		update_memo(&walk, input->memo, state == EP_STACK_COMPLETE);
	*count = walk.count;
	return walk.has_gap && state == EP_STACK_COMPLETE ? EP_STACK_BROKEN : state;
}

bool ep_unwinder_skips_caller(struct ep_unwinder *unwinder, const struct ep_code_place *place,
			      bool is_return)
{
	struct ep_rules *rules = &unwinder->rules;
	uint32_t number = ep_rules_derive(rules, place, is_return, &(struct ep_code_place){ 0 });
	uint32_t flags = ep_rule_at(&rules->distinct, number)->flags;
	return flags & EP_RULE_PUSHED_NOTHING ||
	       !(flags & EP_RULE_OUTERMOST || ep_rules_has_record(rules, place, flags));
}
