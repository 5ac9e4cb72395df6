#include "lib/unwind/golang.h"

/* How far the stack pointer is below where it was on entry, or -1. The program is a list of changes
 * to that value, each with the length of code that it holds for. */
static int32_t frame_size(const struct ep_go_table *table, const struct ep_go_function *function,
			  uint64_t address)
{
	struct ep_cursor program = function->sp_program;
	uint64_t size = UINT64_MAX, end = function->start;
	while (end <= address) {
		uint64_t change = ep_cursor_delta(&program);
		end += ep_cursor_varint(&program) * table->pc_unit;
		if (!change || program.overrun)
			return -1;
		size += change;
	}
	return size <= INT32_MAX ? (int32_t)size : -1;
}

static struct ep_rule plain_rule(const struct ep_arch *arch, int64_t size)
{
	bool is_linked = arch->has_link_register;
	int64_t return_offset = is_linked ? -size : -EP_WORD_SIZE;
	struct ep_rule rule = {
		.cfa = ep_location(EP_IS_REGISTER, arch->sp,
				   is_linked ? size : size + EP_WORD_SIZE),
		.return_address = is_linked && !size ? ep_location(EP_IS_REGISTER, arch->link, 0)
						     : ep_at_cfa(return_offset),
	};
	if (size) { /* The table does not say when the prologue has made the frame record. */
		rule.flags = EP_RULE_HAS_RECORD;
		ep_rule_save(&rule, arch->fp,
			     ep_location(EP_AT_CFA_IF_LINKED, 0, return_offset - EP_WORD_SIZE));
	}
	return rule;
}

/* Such a function moves to the thread's system stack. One with a frame record leads back to the
 * goroutine, unless it gives that up. The others are the first frame of that stack. */
static struct ep_rule switching_rule(const struct ep_arch *arch,
				     const struct ep_go_function *function, int32_t size,
				     bool is_return)
{
	if (size && strcmp(function->name, "runtime.mcall") != 0 &&
	    strcmp(function->name, "runtime.morestack") != 0)
		return ep_frame_pointer_rule(arch);
	/* If it was interrupted, nothing says which stack it is on. */
	return (struct ep_rule){ .flags = is_return ? EP_RULE_OUTERMOST : 0 };
}

bool ep_go_rule(const struct ep_arch *arch, const struct ep_go_table *table, uint64_t address,
		bool is_return, struct ep_rule *rule)
{
	struct ep_go_function function;
	if (!ep_go_table_find(table, address, &function))
		return false;
	int32_t size = frame_size(table, &function, address);
	if (size < 0)
		return false;
	if (function.flags & EP_GO_TOP_FRAME)
		*rule = (struct ep_rule){ .flags = EP_RULE_OUTERMOST };
	else if (function.flags & EP_GO_WRITES_SP)
		*rule = switching_rule(arch, &function, size, is_return);
	else
		*rule = plain_rule(arch, size);
	return true;
}
