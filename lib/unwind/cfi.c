#include "lib/unwind/cfi.h"

#include <dwarf.h>

#include "lib/unwind/expression.h"

/* One row of the table, as libdw has worked it out. */
struct row {
	const struct ep_arch *arch;
	Dwarf_Frame *frame;
	struct ep_pool *expressions;
};

enum column {
	COLUMN_UNDEFINED,
	COLUMN_SAME,
	COLUMN_MOVED,
};

static struct ep_value_rule in_register(uint64_t number, uint64_t offset)
{
	if (number >= EP_MAX_REGISTERS)
		return (struct ep_value_rule){ EP_LOST };
	return ep_location(EP_IS_REGISTER, (unsigned)number, (int64_t)offset);
}

static struct ep_value_rule read_cfa(const struct row *row)
{
	Dwarf_Op *ops;
	size_t count;
	if (dwarf_frame_cfa(row->frame, &ops, &count) != 0 || !count)
		return (struct ep_value_rule){ EP_LOST };
	if (count == 1 && ops->atom == DW_OP_bregx)
		return in_register(ops->number, ops->number2);
	return ep_location(EP_IS_EXPRESSION, 0, ep_expression_add(row->expressions, ops, count));
}

/* libdw spells even the plain rules as expressions. */
static struct ep_value_rule reduce(const struct row *row, const Dwarf_Op *ops, size_t count)
{
	if (count == 1 && ops->atom == DW_OP_regx)
		return in_register(ops->number, 0);
	bool is_value = ops[count - 1].atom == DW_OP_stack_value;
	count -= is_value;
	if (ops->atom == DW_OP_call_frame_cfa &&
	    (count == 1 || (count == 2 && ops[1].atom == DW_OP_plus_uconst)))
		return ep_location(is_value ? EP_IS_CFA : EP_AT_CFA, 0,
				   count == 2 ? (int64_t)ops[1].number : 0);
	return ep_location(is_value ? EP_IS_EXPRESSION : EP_AT_EXPRESSION, 0,
			   ep_expression_add(row->expressions, ops, count));
}

static enum column read_column(const struct row *row, int number, struct ep_value_rule *location)
{
	Dwarf_Op room[3], *ops;
	size_t count;
	*location = (struct ep_value_rule){ EP_LOST };
	if (dwarf_frame_register(row->frame, number, room, &ops, &count) != 0)
		return COLUMN_MOVED;
	if (!count)
		return ops ? COLUMN_UNDEFINED : COLUMN_SAME;
	*location = reduce(row, ops, count);
	return COLUMN_MOVED;
}

/* "Undefined" counts as unchanged: it is also what libdw says of a register that the table does not
 * mention, and its defaults for x86-64 leave out %rbx. */
static void read_registers(const struct row *row, struct ep_rule *rule)
{
	const struct ep_arch *arch = row->arch;
	uint32_t wanted = rule->flags & EP_RULE_SIGNAL
				  ? UINT32_MAX
				  : arch->callee_saved | EP_REGISTER_BIT(arch->sp);
	for (int number = 0; number < arch->register_count; number++) {
		struct ep_value_rule location;
		if (!(wanted & EP_REGISTER_BIT(number)) ||
		    read_column(row, number, &location) != COLUMN_MOVED)
			continue;
		if (number != arch->sp || location.kind != EP_IS_CFA || location.operand)
			ep_rule_save(rule, (unsigned)number, location);
	}
}

/* No function keeps its return address in its caller's frame. A table that says so has left a push
 * out of the CFA, as glibc's does for the PLT's push in aarch64's _dl_runtime_resolve. */
static void correct_omitted_push(const struct ep_arch *arch, struct ep_rule *rule)
{
	const int32_t pushed = 2 * EP_WORD_SIZE;
	if (!arch->has_link_register || rule->flags || ep_rule_find(rule, arch->sp) ||
	    rule->cfa.kind != EP_IS_REGISTER || rule->cfa.base != arch->sp ||
	    rule->return_address.kind != EP_AT_CFA || rule->return_address.operand != EP_WORD_SIZE)
		return;
	rule->cfa = ep_location(EP_IS_REGISTER, arch->sp, (int64_t)rule->cfa.operand + pushed);
	rule->return_address.operand -= pushed;
	for (struct ep_value_rule *at = rule->saved; at < rule->saved + rule->count; at++)
		if (at->kind == EP_AT_CFA && at->operand > INT32_MIN + pushed)
			at->operand -= pushed;
}

bool ep_cfi_rule(const struct ep_arch *arch, Dwarf_CFI *cfi, uint64_t address,
		 struct ep_pool *expressions, struct ep_rule *rule, uint64_t *row_end)
{
	Dwarf_Frame *frame;
	if (!cfi || dwarf_cfi_addrframe(cfi, address, &frame) != 0)
		return false;
	struct row row = { arch, frame, expressions };
	bool is_signal = false;
	int return_column = dwarf_frame_info(frame, NULL, row_end, &is_signal);

	*rule = (struct ep_rule){ .flags = is_signal ? EP_RULE_SIGNAL | EP_RULE_NOT_CALLED : 0 };
	enum column column = read_column(&row, return_column, &rule->return_address);
	/* A return column other than the usual one starts out undefined, and means "in there". */
	if (column == COLUMN_UNDEFINED && return_column == arch->link) {
		rule->flags = EP_RULE_OUTERMOST;
	} else {
		if (column != COLUMN_MOVED)
			rule->return_address = in_register((uint64_t)return_column, 0);
		rule->cfa = read_cfa(&row);
		read_registers(&row, rule);
		correct_omitted_push(arch, rule);
	}
	free(frame);
	return true;
}

struct ep_extra_cfi ep_extra_cfi_open(const struct ep_arch *arch, struct ep_dso *dso,
				      uint64_t address)
{
	struct ep_extra_cfi extra = { 0 };
	struct ep_view_section section = { ".eh_frame" };
	section.bytes = ep_dso_extra_eh_frame(dso, address, &section.address);
	if (section.bytes.size) {
		extra.view = ep_elf_view_open(arch->elf_machine, &section, 1);
		extra.cfi = dwarf_getcfi_elf(extra.view.elf);
	}
	return extra;
}

void ep_extra_cfi_close(struct ep_extra_cfi *extra)
{
	dwarf_cfi_end(extra->cfi);
	ep_elf_view_close(&extra->view);
}
