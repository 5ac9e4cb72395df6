#include "lib/unwind/cfi.h"

#include <dwarf.h>

#include "lib/unwind/expression.h"

#define MOST_REMEMBERED 16
#define OPERAND_BITS 0x3f /* Of the three opcodes that carry one. */
#define RETURN_COLUMN EP_MAX_REGISTERS
#define EP_CFA_NEGATE_RA_STATE_WITH_PC 0x2c /* Older headers lack it. */

/* Besides enum ep_location_kind. */
enum {
	UNCHANGED = EP_IS_EXPRESSION + 1,
	UNDEFINED
};

/* One row of the table that a program describes. */
struct row {
	uint64_t cfa_register, cfa_offset;
	uint32_t cfa_expression; /* Counts instead of those, unless it is 0. */
	struct ep_value_rule columns[RETURN_COLUMN + 1];
};

struct program {
	const struct ep_fde *fde;
	struct ep_pool *expressions;
	struct ep_cursor c;
	uint64_t location;
	struct row row, initial;
	size_t depth;
	struct row *remembered;
};

static struct ep_value_rule in_register(uint64_t number, uint64_t offset)
{
	if (number >= EP_MAX_REGISTERS)
		return (struct ep_value_rule){ EP_LOST };
	return ep_location(EP_IS_REGISTER, (unsigned)number, (int64_t)offset);
}

/* Vector registers and the like have no column here, as no stack depends on them. */
static void set_column(struct program *p, uint64_t number, struct ep_value_rule rule)
{
	if (number < EP_MAX_REGISTERS)
		p->row.columns[number] = rule;
	if (number == p->fde->return_column)
		p->row.columns[RETURN_COLUMN] = rule;
}

static void restore_column(struct program *p, uint64_t number)
{
	set_column(p, number, p->initial.columns[EP_MIN(number, RETURN_COLUMN)]);
}

static struct ep_value_rule from_cfa(const struct program *p, enum ep_location_kind kind,
				     uint64_t factor)
{
	return ep_location(kind, 0, (int64_t)(factor * p->fde->data_alignment));
}

static uint32_t take_expression(struct program *p)
{
	uint32_t number = ep_expression_add(p->expressions, ep_cursor_blob(&p->c));
	if (!number)
		ep_cursor_fail(&p->c);
	return number;
}

/* For the opcodes whose first operand is the register that they give a rule for. */
static struct ep_value_rule take_rule(struct program *p, uint8_t opcode)
{
	struct ep_cursor *c = &p->c;
	switch (opcode) {
	case DW_CFA_undefined:
		return (struct ep_value_rule){ UNDEFINED };
	case DW_CFA_same_value:
		return (struct ep_value_rule){ UNCHANGED };
	case DW_CFA_register:
		return in_register(ep_cursor_varint(c), 0);
	case DW_CFA_offset_extended:
		return from_cfa(p, EP_AT_CFA, ep_cursor_varint(c));
	case DW_CFA_offset_extended_sf:
		return from_cfa(p, EP_AT_CFA, ep_cursor_signed_varint(c));
	case DW_CFA_GNU_negative_offset_extended:
		return from_cfa(p, EP_AT_CFA, 0 - ep_cursor_varint(c));
	case DW_CFA_val_offset:
		return from_cfa(p, EP_IS_CFA, ep_cursor_varint(c));
	case DW_CFA_val_offset_sf:
		return from_cfa(p, EP_IS_CFA, ep_cursor_signed_varint(c));
	case DW_CFA_expression:
		return ep_location(EP_AT_EXPRESSION, 0, take_expression(p));
	case DW_CFA_val_expression:
		return ep_location(EP_IS_EXPRESSION, 0, take_expression(p));
	default:
		ep_cursor_fail(c);
		return (struct ep_value_rule){ EP_LOST };
	}
}

static void define_cfa(struct program *p, uint8_t opcode)
{
	bool is_factored = opcode == DW_CFA_def_cfa_sf || opcode == DW_CFA_def_cfa_offset_sf;
	if (opcode != DW_CFA_def_cfa_offset && opcode != DW_CFA_def_cfa_offset_sf) {
		p->row.cfa_register = ep_cursor_varint(&p->c);
		p->row.cfa_expression = 0;
	}
	if (opcode != DW_CFA_def_cfa_register)
		p->row.cfa_offset =
			is_factored ? ep_cursor_signed_varint(&p->c) * p->fde->data_alignment
				    : ep_cursor_varint(&p->c);
}

static void execute_plain(struct program *p, uint8_t opcode)
{
	struct ep_cursor *c = &p->c;
	switch (opcode) {
	case DW_CFA_nop:
	case DW_CFA_AARCH64_negate_ra_state: /* The unwinder finds a signature by itself. */
	case EP_CFA_NEGATE_RA_STATE_WITH_PC:
		break;
	case DW_CFA_GNU_args_size:
		ep_cursor_varint(c);
		break;
	case DW_CFA_set_loc:
		p->location = ep_fde_take_address(p->fde, c);
		break;
	case DW_CFA_advance_loc1:
	case DW_CFA_advance_loc2:
	case DW_CFA_advance_loc4:
		p->location += ep_cursor_number(c, (size_t)1 << (opcode - DW_CFA_advance_loc1)) *
			       p->fde->code_alignment;
		break;
	case DW_CFA_def_cfa:
	case DW_CFA_def_cfa_sf:
	case DW_CFA_def_cfa_register:
	case DW_CFA_def_cfa_offset:
	case DW_CFA_def_cfa_offset_sf:
		define_cfa(p, opcode);
		break;
	case DW_CFA_def_cfa_expression:
		p->row.cfa_expression = take_expression(p);
		break;
	case DW_CFA_restore_extended:
		restore_column(p, ep_cursor_varint(c));
		break;
	case DW_CFA_remember_state:
		if (p->depth < MOST_REMEMBERED)
			p->remembered[p->depth++] = p->row;
		else
			ep_cursor_fail(c);
		break;
	case DW_CFA_restore_state:
		if (p->depth)
			p->row = p->remembered[--p->depth];
		else
			ep_cursor_fail(c);
		break;
	default: {
		uint64_t number = ep_cursor_varint(c);
		set_column(p, number, take_rule(p, opcode));
	}
	}
}

static bool run(struct program *p, struct ep_bytes instructions, uint64_t address)
{
	p->c = ep_cursor_over(instructions.data, instructions.size);
	while (p->c.left && p->location <= address) {
		uint8_t opcode = ep_cursor_u8(&p->c), operand = opcode & OPERAND_BITS;
		switch (opcode - operand) {
		case DW_CFA_advance_loc:
			p->location += operand * p->fde->code_alignment;
			break;
		case DW_CFA_offset:
			set_column(p, operand, take_rule(p, DW_CFA_offset_extended));
			break;
		case DW_CFA_restore:
			restore_column(p, operand);
			break;
		default:
			execute_plain(p, opcode);
		}
	}
	return !p->c.overrun;
}

/* Compilers call a register undefined where they merely do not care, so that counts as unchanged.
 */
static bool has_moved(struct ep_value_rule column)
{
	return column.kind != UNCHANGED && column.kind != UNDEFINED;
}

static void save_registers(const struct ep_arch *arch, const struct row *row, struct ep_rule *rule)
{
	uint32_t wanted = rule->flags & EP_RULE_SIGNAL
				  ? UINT32_MAX
				  : arch->callee_saved | EP_REGISTER_BIT(arch->sp);
	for (unsigned number = 0; number < arch->register_count; number++) {
		struct ep_value_rule column = row->columns[number];
		bool is_implied = number == arch->sp && column.kind == EP_IS_CFA && !column.operand;
		if (wanted & EP_REGISTER_BIT(number) && has_moved(column) && !is_implied)
			ep_rule_save(rule, number, column);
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

static void make_rule(const struct ep_arch *arch, const struct program *p, struct ep_rule *rule)
{
	const struct row *row = &p->row;
	struct ep_value_rule returns = row->columns[RETURN_COLUMN];
	if (returns.kind == UNDEFINED && p->fde->return_column == arch->link) {
		*rule = (struct ep_rule){ .flags = EP_RULE_OUTERMOST };
		return;
	}
	*rule = (struct ep_rule){
		.flags = p->fde->is_signal ? EP_RULE_SIGNAL | EP_RULE_NOT_CALLED : 0,
		.cfa = row->cfa_expression ? ep_location(EP_IS_EXPRESSION, 0, row->cfa_expression)
					   : in_register(row->cfa_register, row->cfa_offset),
		.return_address =
			has_moved(returns) ? returns : in_register(p->fde->return_column, 0),
	};
	save_registers(arch, row, rule);
	correct_omitted_push(arch, rule);
}

bool ep_cfi_rule(const struct ep_arch *arch, const struct ep_fde *fde, uint64_t address,
		 struct ep_pool *expressions, struct ep_rule *rule, uint64_t *row_end)
{
	struct row remembered[MOST_REMEMBERED];
	struct program p = { fde, expressions, .location = fde->start,
			     .row.cfa_register = EP_MAX_REGISTERS, .remembered = remembered };
	for (size_t i = 0; i <= RETURN_COLUMN; i++)
		p.row.columns[i].kind = p.initial.columns[i].kind = UNCHANGED;
	if (!run(&p, fde->initial_program, address))
		return false;
	p.initial = p.row;
	if (!run(&p, fde->program, address))
		return false;
	*row_end = p.location > address ? p.location : fde->start + fde->size;
	make_rule(arch, &p, rule);
	return true;
}
