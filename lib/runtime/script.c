#include "lib/runtime/script.h"

void ep_script_begin(struct ep_script *script, uint8_t runtime)
{
	script->header = (struct ep_script_header){ runtime };
	script->bytes.count = 0;
	ep_vec_resize(&script->bytes, sizeof(script->header));
}

void ep_script_add(struct ep_script *script, const struct ep_script_frame *frame)
{
	ep_buffer *out = &script->bytes;
	script->last = out->count;
	script->header.count++;
	ep_buffer_u8(out, (uint8_t)frame->role);
	ep_buffer_u64(out, frame->stack_address);
	ep_buffer_u32(out, frame->first_line);
	ep_buffer_u32(out, frame->line);
	ep_buffer_text(out, frame->name ?: "");
	ep_buffer_u8(out, 0);
	ep_buffer_text(out, frame->file ?: "");
	ep_buffer_u8(out, 0);
}

void ep_script_mark_entry(struct ep_script *script, uint64_t stack_address)
{
	uint8_t *frame = script->bytes.items + script->last;
	if (!script->header.count || *frame != EP_SCRIPT_CALLED)
		return;
	*frame = EP_SCRIPT_ENTRY;
	memcpy(frame + 1, &stack_address, sizeof(stack_address));
}

struct ep_bytes ep_script_end(struct ep_script *script)
{
	if (!script->header.count)
		return (struct ep_bytes){ 0 };
	memcpy(script->bytes.items, &script->header, sizeof(script->header));
	return (struct ep_bytes){ script->bytes.items, script->bytes.count };
}

struct ep_script_header ep_script_take_header(struct ep_cursor *c)
{
	struct ep_script_header header = { 0 };
	struct ep_bytes bytes = ep_cursor_bytes(c, sizeof(header));
	memcpy(&header, bytes.data, bytes.size);
	return header;
}

struct ep_script_frame ep_script_take(struct ep_cursor *c)
{
	struct ep_script_frame frame = { .role = ep_cursor_u8(c) };
	frame.stack_address = ep_cursor_u64(c);
	frame.key.data = c->pos;
	frame.first_line = ep_cursor_u32(c);
	frame.line = ep_cursor_u32(c);
	frame.name = ep_cursor_string(c);
	frame.file = ep_cursor_string(c);
	frame.key.size = (size_t)(c->pos - frame.key.data);
	return frame;
}
