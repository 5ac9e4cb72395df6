#include "report/script/draft.h"

#define WRITE_SIZE (64 * EP_KIB)

void ep_draft_trace(struct ep_draft *draft, const struct ep_tracepoint *tracepoint,
		    struct ep_bytes raw)
{
	ep_draft_gap(draft, EP_GAP_TRACE, (uint32_t)draft->traces.hits.count, 0);
	ep_trace_batch_add(&draft->traces, tracepoint, raw);
}

static void write_filled(struct ep_draft *draft, FILE *out)
{
	fwrite(draft->filled.items, 1, draft->filled.count, out);
	draft->filled.count = 0;
}

static void fill_frame(struct ep_draft *draft, uint32_t frame, uint32_t style, FILE *out)
{
	struct ep_bytes text = ep_frame_text(&draft->frames, style % EP_FRAME_STYLES, frame);
	ep_buffer_put(&draft->filled, text.data, text.size);
	if (draft->filled.count >= WRITE_SIZE)
		write_filled(draft, out);
}

static void fill_stack(struct ep_draft *draft, uint32_t node, uint32_t style, FILE *out)
{
	const struct ep_node *nodes = draft->frames.catalog->nodes.items;
	for (uint64_t left = draft->max_stack; !ep_node_is_root(node); node = nodes[node].parent) {
		if (!left--)
			return;
		fill_frame(draft, nodes[node].frame, style, out);
	}
	const char *marker = ep_stack_state_marker(nodes[node].state);
	if (marker && style & EP_DRAFT_STACK_END)
		ep_buffer_printf(&draft->filled, "\t%16d %s%s\n", 0, marker,
				 style & EP_SHOW_DSO ? " ([unknown])" : "");
}

static void fill_trace(struct ep_draft *draft, uint32_t number)
{
	const struct ep_trace_hit *hit = &draft->traces.hits.items[number];
	ep_buffer_put(&draft->filled, draft->traces.text.items + hit->text_start,
		      hit->text_end - hit->text_start);
}

void ep_draft_write(struct ep_draft *draft, FILE *out, struct ep_notes *notes)
{
	ep_trace_batch_format(&draft->traces, notes);
	ep_vec_reserve(&draft->filled, 2 * WRITE_SIZE);
	const char *text = ep_buffer_string(&draft->text);
	size_t done = 0;
	ep_vec_for(gap, &draft->gaps) {
		if (ferror_unlocked(out))
			break;
		ep_buffer_put(&draft->filled, text + done, gap->position - done);
		done = gap->position;
		if (gap->kind == EP_GAP_FRAME)
			fill_frame(draft, gap->number, gap->style, out);
		else if (gap->kind == EP_GAP_STACK)
			fill_stack(draft, gap->number, gap->style, out);
		else
			fill_trace(draft, gap->number);
	}
	write_filled(draft, out);
	fwrite(text + done, 1, draft->text.count - done, out);
	draft->text.count = draft->gaps.count = 0;
	ep_trace_batch_clear(&draft->traces);
}

void ep_draft_free(struct ep_draft *draft)
{
	ep_buffer_free(&draft->text);
	ep_buffer_free(&draft->filled);
	ep_vec_free(&draft->gaps);
	ep_frame_texts_free(&draft->frames);
	ep_trace_batch_free(&draft->traces);
}
