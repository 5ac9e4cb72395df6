#include "lib/profile/intervals.h"

static void note_waker(struct ep_wait_cutter *cutter, const struct ep_sample *sample)
{
	uint64_t *number = ep_map_at(&cutter->waker_numbers, sample->addr);
	*number = *number ?: cutter->wakers.count + 1;
	*ep_vec_at(&cutter->wakers, *number - 1) =
		(struct ep_waker){ sample->time, sample->tid, sample->comm, sample->stack };
}

static const struct ep_waker *waker_of(const struct ep_wait_cutter *cutter,
				       const struct ep_sample *wait)
{
	uint64_t number = ep_map_get(&cutter->waker_numbers, wait->tid);
	const struct ep_waker *waker = number ? &cutter->wakers.items[number - 1] : NULL;
	return waker && waker->time > ep_sample_start(wait) && waker->time <= wait->time ? waker
											 : NULL;
}

const struct ep_sample *ep_wait_cutter_next(struct ep_wait_cutter *cutter)
{
	if (!cutter->has_rest)
		return NULL;
	struct ep_sample *rest = &cutter->rest;
	uint64_t start = UINT64_MAX, end = 0;
	ep_vec_for(range, cutter->windows) {
		uint64_t from = EP_MAX(ep_sample_start(rest), range->first);
		uint64_t to = EP_MIN(rest->time, ep_add_saturating(range->last, 1));
		if (from < to && from < start && ep_window_has_run(range, rest->run)) {
			start = from;
			end = to;
		}
	}
	cutter->has_rest = end && end < rest->time;
	if (!end)
		return NULL;
	cutter->piece = *rest;
	cutter->piece.time = end;
	cutter->piece.period = (int64_t)(end - start);
	rest->period = (int64_t)(rest->time - end);
	rest->is_sum = true;
	rest->count = 0;
	return &cutter->piece;
}

const struct ep_sample *ep_wait_cutter_take(struct ep_wait_cutter *cutter,
					    const struct ep_sample *sample)
{
	if (ep_evsel_has_wakers(sample->evsel))
		note_waker(cutter, sample);
	if (!ep_evsel_has_intervals(sample->evsel))
		return sample;
	cutter->rest = *sample;
	cutter->rest.waker = ep_evsel_has_waits(sample->evsel) ? waker_of(cutter, sample) : NULL;
	cutter->has_rest = cutter->windows && cutter->windows->count;
	return ep_wait_cutter_next(cutter) ?: &cutter->rest;
}

void ep_wait_cutter_free(struct ep_wait_cutter *cutter)
{
	ep_map_free(&cutter->waker_numbers);
	ep_vec_free(&cutter->wakers);
}
