#include "lib/runtime/interp_stack.h"

void ep_interp_stack_begin(struct ep_interp_stack *stack, uint8_t runtime)
{
	stack->header = (struct ep_interp_header){ runtime };
	stack->bytes.count = 0;
	ep_vec_resize(&stack->bytes, sizeof(stack->header));
}

void ep_interp_stack_add(struct ep_interp_stack *stack, const struct ep_interp_frame *frame)
{
	ep_buffer *out = &stack->bytes;
	stack->last = out->count;
	stack->header.count++;
	ep_buffer_u8(out, (uint8_t)frame->role);
	ep_buffer_u64(out, frame->stack_address);
	ep_buffer_u32(out, frame->first_line);
	ep_buffer_u32(out, frame->line);
	ep_buffer_text(out, frame->name ?: "");
	ep_buffer_u8(out, 0);
	ep_buffer_text(out, frame->file ?: "");
	ep_buffer_u8(out, 0);
}

void ep_interp_stack_mark_entry(struct ep_interp_stack *stack, uint64_t stack_address)
{
	uint8_t *frame = stack->bytes.items + stack->last;
	if (!stack->header.count || *frame != EP_INTERP_CALLED)
		return;
	*frame = EP_INTERP_ENTRY;
	memcpy(frame + 1, &stack_address, sizeof(stack_address));
}

struct ep_bytes ep_interp_stack_end(struct ep_interp_stack *stack)
{
	if (!stack->header.count)
		return (struct ep_bytes){ 0 };
	memcpy(stack->bytes.items, &stack->header, sizeof(stack->header));
	return (struct ep_bytes){ stack->bytes.items, stack->bytes.count };
}

struct ep_interp_header ep_interp_take_header(struct ep_cursor *c)
{
	struct ep_interp_header header = { 0 };
	struct ep_bytes bytes = ep_cursor_bytes(c, sizeof(header));
	memcpy(&header, bytes.data, bytes.size);
	return header;
}

struct ep_interp_frame ep_interp_take_frame(struct ep_cursor *c)
{
	struct ep_interp_frame frame = { .role = ep_cursor_u8(c) };
	frame.stack_address = ep_cursor_u64(c);
	frame.key.data = c->pos;
	frame.first_line = ep_cursor_u32(c);
	frame.line = ep_cursor_u32(c);
	frame.name = ep_cursor_string(c);
	frame.file = ep_cursor_string(c);
	frame.key.size = (size_t)(c->pos - frame.key.data);
	return frame;
}
