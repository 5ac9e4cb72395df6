#include "lib/unwind/golang.h"

#define MAX_PARENT_DISTANCE 256 /* In functions, and in pieces of padding. */
#define FUNCTION_ALIGNMENT 16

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

/* Such a function moves to the thread's system stack. mcall() gives up its goroutine, so the
 * scheduler has no other callers. morestack() may do the same, and nothing says whether it has. */
static struct ep_rule switching_rule(const struct ep_arch *arch,
				     const struct ep_go_function *function, int32_t size,
				     bool is_return)
{
	if (strcmp(function->name, "runtime.mcall") == 0)
		return (struct ep_rule){ .flags = is_return ? EP_RULE_OUTERMOST : 0 };
	if (strcmp(function->name, "runtime.morestack") == 0)
		return (struct ep_rule){ 0 };
	if (!size) /* If it was interrupted, nothing says which stack it is on. */
		return (struct ep_rule){ .flags = is_return ? EP_RULE_NEW_STACK : 0 };
	struct ep_rule rule = ep_frame_pointer_rule(arch);
	rule.flags |= is_return ? 0 : EP_RULE_ASSUMED;
	return rule;
}

bool ep_go_rule(const struct ep_arch *arch, const struct ep_go_table *table, uint64_t address,
		bool is_return, struct ep_rule *rule)
{
	struct ep_go_function function;
	if (!ep_go_table_find(table, address, &function))
		return false;
	/* How far the stack pointer is below where it was on entry. */
	int32_t size = ep_go_value_at(table, &function, function.sp_program, address);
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

/* The closure f.func2 is linked after f, among f's other closures. */
uint64_t ep_go_closure_parent(struct ep_dso *dso, uint64_t address)
{
	struct ep_symbol function;
	const char *suffix = ep_dso_function(dso, address, &function) && function.name
				     ? strstr(function.name, ".func")
				     : NULL;
	if (!suffix || suffix[strlen(".func") + strspn(suffix + strlen(".func"), "0123456789")])
		return 0;
	EP_AUTO_FREE char *parent = ep_strndup(function.name, (size_t)(suffix - function.name));
	address = function.start;
	for (int steps = 0; steps < MAX_PARENT_DISTANCE; steps++) {
		address -= FUNCTION_ALIGNMENT;
		if (!ep_dso_function(dso, address, &function))
			continue;
		if (function.name && strcmp(function.name, parent) == 0)
			return function.start;
		address = function.start;
	}
	return 0;
}
