#include "record/source/batch.h"

void ep_batch_add(struct ep_batch *batch, ep_buffer *records)
{
	if (!records->count) {
		ep_buffer_free(records);
		return;
	}
	records->items = ep_realloc(records->items, records->count, 1);
	records->capacity = records->count;
	batch->bytes += records->count;
	ep_vec_push(&batch->parts, *records);
	*records = (ep_buffer){ 0 };
}

void ep_batch_free(struct ep_batch *batch)
{
	ep_vec_for(part, &batch->parts)
		ep_buffer_free(part);
	ep_vec_free(&batch->parts);
	ep_vec_free(&batch->lost);
	*batch = (struct ep_batch){ 0 };
}
