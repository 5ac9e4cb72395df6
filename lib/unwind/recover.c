/* A stack holds the return addresses of calls that ended long ago, so that a word looks like one
 * proves nothing. A value is taken only if the calls before the return addresses that it leads to
 * enter the very functions that it leads through. */
#include "lib/unwind/recover.h"

#include "lib/unwind/golang.h"
#include "lib/unwind/prologue.h"
#include "lib/unwind/step.h"

#define MAX_REMEMBERED (1 << 16)
#define MAX_TRIALS 256
#define MAX_TRIAL_DEPTH 64
#define MAX_START_FRAMES 3 /* Those that call main() or a thread's function. */
#define MAX_FRAME_SIZE (1024 * EP_MIB)
#define MAX_LEAF_CALLER_SIZE (16 * EP_KIB)

struct search {
	struct ep_recovery *recovery;
	const struct ep_recovery_input *input;
	const struct ep_arch *arch;
	unsigned trials;
};

/* What a walk from a candidate found. */
struct trial {
	bool is_consistent;
	enum ep_call_match matches[2]; /* Of the first two callers. */
	size_t depth;
	bool is_complete, is_recursive;
};

enum question {
	FRAME_SIZE,
	CALL_MATCH,
	LEAF_CALLS
};

/* Returns where the answer is kept, until the next call. It is 0 at first. */
static uint64_t *answer_to(struct search *s, enum question question, const struct ep_code_place *a,
			   const struct ep_code_place *b)
{
	const uint64_t key[] = { question, ep_dso_info(a->dso)->serial, a->address,
				 ep_dso_info(b->dso)->serial, b->address };
	return ep_map_at(&s->recovery->answers,
			 ep_pool_add(&s->recovery->questions, key, sizeof(key)));
}

static enum ep_call_match match_call(struct search *s, const struct ep_code_place *call,
				     const struct ep_code_place *callee)
{
	uint64_t *answer = answer_to(s, CALL_MATCH, call, callee);
	if (!*answer)
		*answer = 1 + ep_call_match(s->arch, call, callee);
	return (enum ep_call_match)(*answer - 1);
}

static void forget_if_full(struct ep_recovery *recovery)
{
	if (recovery->answers.used > MAX_REMEMBERED)
		ep_recovery_free(recovery);
}

enum ep_call_match ep_recovery_match_call(struct ep_recovery *recovery, const struct ep_arch *arch,
					  const struct ep_code_place *call,
					  const struct ep_code_place *callee)
{
	forget_if_full(recovery);
	return match_call(&(struct search){ recovery, .arch = arch }, call, callee);
}

uint32_t *ep_find_caller(const struct ep_recovery_input *input, uint64_t *pc, bool is_return,
			 struct ep_code_place *place)
{
	const struct ep_unwind_input *sample = input->sample;
	for (const uint64_t *mask = input->context->arch->address_masks; *mask; mask++) {
		uint32_t *rule = sample->find_code(sample->context, *pc & *mask, is_return, place);
		if (rule) {
			*pc &= *mask;
			return rule;
		}
	}
	return NULL;
}

static void set_register(struct ep_frame_state *frame, unsigned number, uint64_t value)
{
	frame->registers[number] = value;
	frame->known |= EP_REGISTER_BIT(number);
}

static bool lacks(const struct ep_frame_state *frame, struct ep_value_rule value)
{
	return value.kind == EP_IS_REGISTER && value.base < EP_MAX_REGISTERS &&
	       !(frame->known & EP_REGISTER_BIT(value.base));
}

/* Where a frame has one size, the stack pointer gives its CFA, and so the register that holds it.
 */
static bool recover_from_size(struct search *s, const struct ep_code_place *place,
			      const struct ep_rule *rule, struct ep_frame_state *frame)
{
	uint64_t sp;
	if (!lacks(frame, rule->cfa) || !ep_frame_register(frame, s->arch->sp, &sp))
		return false;
	uint64_t *answer = answer_to(s, FRAME_SIZE, place, place);
	if (!*answer)
		*answer = 1 + (uint64_t)ep_prologue_frame_size(
				      &(struct ep_code){ s->arch, place->dso }, place->address);
	uint64_t size = *answer - 1;
	if (!size || (int64_t)size < rule->cfa.operand)
		return false;
	set_register(frame, rule->cfa.base, sp + size - (uint64_t)(int64_t)rule->cfa.operand);
	return true;
}

static bool is_same_function(const struct ep_code_place *a, const struct ep_code_place *b)
{
	struct ep_symbol function;
	return a->dso == b->dso && ep_dso_function(a->dso, a->address, &function) &&
	       b->address - function.start < function.size;
}

static bool has_wild_cfa(const struct search *s, const struct ep_rule *rule,
			 const struct ep_frame_state *frame)
{
	uint64_t cfa;
	return ep_frame_cfa(s->input->context, rule, frame, &cfa) == EP_FOUND &&
	       cfa - frame->registers[s->arch->sp] > MAX_FRAME_SIZE;
}

/* Walks at most `depth` frames on from one whose missing register has been filled in. */
static struct trial try_frame(struct search *s, struct ep_frame_state frame, size_t depth)
{
	const struct ep_recovery_input *input = s->input;
	const struct ep_rule *rule = input->rule;
	struct ep_code_place callee = input->place, place;
	struct trial trial = { 0 };
	while (trial.depth < depth && !trial.is_complete) {
		if (trial.depth)
			recover_from_size(s, &callee, rule, &frame);
		/* What a guessed rule leads to speaks neither for the candidate nor against it. */
		if (trial.depth && rule->flags & (EP_RULE_ONLY_RECORD | EP_RULE_INFERRED))
			break;
		if (has_wild_cfa(s, rule, &frame))
			return trial;
		if (ep_frame_step(input->context, rule, &frame) != EP_FOUND)
			break;
		uint32_t *number = ep_find_caller(input, &frame.pc, frame.is_return, &place);
		enum ep_call_match match = !number	      ? EP_CALLS_OTHER
					   : !frame.is_return ? EP_MAY_CALL
							      : match_call(s, &place, &callee);
		if (!number || (match == EP_CALLS_OTHER && !trial.depth && depth > 1))
			return trial;
		if (!*number)
			*number = ep_rules_derive(input->rules, &place, frame.is_return, &callee);
		rule = ep_rule_at(&input->rules->distinct, *number);
		s->trials += !trial.depth;
		if (match == EP_CALLS_OTHER && !(rule->flags & EP_RULE_NOT_CALLED))
			return trial;
		if (trial.depth < EP_ARRAY_LEN(trial.matches))
			trial.matches[trial.depth] = match;
		trial.depth++;
		trial.is_recursive |= is_same_function(&place, &input->place);
		trial.is_complete = rule->flags & (EP_RULE_OUTERMOST | EP_RULE_AFTER_CLEARED_FP);
		callee = place;
	}
	trial.is_consistent = trial.depth;
	return trial;
}

/* A call through a pointer could have entered any function, and the frames below it may be stale.
 * None is where only the code that starts a thread is left. */
static bool is_proven(const struct search *s, const struct trial *trial)
{
	if (trial->matches[0] == EP_CALLS_IT)
		return true;
	return trial->is_complete && trial->depth <= MAX_START_FRAMES && !trial->is_recursive &&
	       !(s->input->rule->flags & EP_RULE_ONLY_RECORD);
}

/* For a frame of varying size. The lowest candidate that is consistent decides, since every higher
 * one would leave out a frame. */
static enum ep_outcome search_frame_pointer(struct search *s, struct ep_frame_state *frame)
{
	const struct ep_stack_dump *dump = &s->input->context->dump;
	struct ep_value_rule cfa = s->input->rule->cfa;
	unsigned base = lacks(frame, cfa) ? cfa.base : s->arch->fp;
	if (frame->known & EP_REGISTER_BIT(base))
		return EP_UNUSABLE;
	struct ep_frame_state candidate = *frame;
	for (uint64_t value = frame->registers[s->arch->sp];
	     value - dump->start < dump->bytes.size && s->trials < MAX_TRIALS;
	     value += EP_WORD_SIZE) {
		set_register(&candidate, base, value);
		struct trial trial = try_frame(s, candidate, MAX_TRIAL_DEPTH);
		if (!trial.is_consistent)
			continue;
		if (!is_proven(s, &trial))
			break;
		*frame = candidate;
		return EP_FOUND;
	}
	return EP_UNUSABLE;
}

/* The calls to the leaf in a function, as addresses in its object. */
static struct ep_bytes leaf_calls_in(struct search *s, const struct ep_code_place *function)
{
	const struct ep_code_place *leaf = &s->input->place;
	uint64_t *answer = answer_to(s, LEAF_CALLS, function, leaf);
	if (!*answer) {
		ep_u64_vec calls = { 0 };
		ep_calls_to(s->arch, function, leaf, &calls);
		*answer = 1 + (uint64_t)(calls.count ? ep_pool_add(&s->recovery->lists, calls.items,
								   calls.count * EP_WORD_SIZE)
						     : 0);
		ep_vec_free(&calls);
	}
	return *answer > 1 ? ep_pool_get(&s->recovery->lists, (uint32_t)*answer - 1)
			   : (struct ep_bytes){ 0 };
}

/* The same for the function that this call entered. */
static struct ep_bytes leaf_calls_behind(struct search *s, const struct ep_code_place *call,
					 struct ep_code_place *function)
{
	return ep_call_target(s->arch, call, s->input->place.dso, function)
		       ? leaf_calls_in(s, function)
		       : (struct ep_bytes){ 0 };
}

/* A leaf's return address is in no memory. Its caller's is, and the call before that names the
 * caller, whose code has the call to the leaf. */
static enum ep_outcome search_link(struct search *s, struct ep_frame_state *frame)
{
	const struct ep_recovery_input *input = s->input;
	uint64_t sp = frame->registers[s->arch->sp], pc;
	struct ep_frame_state candidate = *frame;
	for (uint64_t slot = sp; slot - sp < MAX_LEAF_CALLER_SIZE && s->trials < MAX_TRIALS &&
				 ep_stack_dump_read(&input->context->dump, slot, &pc);
	     slot += EP_WORD_SIZE) {
		struct ep_code_place call, function;
		if (!ep_find_caller(input, &pc, true, &call))
			continue;
		struct ep_bytes calls = leaf_calls_behind(s, &call, &function);
		/* Where the caller's object is mapped: it is that of the call, or the leaf's. */
		uint64_t bias = calls.size && function.dso == call.dso
					? pc - 1 - call.address
					: frame->pc - input->place.address;
		for (size_t at = 0; at < calls.size; at += EP_WORD_SIZE) {
			set_register(&candidate, input->rule->return_address.base,
				     bias + ep_load(calls.data + at, EP_WORD_SIZE) + 1);
			struct trial trial = try_frame(s, candidate, MAX_TRIAL_DEPTH);
			if (trial.is_consistent && trial.matches[1] == EP_CALLS_IT) {
				if (calls.size > EP_WORD_SIZE)
					s->recovery->vague_caller = bias + function.address;
				*frame = candidate;
				return EP_FOUND;
			}
		}
	}
	return EP_UNUSABLE;
}

uint64_t ep_recover_call(struct ep_recovery *recovery, const struct ep_recovery_input *input,
			 const struct ep_code_place *callee, uint64_t pc)
{
	struct search s = { recovery, input, input->context->arch };
	struct ep_dso *dso = input->place.dso;
	struct ep_code_place call, function;
	forget_if_full(recovery);
	struct ep_bytes calls = { 0 };
	if (ep_find_caller(input, &pc, true, &call) && call.dso == dso)
		calls = leaf_calls_behind(&s, &call, &function);
	if (!calls.size && callee->dso == dso) {
		function =
			(struct ep_code_place){ dso, ep_go_closure_parent(dso, callee->address) };
		calls = leaf_calls_in(&s, &function);
	}
	return !calls.size		    ? 0
	       : calls.size == EP_WORD_SIZE ? ep_load(calls.data, EP_WORD_SIZE)
					    : function.address;
}

enum ep_outcome ep_recover(struct ep_recovery *recovery, const struct ep_recovery_input *input,
			   struct ep_frame_state *frame)
{
	struct search s = { recovery, input, input->context->arch };
	const struct ep_rule *rule = input->rule;
	forget_if_full(recovery);
	if (lacks(frame, rule->return_address))
		return s.arch->has_link_register && !frame->is_return ? search_link(&s, frame)
								      : EP_UNUSABLE;
	struct ep_frame_state sized = *frame;
	if (recover_from_size(&s, &input->place, rule, &sized)) {
		struct ep_frame_state caller = sized;
		if (ep_frame_step(input->context, rule, &caller) == EP_OUTSIDE_DUMP ||
		    try_frame(&s, sized, 1).is_consistent) {
			*frame = sized;
			return EP_FOUND;
		}
	}
	return search_frame_pointer(&s, frame);
}

void ep_recovery_free(struct ep_recovery *recovery)
{
	ep_pool_free(&recovery->questions);
	ep_map_free(&recovery->answers);
	ep_pool_free(&recovery->lists);
}
