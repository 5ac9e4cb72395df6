/* Every call leaves a return address. So a frame record is the innermost frame's own if no return
 * address lies below it. One that does may be left from a call that has ended, which proves
 * nothing.
 */
#include "lib/unwind/guess.h"

#include "lib/unwind/step.h"

#define LOWEST_CODE 4096
#define REGION_BITS 17
#define MAX_STACK_SIZE (1024 * EP_MIB)
#define NEARBY 128 /* Bytes of code. */

enum convention {
	KEEPS_RECORDS = 1,
	OMITS_RECORDS = 2,
};

struct check {
	struct ep_conventions *conventions;
	struct ep_recovery *recovery;
	const struct ep_recovery_input *input;
	const struct ep_arch *arch;
	const struct ep_stack_dump *dump;
	const struct ep_frame_state *frame;
};

static bool is_generated(const struct check *c)
{
	return ep_dso_info(c->input->place.dso)->kind == EP_OBJECT_JIT;
}

static uint64_t *convention_of(const struct check *c, bool of_region)
{
	uint32_t region = of_region ? 1 + (uint32_t)(c->frame->pc >> REGION_BITS) : 0;
	return ep_map_at(&c->conventions->seen,
			 ep_map_key(ep_dso_info(c->input->place.dso)->serial, region));
}

static void note_convention(const struct check *c, enum convention seen)
{
	if (!is_generated(c) || !c->frame->is_return)
		return;
	*convention_of(c, false) |= seen;
	*convention_of(c, true) |= seen;
}

/* A compiler gives a frame record either to all functions that make calls, or to none. A process
 * can have one of each kind, as a JVM does, but their code lies apart. */
static bool always_keeps_records(const struct check *c)
{
	return is_generated(c) && c->frame->is_return &&
	       (*convention_of(c, false) == KEEPS_RECORDS ||
		*convention_of(c, true) == KEEPS_RECORDS);
}

static bool find_call(const struct check *c, uint64_t word, struct ep_code_place *call)
{
	return word >= LOWEST_CODE && word - c->dump->start >= c->dump->bytes.size &&
	       ep_find_caller(c->input, &word, true, call);
}

/* An interpreter has subroutines, which are no functions. Without a name, only distance tells. */
static bool is_in_own_function(const struct check *c, uint64_t pc)
{
	const struct ep_code_place *own = &c->input->place;
	uint64_t distance = pc - c->frame->pc;
	struct ep_symbol function;
	if (ep_dso_function(own->dso, own->address, &function) && function.size)
		return own->address + c->frame->is_return + distance - 1 - function.start <
		       function.size;
	return c->frame->is_return && distance + NEARBY <= 2 * NEARBY;
}

/* What the call before this return address, if it is one, says of having entered the function. */
static enum ep_call_match match_word(const struct check *c, uint64_t word)
{
	struct ep_code_place call;
	return find_call(c, word, &call)
		       ? ep_recovery_match_call(c->recovery, c->arch, &call, &c->input->place)
		       : EP_CALLS_OTHER;
}

static bool may_be_caller(const struct check *c, uint64_t word)
{
	return match_word(c, word) != EP_CALLS_OTHER && !is_in_own_function(c, word);
}

static enum ep_verdict check_link_register(const struct check *c, uint64_t recorded)
{
	uint64_t link;
	if (c->frame->is_return || !ep_frame_register(c->frame, c->arch->link, &link) ||
	    (uint32_t)link == (uint32_t)recorded || !may_be_caller(c, link))
		return EP_FOLLOW_RECORD;
	return c->input->rule->flags & EP_RULE_PUSHED_NOTHING ? EP_NO_FRAME : EP_SKIPS_CALLER;
}

static enum ep_verdict check_record(const struct check *c, uint64_t fp)
{
	uint64_t sp = c->frame->registers[c->arch->sp], recorded = 0, word;
	bool is_in_dump = fp >= sp && ep_stack_dump_read(c->dump, fp + EP_WORD_SIZE, &recorded);
	if (c->arch->has_link_register)
		return check_link_register(c, recorded);
	if (fp - sp > MAX_STACK_SIZE)
		note_convention(c, OMITS_RECORDS);
	for (uint64_t slot = sp; slot < fp && ep_stack_dump_read(c->dump, slot, &word);
	     slot += EP_WORD_SIZE) {
		if (!may_be_caller(c, word))
			continue;
		if (slot == sp && is_in_dump && c->input->rule->flags & EP_RULE_PUSHED_NOTHING)
			return EP_NO_FRAME;
		return always_keeps_records(c) || match_word(c, recorded) == EP_CALLS_IT
			       ? EP_FOLLOW_RECORD
			       : EP_SKIPS_CALLER;
	}
	struct ep_code_place call;
	if (!is_in_dump || !find_call(c, recorded, &call))
		return EP_FOLLOW_RECORD;
	note_convention(c, KEEPS_RECORDS);
	return EP_OWN_RECORD;
}

/* Code may copy its return address before it makes its frame record, and an adapter between two
 * kinds of generated code may move the stack pointer. The record knows of both. */
static bool record_knows_better(const struct check *c, uint64_t fp, uint64_t caller_sp,
				bool follows_record)
{
	uint64_t recorded;
	if (!c->arch->record_is_at_top || caller_sp == fp + 2 * EP_WORD_SIZE ||
	    fp < c->frame->registers[c->arch->sp])
		return false;
	return (c->input->rule->cfa.base == c->arch->fp ||
		(is_generated(c) && follows_record && c->input->rule->flags & EP_RULE_HAS_RECORD &&
		 *convention_of(c, true) != OMITS_RECORDS)) &&
	       ep_stack_dump_read(c->dump, fp + EP_WORD_SIZE, &recorded) &&
	       match_word(c, recorded) != EP_CALLS_OTHER;
}

enum ep_verdict ep_check_guess(struct ep_conventions *conventions, struct ep_recovery *recovery,
			       const struct ep_recovery_input *input,
			       const struct ep_frame_state *frame, bool follows_record)
{
	const struct check c = { conventions,		recovery, input, input->context->arch,
				 &input->context->dump, frame };
	uint64_t fp;
	if (!ep_frame_register(frame, c.arch->fp, &fp))
		return EP_KEEP_RULE;
	if (input->rule->flags & EP_RULE_ASSUMED) {
		enum ep_verdict verdict = check_record(&c, fp);
		return verdict == EP_FOLLOW_RECORD ? EP_KEEP_RULE : verdict;
	}
	struct ep_frame_state caller = *frame;
	struct ep_code_place call;
	enum ep_outcome outcome = ep_frame_step(input->context, input->rule, &caller);
	uint64_t caller_sp = caller.registers[c.arch->sp];
	if (outcome == EP_OUTSIDE_DUMP)
		return EP_KEEP_RULE;
	if (outcome == EP_FOUND && find_call(&c, caller.pc, &call) &&
	    !record_knows_better(&c, fp, caller_sp, follows_record)) {
		if (!is_in_own_function(&c, caller.pc))
			note_convention(&c, caller_sp == fp + 2 * EP_WORD_SIZE ? KEEPS_RECORDS
									       : OMITS_RECORDS);
		return EP_KEEP_RULE;
	}
	enum ep_verdict verdict = check_record(&c, fp);
	return verdict == EP_OWN_RECORD ? EP_FOLLOW_RECORD : verdict;
}
