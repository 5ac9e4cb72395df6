#include "lib/event/order.h"
#include "record/store/stages/stages.h"

struct ordering {
	struct ep_stage stage;
	struct ep_order *order;
};

static void preview(void *stage, const struct ep_record *record)
{
	ep_stage_pass(stage, &(struct ep_stage_message){ EP_STAGE_PREVIEW, .record = *record });
}

static void take(struct ep_stage *stage, struct ep_stage_message *message)
{
	struct ep_order *order = ((struct ordering *)stage)->order;
	if (message->kind == EP_STAGE_BATCH)
		ep_vec_for(part, &message->batch->parts)
			ep_order_add(order, part, preview, stage);
	if (message->kind == EP_STAGE_END_RUN)
		ep_order_flush(order);
	if (message->kind == EP_STAGE_END_RUN || message->kind == EP_STAGE_RELEASE)
		for (struct ep_stage_message next = { EP_STAGE_RECORD };
		     ep_order_next(order, &next.record);)
			ep_stage_pass(stage, &next);
	message->backlog += ep_order_bytes(order);
	message->record_time = ep_order_time(order);
	ep_stage_pass(stage, message);
}

static void destroy(struct ep_stage *stage)
{
	ep_order_free(((struct ordering *)stage)->order);
}

struct ep_stage *ep_order_stage_new(const struct ep_store_context *context)
{
	struct ordering *ordering = ep_new(struct ordering);
	*ordering = (struct ordering){ { take, destroy, context }, ep_order_new(context->evlist) };
	return &ordering->stage;
}
