#include "lib/unwind/expression.h"

#include <dwarf.h>

#define MAX_SIZE 256
#define MAX_STEPS 256
#define MAX_DEPTH 16

uint32_t ep_expression_add(struct ep_pool *expressions, struct ep_bytes code)
{
	return code.size <= MAX_SIZE ? ep_pool_add(expressions, code.data, code.size) : 0;
}

struct machine {
	const struct ep_step_context *context;
	const struct ep_frame_state *frame;
	struct ep_bytes code;
	struct ep_cursor c;
	uint64_t stack[MAX_DEPTH];
	size_t depth;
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

static uint64_t register_value(struct machine *m, uint64_t number)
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

static uint64_t pick(struct machine *m, size_t index)
{
	return index < m->depth ? m->stack[m->depth - 1 - index] : fail(m, EP_UNUSABLE);
}

static uint64_t compute_from_top(struct machine *m, uint8_t opcode)
{
	uint64_t top = pop(m);
	switch (opcode) {
	case DW_OP_deref:
		return dereference(m, top, EP_WORD_SIZE);
	case DW_OP_deref_size:
		return dereference(m, top, ep_cursor_u8(&m->c));
	case DW_OP_plus_uconst:
		return top + ep_cursor_varint(&m->c);
	case DW_OP_abs:
		return (int64_t)top < 0 ? 0 - top : top;
	case DW_OP_neg:
		return 0 - top;
	case DW_OP_not:
		return ~top;
	default:
		return combine(m, opcode, pop(m), top);
	}
}

/* The value that an operation pushes. */
static uint64_t compute(struct machine *m, uint8_t opcode)
{
	struct ep_cursor *c = &m->c;
	switch (opcode) {
	case DW_OP_lit0 ... DW_OP_lit31:
		return opcode - DW_OP_lit0;
	case DW_OP_const1u ... DW_OP_const8s: { /* Unsigned and signed take turns. */
		unsigned form = opcode - DW_OP_const1u;
		size_t size = (size_t)1 << form / 2;
		return form % 2 ? ep_cursor_signed(c, size) : ep_cursor_number(c, size);
	}
	case DW_OP_constu:
		return ep_cursor_varint(c);
	case DW_OP_consts:
		return ep_cursor_signed_varint(c);
	case DW_OP_breg0 ... DW_OP_breg31:
	case DW_OP_bregx: {
		uint64_t number = opcode == DW_OP_bregx ? ep_cursor_varint(c)
							: (uint64_t)opcode - DW_OP_breg0;
		return register_value(m, number) + ep_cursor_signed_varint(c);
	}
	case DW_OP_dup:
		return pick(m, 0);
	case DW_OP_over:
		return pick(m, 1);
	case DW_OP_pick:
		return pick(m, ep_cursor_u8(c));
	default:
		return compute_from_top(m, opcode);
	}
}

static void jump_if(struct machine *m, bool condition)
{
	uint64_t distance = ep_cursor_signed(&m->c, 2), here = m->code.size - m->c.left;
	if (!condition || m->c.overrun)
		return;
	m->c = ep_cursor_over(m->code.data, m->code.size);
	ep_cursor_bytes(&m->c, here + distance);
}

static void execute(struct machine *m, uint8_t opcode)
{
	switch (opcode) {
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
		jump_if(m, opcode == DW_OP_skip || pop(m));
		break;
	default:
		push(m, compute(m, opcode));
	}
}

enum ep_outcome ep_expression_run(const struct ep_step_context *context, uint32_t number,
				  const struct ep_frame_state *frame, uint64_t cfa, uint64_t *value)
{
	struct ep_bytes code = ep_pool_get(context->expressions, number);
	struct machine m = { context, frame, code, ep_cursor_over(code.data, code.size) };
	push(&m, cfa);
	for (unsigned steps = 0; m.c.left && m.outcome == EP_FOUND; steps++) {
		if (steps == MAX_STEPS)
			return EP_UNUSABLE;
		execute(&m, ep_cursor_u8(&m.c));
	}
	*value = pop(&m);
	return m.c.overrun ? EP_UNUSABLE : m.outcome;
}
