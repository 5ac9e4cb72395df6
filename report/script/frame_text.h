/* Frames as script prints them. Each is formatted once, and copied from then on. */
#pragma once
#include "lib/profile/catalog.h"
#include "report/script/fields.h"

/* A style is the EP_FRAME_FIELDS to show, and these. */
enum ep_frame_style {
	EP_FRAME_IN_STACK = 1 << 4,	/* Whole lines, with the address and inlined calls. */
	EP_FRAME_INSIDE_CALLS = 1 << 5, /* A user frame's return address is shown less one. */
	EP_FRAME_STYLES = 1 << 6,
};

/* Set the first three members, and zero the rest. A frame's lines must be in the catalog before it
 * is first printed. */
struct ep_frame_texts {
	const struct ep_catalog *catalog;
	bool inlined, full_paths;
	EP_VEC(struct ep_bytes) by_style[EP_FRAME_STYLES]; /* Then by frame. */
	struct ep_arena arena;
	ep_buffer scratch;
	ep_stack_entries entries;
};

struct ep_bytes ep_frame_text_make(struct ep_frame_texts *texts, unsigned style, uint32_t frame);

static inline struct ep_bytes ep_frame_text(struct ep_frame_texts *texts, unsigned style,
					    uint32_t frame)
{
	struct ep_bytes *text = ep_vec_at(&texts->by_style[style], frame);
	if (!text->data)
		*text = ep_frame_text_make(texts, style, frame);
	return *text;
}

void ep_frame_texts_free(struct ep_frame_texts *texts);

/* "main+0x1e" or "[unknown]" */
void ep_put_symbol(ep_buffer *out, const struct ep_catalog *catalog, uint32_t frame);
/* "(/usr/bin/dash)" */
void ep_put_object(ep_buffer *out, const struct ep_catalog *catalog, uint32_t frame);
