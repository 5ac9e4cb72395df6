#include "record/source/heap/frames.h"

#include "lib/runtime/python_lines.h"
#include "lib/runtime/runtime.h"
#include "record/source/heap/ring.h"

struct code {
	uint32_t minor, first_line;
	ep_buffer name, file, lines;
	struct ep_map known_lines; /* 1 + the line, by offset. */
};

static void free_code(struct code *code)
{
	if (!code)
		return;
	ep_buffer_free(&code->name);
	ep_buffer_free(&code->file);
	ep_buffer_free(&code->lines);
	ep_map_free(&code->known_lines);
	free(code);
}

static struct ep_bytes take_padded(struct ep_cursor *c, uint64_t size)
{
	struct ep_bytes bytes = ep_cursor_bytes(c, size);
	ep_cursor_bytes(c, -size % 8);
	return bytes;
}

static void take_text(struct ep_cursor *c, uint32_t size, uint32_t width, ep_buffer *out)
{
	struct ep_bytes characters = take_padded(c, size);
	if (width == 1 || width == 2 || width == 4)
		ep_python_text(out, characters, width);
}

bool ep_heap_codes_add(struct ep_heap_codes *codes, uint64_t address, struct ep_cursor body)
{
	struct ep_heap_code head;
	const uint8_t *bytes = ep_cursor_take(&body, 1, sizeof(head));
	if (!bytes)
		return false;
	memcpy(&head, bytes, sizeof(head));
	struct code *code = ep_memdup(&(struct code){ head.minor, head.first_line }, sizeof(*code));
	take_text(&body, head.name_size, head.name_width, &code->name);
	take_text(&body, head.file_size, head.file_width, &code->file);
	struct ep_bytes lines = take_padded(&body, head.lines_size);
	ep_buffer_put(&code->lines, lines.data, lines.size);
	free_code(ep_map_get_pointer(&codes->by_address, address));
	ep_map_set_pointer(&codes->by_address, address, code);
	return !body.overrun;
}

/* An offset is negative before the first instruction. */
static uint32_t line_of(struct code *code, int32_t offset)
{
	if (offset < 0)
		return code->first_line;
	uint64_t *known = ep_map_at(&code->known_lines, (uint64_t)offset);
	if (!*known)
		*known = 1 + (uint64_t)ep_python_line(
				     code->minor,
				     (struct ep_bytes){ code->lines.items, code->lines.count },
				     code->first_line, (uint64_t)offset);
	return (uint32_t)(*known - 1);
}

struct ep_bytes ep_heap_codes_name(struct ep_heap_codes *codes, struct ep_cursor *c, uint32_t count,
				   bool is_truncated, struct ep_interp_stack *stack)
{
	ep_interp_stack_begin(stack, EP_RUNTIME_python);
	stack->header.state = is_truncated ? EP_STACK_TRUNCATED : EP_STACK_COMPLETE;
	struct ep_heap_frame frame;
	for (const uint8_t *bytes; count-- && (bytes = ep_cursor_take(c, 1, sizeof(frame)));) {
		memcpy(&frame, bytes, sizeof(frame));
		struct code *code = ep_map_get_pointer(&codes->by_address, frame.code);
		struct ep_interp_frame named = { 0 };
		if (code)
			named = (struct ep_interp_frame){ .first_line = code->first_line,
							  .line = line_of(code, frame.offset),
							  .name = ep_buffer_string(&code->name),
							  .file = ep_buffer_string(&code->file) };
		if (!code || !ep_python_is_shim(code->minor, named.file))
			ep_interp_stack_add(stack, &named);
		if (frame.is_entry)
			ep_interp_stack_mark_entry(stack, frame.stack_address);
	}
	return ep_interp_stack_end(stack);
}

void ep_heap_codes_free(struct ep_heap_codes *codes)
{
	ep_map_for(struct code, code, &codes->by_address)
		free_code(code);
	ep_map_free(&codes->by_address);
}
