#include "lib/unwind/expression.h"

#include <dwarf.h>

#define MAX_OPERATIONS 64
#define MAX_STEPS 256
#define MAX_DEPTH 16
#define JUMP_SIZE 3

/* Families of opcodes are folded into DW_OP_constu, DW_OP_bregx and DW_OP_pick. */
struct operation {
	uint32_t opcode;
	uint32_t reg;
	uint64_t operand; /* For a jump, the index of its target. */
};

static size_t jump_target(const Dwarf_Op *ops, size_t count, const Dwarf_Op *jump)
{
	uint64_t offset = jump->offset + JUMP_SIZE + (uint64_t)(int16_t)jump->number;
	size_t index = 0;
	/* The operation that libdw puts first to push the CFA is at no offset. */
	while (index < count &&
	       (ops[index].offset != offset || ops[index].atom == DW_OP_call_frame_cfa))
		index++;
	return index;
}

static struct operation reduce(const Dwarf_Op *ops, size_t count, const Dwarf_Op *op)
{
	unsigned atom = op->atom;
	if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31)
		return (struct operation){ DW_OP_constu, 0, atom - DW_OP_lit0 };
	if (atom >= DW_OP_const1u && atom <= DW_OP_consts)
		return (struct operation){ DW_OP_constu, 0, op->number };
	if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31)
		return (struct operation){ DW_OP_bregx, atom - DW_OP_breg0, op->number };
	if (atom == DW_OP_bregx)
		return (struct operation){ atom, (uint32_t)EP_MIN(op->number, UINT32_MAX),
					   op->number2 };
	if (atom == DW_OP_dup || atom == DW_OP_over)
		return (struct operation){ DW_OP_pick, 0, atom == DW_OP_over };
	if (atom == DW_OP_skip || atom == DW_OP_bra)
		return (struct operation){ atom, 0, jump_target(ops, count, op) };
	return (struct operation){ atom, 0, op->number };
}

uint32_t ep_expression_add(struct ep_pool *expressions, const Dwarf_Op *ops, size_t count)
{
	struct operation operations[MAX_OPERATIONS];
	if (!count || count > MAX_OPERATIONS)
		return 0;
	for (size_t i = 0; i < count; i++)
		operations[i] = reduce(ops, count, &ops[i]);
	return ep_pool_add(expressions, operations, count * sizeof(*operations));
}

struct machine {
	const struct ep_step_context *context;
	const struct ep_frame_state *frame;
	uint64_t cfa;
	uint64_t stack[MAX_DEPTH];
	size_t depth, next;
	enum ep_outcome outcome; /* The first failure stays. */
};

static uint64_t fail(struct machine *m, enum ep_outcome outcome)
{
	if (m->outcome == EP_FOUND)
		m->outcome = outcome;
	return 0;
}

static void push(struct machine *m, uint64_t value)
{
	if (m->depth < MAX_DEPTH)
		m->stack[m->depth++] = value;
	else
		fail(m, EP_UNUSABLE);
}

static uint64_t pop(struct machine *m)
{
	return m->depth ? m->stack[--m->depth] : fail(m, EP_UNUSABLE);
}

static uint64_t register_value(struct machine *m, uint32_t number)
{
	const struct ep_arch *arch = m->context->arch;
	if (number == arch->register_count) /* Both architectures number the pc so. */
		return m->frame->pc;
	uint64_t value;
	return ep_frame_register(m->frame, number, &value) ? value : fail(m, EP_UNUSABLE);
}

static uint64_t dereference(struct machine *m, uint64_t address, uint64_t size)
{
	uint64_t word;
	if (!size || size > EP_WORD_SIZE)
		return fail(m, EP_UNUSABLE);
	if (!ep_stack_dump_read(&m->context->dump, address, &word))
		return fail(m, EP_OUTSIDE_DUMP);
	return word & UINT64_MAX >> (64 - 8 * size);
}

static uint64_t combine(struct machine *m, uint32_t opcode, uint64_t a, uint64_t b)
{
	int64_t signed_a = (int64_t)a, signed_b = (int64_t)b;
	switch (opcode) {
	case DW_OP_and:
		return a & b;
	case DW_OP_or:
		return a | b;
	case DW_OP_xor:
		return a ^ b;
	case DW_OP_plus:
		return a + b;
	case DW_OP_minus:
		return a - b;
	case DW_OP_mul:
		return a * b;
	case DW_OP_div:
		if (signed_b == -1)
			return 0 - a;
		return b ? (uint64_t)(signed_a / signed_b) : fail(m, EP_UNUSABLE);
	case DW_OP_mod:
		return b ? a % b : fail(m, EP_UNUSABLE);
	case DW_OP_shl:
		return b < 64 ? a << b : 0;
	case DW_OP_shr:
		return b < 64 ? a >> b : 0;
	case DW_OP_shra:
		return (uint64_t)(signed_a >> EP_MIN(b, 63));
	case DW_OP_eq:
		return a == b;
	case DW_OP_ne:
		return a != b;
	case DW_OP_lt:
		return signed_a < signed_b;
	case DW_OP_le:
		return signed_a <= signed_b;
	case DW_OP_gt:
		return signed_a > signed_b;
	case DW_OP_ge:
		return signed_a >= signed_b;
	default:
		return fail(m, EP_UNUSABLE);
	}
}

/* Sinks the top of the stack to the bottom of its top count entries. */
static void rotate(struct machine *m, size_t count)
{
	if (m->depth < count) {
		fail(m, EP_UNUSABLE);
		return;
	}
	uint64_t *bottom = &m->stack[m->depth - count], top = bottom[count - 1];
	memmove(bottom + 1, bottom, (count - 1) * sizeof(*bottom));
	*bottom = top;
}

/* The value that an operation pushes. */
static uint64_t compute(struct machine *m, const struct operation *op)
{
	switch (op->opcode) {
	case DW_OP_constu:
		return op->operand;
	case DW_OP_call_frame_cfa:
		return m->cfa;
	case DW_OP_bregx:
		return register_value(m, op->reg) + op->operand;
	case DW_OP_pick:
		return op->operand < m->depth ? m->stack[m->depth - 1 - op->operand]
					      : fail(m, EP_UNUSABLE);
	}
	uint64_t top = pop(m);
	switch (op->opcode) {
	case DW_OP_deref:
		return dereference(m, top, EP_WORD_SIZE);
	case DW_OP_deref_size:
		return dereference(m, top, op->operand);
	case DW_OP_plus_uconst:
		return top + op->operand;
	case DW_OP_abs:
		return (int64_t)top < 0 ? 0 - top : top;
	case DW_OP_neg:
		return 0 - top;
	case DW_OP_not:
		return ~top;
	default:
		return combine(m, op->opcode, pop(m), top);
	}
}

static void execute(struct machine *m, const struct operation *op)
{
	switch (op->opcode) {
	case DW_OP_nop:
		break;
	case DW_OP_drop:
		pop(m);
		break;
	case DW_OP_swap:
		rotate(m, 2);
		break;
	case DW_OP_rot:
		rotate(m, 3);
		break;
	case DW_OP_skip:
	case DW_OP_bra:
		if (op->opcode == DW_OP_skip || pop(m))
			m->next = op->operand;
		break;
	default:
		push(m, compute(m, op));
	}
}

enum ep_outcome ep_expression_run(const struct ep_step_context *context, uint32_t number,
				  const struct ep_frame_state *frame, uint64_t cfa, uint64_t *value)
{
	struct ep_bytes stored = ep_pool_get(context->expressions, number);
	const struct operation *operations = (const void *)stored.data;
	size_t count = stored.size / sizeof(*operations);
	struct machine m = { .context = context, .frame = frame, .cfa = cfa };
	for (unsigned steps = 0; m.next < count && m.outcome == EP_FOUND; steps++) {
		if (steps == MAX_STEPS)
			return EP_UNUSABLE;
		execute(&m, &operations[m.next++]);
	}
	*value = pop(&m);
	return m.outcome;
}
