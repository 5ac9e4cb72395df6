#include "record/store/stages/stages.h"

#define LOST_TIME_OFFSET 32 /* Past the header, the ID, the count and the thread. */

/* The kernel dates a loss a moment after the sample that it writes behind it. Once in time order,
 * that sample would come first, and its process's mappings would go unchecked. */
static bool backdate_losses(const struct ep_evlist *evlist, ep_buffer *records)
{
	bool has_losses = false;
	struct ep_cursor c = ep_cursor_over(records->items, records->count);
	for (struct ep_record last = { 0 }, record; ep_record_next(&c, &record); last = record) {
		has_losses |= record.type == PERF_RECORD_LOST;
		if (last.type != PERF_RECORD_LOST ||
		    last.size < LOST_TIME_OFFSET + sizeof(uint64_t))
			continue;
		uint64_t time = ep_record_time(evlist, &record);
		if (time && time < ep_record_time(evlist, &last))
			memcpy(records->items + (last.data - records->items) + LOST_TIME_OFFSET,
			       &time, sizeof(time));
	}
	return has_losses;
}

static void take(struct ep_stage *stage, struct ep_stage_message *message)
{
	struct ep_batch *batch = message->batch;
	if (message->kind == EP_STAGE_BATCH && !batch->has_only_samples)
		ep_vec_for(part, &batch->parts)
			batch->has_losses |= backdate_losses(stage->context->evlist, part);
	ep_stage_pass(stage, message);
}

struct ep_stage *ep_loss_stage_new(const struct ep_store_context *context)
{
	return ep_memdup(&(struct ep_stage){ take, NULL, context }, sizeof(struct ep_stage));
}
