#include "report/script/frame_text.h"

#include "lib/base/text.h"
#include "report/script/digits.h"

/* Stacks show a place in a file by its offset there, and any other by its address. */
static uint64_t shown_address(const struct ep_object *object, uint64_t address)
{
	if (object->kind == EP_OBJECT_MODULE)
		return address + object->base;
	if (object->kind == EP_OBJECT_JIT)
		return ep_jit_sampled_address(address);
	if (object->kind == EP_OBJECT_FILE && !(object->flags & EP_OBJECT_FILE_OFFSETS))
		return address - object->base;
	return address;
}

static void put_name(ep_buffer *out, const struct ep_catalog *catalog,
		     const struct ep_stack_entry *entry, bool with_offset, uint64_t address)
{
	const struct ep_function *function =
		ep_frame_function(catalog, &catalog->frames.items[entry->frame]);
	if (!entry->inlined && !function->name && entry->frame != EP_DAMAGED) {
		ep_buffer_text(out, "[unknown]");
		return;
	}
	uint32_t label = entry->label == function->label ? ep_function_code_label(catalog, function)
							 : entry->label;
	ep_text_escape(out, ep_catalog_string(catalog, label), "");
	/* Most imports do not tell where a function starts. */
	if (with_offset && function->name && (function->start || function->size)) {
		ep_buffer_text(out, "+0x");
		ep_put_hex(out, address - function->start, 0);
	}
}

void ep_put_symbol(ep_buffer *out, const struct ep_catalog *catalog, uint32_t frame)
{
	const struct ep_frame *held = &catalog->frames.items[frame];
	struct ep_stack_entry entry = { frame, ep_frame_function(catalog, held)->label };
	put_name(out, catalog, &entry, true, held->address);
}

void ep_put_object(ep_buffer *out, const struct ep_catalog *catalog, uint32_t frame)
{
	const struct ep_object *object = ep_frame_object(catalog, &catalog->frames.items[frame]);
	uint32_t name =
		ep_object_is_kernel(object->kind) || !object->path ? object->name : object->path;
	ep_buffer_u8(out, '(');
	ep_text_escape(out, ep_catalog_string(catalog, name), "");
	ep_buffer_u8(out, ')');
}

static void put_source_line(struct ep_frame_texts *texts, const struct ep_stack_entry *entry)
{
	ep_buffer *out = &texts->scratch;
	const struct ep_catalog *catalog = texts->catalog;
	const struct ep_frame *frame = &catalog->frames.items[entry->frame];
	const struct ep_object *object = ep_frame_object(catalog, frame);
	const char *file = ep_catalog_string(catalog, entry->file);
	ep_buffer_text(out, "\n  ");
	if (entry->file) {
		ep_text_escape(out, texts->full_paths ? file : ep_basename(file), "");
		ep_buffer_u8(out, ':');
		ep_put_decimal(out, entry->line, 0);
	} else {
		ep_text_escape(out, ep_catalog_string(catalog, object->name), "");
		ep_buffer_u8(out, '[');
		ep_put_hex(out, ep_frame_address(catalog, frame) + frame->is_return, 0);
		ep_buffer_u8(out, ']');
	}
}

static void put_entry(struct ep_frame_texts *texts, unsigned style,
		      const struct ep_stack_entry *entry)
{
	ep_buffer *out = &texts->scratch;
	const struct ep_frame *frame = &texts->catalog->frames.items[entry->frame];
	const struct ep_object *object = ep_frame_object(texts->catalog, frame);
	bool inside = style & EP_FRAME_INSIDE_CALLS && !ep_object_is_kernel(object->kind);
	uint64_t address = frame->address + (frame->is_return && !inside);
	if (style & EP_FRAME_IN_STACK) {
		ep_buffer_u8(out, '\t');
		ep_put_hex(out, shown_address(object, address), 16);
	}
	if (style & EP_SHOW_SYM) {
		ep_buffer_u8(out, ' ');
		put_name(out, texts->catalog, entry, style & EP_SHOW_SYMOFF, address);
	}
	if (style & EP_SHOW_DSO && !entry->inlined) {
		ep_buffer_u8(out, ' ');
		ep_put_object(out, texts->catalog, entry->frame);
	}
	if (style & EP_SHOW_SRCLINE)
		put_source_line(texts, entry);
	if (entry->inlined)
		ep_buffer_text(out, " (inlined)");
	if (style & EP_FRAME_IN_STACK)
		ep_buffer_u8(out, '\n');
}

struct ep_bytes ep_frame_text_make(struct ep_frame_texts *texts, unsigned style, uint32_t frame)
{
	texts->entries.count = texts->scratch.count = 0;
	ep_catalog_expand_frame(texts->catalog, frame, true, &texts->entries);
	if (!(style & EP_FRAME_IN_STACK && texts->inlined)) {
		/* The function that holds the address, at the innermost line. */
		texts->entries.items[0].label = ep_vec_last(&texts->entries)->label;
		texts->entries.items[0].inlined = false;
		texts->entries.count = 1;
	}
	ep_vec_for(entry, &texts->entries)
		put_entry(texts, style, entry);
	size_t size = texts->scratch.count;
	const char *text = ep_arena_copy(&texts->arena, ep_buffer_string(&texts->scratch), size);
	return (struct ep_bytes){ (const uint8_t *)text, size };
}

void ep_frame_texts_free(struct ep_frame_texts *texts)
{
	for (size_t i = 0; i < EP_FRAME_STYLES; i++)
		ep_vec_free(&texts->by_style[i]);
	ep_arena_free(&texts->arena);
	ep_buffer_free(&texts->scratch);
	ep_vec_free(&texts->entries);
}
