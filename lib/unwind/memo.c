#include "lib/unwind/memo.h"

static bool holds(const struct ep_stack_dump *dump, uint64_t slot, uint64_t value)
{
	uint64_t found;
	return !slot || (ep_stack_dump_read(dump, slot, &found) && found == value);
}

void ep_memo_check(struct ep_unwind_memo *memo, const struct ep_stack_dump *dump)
{
	const struct ep_memo_frame *frames = memo->frames.items;
	for (size_t i = 1; i < memo->frames.count; i++)
		if (!holds(dump, frames[i].pc_slot, frames[i - 1].pc) ||
		    !holds(dump, frames[i].fp_slot, frames[i - 1].fp))
			memo->frames.count = i;
}

static bool is_plain(const struct ep_arch *arch, const struct ep_frame_state *frame)
{
	return frame->is_return && !frame->sp_is_minimum &&
	       frame->known & EP_REGISTER_BIT(arch->fp);
}

bool ep_memo_meets(struct ep_unwind_memo *memo, const struct ep_arch *arch,
		   const struct ep_frame_state *frame)
{
	uint64_t sp = frame->registers[arch->sp];
	while (memo->frames.count && ep_vec_last(&memo->frames)->sp < sp)
		memo->frames.count--;
	if (!memo->frames.count)
		return false;
	const struct ep_memo_frame *known = ep_vec_last(&memo->frames);
	return known->sp == sp && known->pc == frame->pc &&
	       known->fp == frame->registers[arch->fp] && is_plain(arch, frame);
}

bool ep_memo_describe(const struct ep_arch *arch, const struct ep_rule *rule,
		      const struct ep_frame_state *frame, struct ep_memo_frame *described)
{
	*described = (struct ep_memo_frame){ frame->pc, frame->registers[arch->sp],
					     frame->registers[arch->fp] };
	if (!is_plain(arch, frame) || rule->flags == EP_RULE_OUTERMOST)
		return is_plain(arch, frame);
	if (rule->flags & ~(uint32_t)EP_RULE_HAS_RECORD || rule->cfa.kind != EP_IS_REGISTER ||
	    (rule->cfa.base != arch->sp && rule->cfa.base != arch->fp) ||
	    rule->return_address.kind != EP_AT_CFA)
		return false;
	uint64_t cfa = frame->registers[rule->cfa.base] + (uint64_t)(int64_t)rule->cfa.operand;
	described->pc_slot = cfa + (uint64_t)(int64_t)rule->return_address.operand;
	for (const struct ep_value_rule *saved = rule->saved; saved < rule->saved + rule->count;
	     saved++) {
		if (saved->target == arch->sp ||
		    (saved->target == arch->fp && saved->kind != EP_AT_CFA))
			return false;
		if (saved->target == arch->fp)
			described->fp_slot = cfa + (uint64_t)(int64_t)saved->operand;
	}
	return true;
}
