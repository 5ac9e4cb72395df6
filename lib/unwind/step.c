#include "lib/unwind/step.h"

#include "lib/unwind/expression.h"

static enum ep_outcome read_word(const struct ep_step_context *context, uint64_t address,
				 uint64_t *value)
{
	return ep_stack_dump_read(&context->dump, address, value) ? EP_FOUND : EP_OUTSIDE_DUMP;
}

static inline enum ep_outcome fetch(const struct ep_step_context *context,
				    struct ep_value_rule location,
				    const struct ep_frame_state *frame, uint64_t cfa,
				    uint64_t *value)
{
	uint64_t operand = (uint64_t)(int64_t)location.operand;
	switch (location.kind) {
	case EP_AT_CFA:
	case EP_AT_CFA_IF_LINKED:
		return read_word(context, cfa + operand, value);
	case EP_IS_CFA:
		*value = cfa + operand;
		return EP_FOUND;
	case EP_IS_REGISTER:
		if (!ep_frame_register(frame, location.base, value))
			return EP_UNUSABLE;
		*value += operand;
		return EP_FOUND;
	case EP_IS_EXPRESSION:
		return ep_expression_run(context, (uint32_t)operand, frame, cfa, value);
	case EP_AT_EXPRESSION: {
		enum ep_outcome outcome =
			ep_expression_run(context, (uint32_t)operand, frame, cfa, value);
		return outcome == EP_FOUND ? read_word(context, *value, value) : outcome;
	}
	default:
		return EP_UNUSABLE;
	}
}

/* Compilers do not say when an epilogue has popped a register, so its rule goes on naming a slot
 * that is no longer part of the frame. */
static bool was_restored(const struct ep_step_context *context, struct ep_value_rule location,
			 const struct ep_frame_state *frame, uint64_t cfa)
{
	uint64_t sp = frame->registers[context->arch->sp];
	uint64_t slot = cfa + (uint64_t)(int64_t)location.operand;
	if (location.kind == EP_AT_CFA)
		return slot < sp && cfa >= sp;
	return location.kind == EP_AT_EXPRESSION &&
	       ep_expression_run(context, (uint32_t)location.operand, frame, cfa, &slot) ==
		       EP_FOUND &&
	       (slot < sp || slot >= cfa);
}

static inline bool is_unchanged(const struct ep_step_context *context, const struct ep_rule *rule,
				struct ep_value_rule location, const struct ep_frame_state *frame,
				uint64_t cfa)
{
	if (location.kind == EP_AT_CFA_IF_LINKED) {
		uint64_t link;
		if (!ep_frame_register(frame, location.target, &link))
			return !frame->is_return; /* A function in a call has made its record. */
		return link != cfa + (uint64_t)(int64_t)location.operand;
	}
	return !frame->is_return && !(rule->flags & EP_RULE_SIGNAL) &&
	       was_restored(context, location, frame, cfa);
}

enum ep_outcome ep_frame_cfa(const struct ep_step_context *context, const struct ep_rule *rule,
			     const struct ep_frame_state *frame, uint64_t *cfa)
{
	const struct ep_arch *arch = context->arch;
	if (!frame->sp_is_minimum || rule->cfa.kind != EP_IS_REGISTER || rule->cfa.base != arch->sp)
		return fetch(context, rule->cfa, frame, 0, cfa);

	/* Without a stack pointer, work back from where the rule puts the frame record. */
	if (!(rule->flags & EP_RULE_HAS_RECORD) || !ep_frame_register(frame, arch->fp, cfa))
		return EP_UNUSABLE;
	*cfa += EP_WORD_SIZE - (uint64_t)(int64_t)rule->return_address.operand;
	return EP_FOUND;
}

/* A caller's frame lies at a higher address, so a walk through garbage cannot loop. Only a function
 * that is not in a call can have an empty frame. */
static bool moves_outwards(const struct ep_rule *rule, const struct ep_frame_state *frame,
			   uint64_t sp, uint64_t caller_sp)
{
	return caller_sp > sp || (caller_sp == sp && !frame->is_return) ||
	       rule->flags & EP_RULE_SIGNAL;
}

enum ep_outcome ep_frame_step(const struct ep_step_context *context, const struct ep_rule *rule,
			      struct ep_frame_state *frame)
{
	const struct ep_arch *arch = context->arch;
	uint64_t cfa, pc;
	enum ep_outcome outcome = ep_frame_cfa(context, rule, frame, &cfa);
	if (outcome == EP_FOUND)
		outcome = fetch(context, rule->return_address, frame, cfa, &pc);
	if (outcome != EP_FOUND)
		return outcome;

	uint64_t values[EP_MAX_REGISTERS], caller_sp = cfa;
	uint32_t known = frame->known & arch->callee_saved;
	for (uint32_t i = 0; i < rule->count; i++) {
		struct ep_value_rule location = rule->saved[i];
		uint32_t bit = EP_REGISTER_BIT(location.target);
		values[i] = frame->registers[location.target];
		if (location.target == arch->sp) {
			outcome = fetch(context, location, frame, cfa, &caller_sp);
			if (outcome != EP_FOUND)
				return outcome;
		} else if (location.kind == EP_AT_CFA && frame->is_return) { /* Nearly always. */
			uint64_t slot = cfa + (uint64_t)(int64_t)location.operand;
			bool found = ep_stack_dump_read(&context->dump, slot, &values[i]);
			known = found ? known | bit : known & ~bit;
		} else if (!is_unchanged(context, rule, location, frame, cfa)) {
			bool found = fetch(context, location, frame, cfa, &values[i]) == EP_FOUND;
			known = found ? known | bit : known & ~bit;
		}
	}
	if (!moves_outwards(rule, frame, frame->registers[arch->sp], caller_sp))
		return EP_UNUSABLE;

	for (uint32_t i = 0; i < rule->count; i++)
		frame->registers[rule->saved[i].target] = values[i];
	if (rule->flags & EP_RULE_ONLY_RECORD)
		known &= EP_REGISTER_BIT(arch->fp);
	frame->sp_is_minimum = rule->flags & EP_RULE_ONLY_RECORD && !arch->record_is_at_top;
	frame->known = frame->sp_is_minimum ? known : known | EP_REGISTER_BIT(arch->sp);
	frame->registers[arch->sp] = caller_sp;
	frame->pc = pc;
	frame->is_return = !(rule->flags & EP_RULE_SIGNAL);
	return EP_FOUND;
}
