#include "record/store/batching.h"

/* A file's size is known only once it is flushed. */
#define NEAR_A_SIZE_LIMIT (256 * EP_KIB)

bool ep_batching_may_queue(const struct ep_batch *batch, size_t queued, size_t backlog_limit)
{
	return batch->has_only_samples && !batch->action &&
	       queued < EP_MIN(EP_GATHER_BYTES, backlog_limit / 8);
}

void ep_batching_took(struct ep_batching *batching, uint64_t room, uint64_t now)
{
	if (batching->flush_at_ns)
		return;
	bool is_urgent = room < NEAR_A_SIZE_LIMIT || batching->no_buffering;
	batching->flush_at_ns = now + (is_urgent ? EP_URGENT_FLUSH_NS : EP_FLUSH_NS);
	batching->resolve_at_ns = now + EP_GATHER_NS;
}

bool ep_batching_should_resolve(struct ep_batching *batching, const struct ep_batch *batch,
				size_t held, uint64_t now)
{
	batching->has_seen_losses |= batch->has_losses;
	/* Once it is time, the batches that were queued before then are still taken in first. */
	bool is_time = (batch->backlog ? batch->pushed_ns : now) >= ep_batching_deadline(batching);
	if (!is_time && !batch->action && !batching->has_seen_losses && held < EP_GATHER_BYTES)
		return false;
	batching->resolve_at_ns = now + EP_GATHER_NS;
	return true;
}

bool ep_batching_should_flush(const struct ep_batching *batching, uint64_t now)
{
	return batching->flush_at_ns && now >= batching->flush_at_ns;
}

void ep_batching_flushed(struct ep_batching *batching)
{
	batching->flush_at_ns = 0;
}

uint64_t ep_batching_deadline(const struct ep_batching *batching)
{
	return EP_MIN(batching->resolve_at_ns, batching->flush_at_ns);
}
