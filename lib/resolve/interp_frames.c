#include "lib/resolve/interp_frames.h"

#include "lib/base/text.h"
#include "lib/runtime/runtime.h"

#define NOWHERE SIZE_MAX

struct merge {
	const struct ep_catalog *catalog;
	struct ep_native_stack native;
	const char *loop;
	size_t next;	/* The first native frame that is not yet in the result. */
	size_t spare;	/* Calls of the loop that have no frames yet, or none any more. */
	size_t lacking; /* Those that were not found by their name. */
};

static bool is_loop(const struct merge *m, size_t index)
{
	const struct ep_frame *frame = &m->catalog->frames.items[m->native.frames->items[index]];
	return ep_starts_with(
		ep_catalog_string(m->catalog, ep_frame_function(m->catalog, frame)->name), m->loop);
}

/* In a whole stack, the outer calls of the loop certainly have interpreter frames. So the calls
 * that have none are the innermost. */
static void count_loops(struct merge *m, struct ep_cursor interp, uint32_t count)
{
	size_t entries = 0, loops = 0;
	while (count--)
		entries += ep_interp_take_frame(&interp).role == EP_INTERP_ENTRY;
	for (size_t i = 0; i < m->native.frames->count; i++)
		loops += is_loop(m, i);
	m->spare = loops - EP_MIN(loops, entries);
	m->lacking = entries - EP_MIN(loops, entries);
}

static size_t find_by_name(struct merge *m)
{
	if (m->lacking && m->next) {
		m->lacking--;
		return m->next - 1;
	}
	for (size_t i = m->next; i < m->native.frames->count; i++) {
		if (!is_loop(m, i))
			continue;
		if (!m->spare)
			return i;
		m->spare--;
	}
	return NOWHERE;
}

/* Found by address, as the cold part of a stripped loop has no name. */
static size_t find_by_address(const struct merge *m, uint64_t address)
{
	const struct ep_unwound_frame *unwound = m->native.unwound;
	for (size_t i = m->next; i + 1 < m->native.frames->count; i++)
		if (unwound[i].sp <= address && address < unwound[i + 1].sp)
			return i;
	return NOWHERE;
}

/* The native frame that runs the next frames, up to their entry. */
static size_t find_loop(struct merge *m, struct ep_cursor interp, uint32_t count)
{
	struct ep_interp_frame frame = { 0 };
	while (count-- && frame.role != EP_INTERP_ENTRY)
		frame = ep_interp_take_frame(&interp);
	return frame.stack_address && m->native.unwound ? find_by_address(m, frame.stack_address)
							: find_by_name(m);
}

static void take_native(struct merge *m, size_t end, ep_u32_vec *merged)
{
	while (m->next < EP_MIN(end, m->native.frames->count))
		ep_vec_push(merged, m->native.frames->items[m->next++]);
}

enum ep_stack_state ep_merge_interp_frames(struct ep_frames *frames,
					   const struct ep_catalog *catalog,
					   struct ep_native_stack native, struct ep_bytes interp,
					   ep_u32_vec *merged)
{
	struct ep_cursor c = ep_cursor_over(interp.data, interp.size);
	struct ep_interp_header header = ep_interp_take_header(&c);
	const struct ep_runtime *runtime = ep_runtimes[header.runtime % EP_RUNTIME_COUNT];
	struct merge m = { catalog, native };
	merged->count = 0;
	if (!runtime->interpreter || header.count > c.left)
		header = (struct ep_interp_header){ 0 };
	else
		m.loop = runtime->interpreter->loop;
	if (header.count && header.state == EP_STACK_COMPLETE && native.state == EP_STACK_COMPLETE)
		count_loops(&m, c, header.count);

	bool starts_call = true;
	for (uint32_t left = header.count; left && merged->count < EP_MAX_STACK_DEPTH; left--) {
		struct ep_cursor rest = c;
		struct ep_interp_frame frame = ep_interp_take_frame(&c);
		if (starts_call && frame.role != EP_INTERP_REASON) {
			size_t loop = find_loop(&m, rest, left);
			/* Then the stack does not show who called these frames. */
			if (loop == NOWHERE && native.state == EP_STACK_COMPLETE)
				native.state = EP_STACK_BROKEN;
			take_native(&m, loop == NOWHERE ? loop : loop + 1, merged);
		}
		starts_call = frame.role != EP_INTERP_CALLED;
		ep_vec_push(merged, ep_frames_for_interp(frames, runtime->name, &frame));
	}
	if (header.state == EP_STACK_COMPLETE)
		take_native(&m, NOWHERE, merged);
	if (header.state == EP_STACK_TRUNCATED || merged->count >= EP_MAX_STACK_DEPTH) {
		merged->count = EP_MIN(merged->count, EP_MAX_STACK_DEPTH);
		return EP_STACK_TRUNCATED;
	}
	return header.state == EP_STACK_COMPLETE ? native.state : EP_STACK_BROKEN;
}
