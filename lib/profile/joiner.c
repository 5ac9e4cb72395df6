#include "lib/profile/joiner.h"

static struct ep_sample *held_for(struct ep_joiner *joiner, uint32_t tid)
{
	uint64_t place = ep_map_get(&joiner->places, tid);
	struct ep_sample *held = place ? &joiner->earlier.items[place - 1] : NULL;
	return held && held->evsel ? held : NULL;
}

static void release(struct ep_joiner *joiner, struct ep_sample *held)
{
	if (held->evsel)
		ep_vec_push(&joiner->ready, *held);
	held->evsel = NULL;
}

/* Its arrays are its reader's, and do not last. */
static struct ep_sample without_arrays(struct ep_sample sample)
{
	sample.read = sample.branches = sample.branch_counters = (struct ep_words){ 0 };
	sample.user_regs = sample.intr_regs = (struct ep_registers){ 0 };
	sample.raw = sample.aux = (struct ep_bytes){ 0 };
	return sample;
}

static bool continues(const struct ep_sample *sample, const struct ep_sample *held)
{
	return sample->time - (uint64_t)sample->period == held->time;
}

void ep_joiner_add(struct ep_joiner *joiner, const struct ep_sample *next, uint64_t cut)
{
	struct ep_sample sample = *next;
	struct ep_sample *held = held_for(joiner, sample.tid);
	if (held && held->evsel == sample.evsel && continues(&sample, held)) {
		sample.period = ep_add_signed(sample.period, held->period);
		held->evsel = NULL;
	} else if (held) { /* The thread has gone on to something else. */
		release(joiner, held);
	}
	held = ep_evsel_has_wakers(sample.evsel) ? held_for(joiner, (uint32_t)sample.addr) : NULL;
	if (held && continues(&sample, held))
		sample.period = ep_add_signed(sample.period, held->period);
	if (ep_evsel_has_intervals(sample.evsel) && sample.time >= cut)
		ep_vec_push(&joiner->later, without_arrays(sample));
	else
		ep_vec_push(&joiner->ready, sample);
}

void ep_joiner_end_file(struct ep_joiner *joiner)
{
	ep_vec_for(held, &joiner->earlier)
		release(joiner, held);
	ep_vec_free(&joiner->earlier);
	ep_map_free(&joiner->places);
	joiner->earlier = joiner->later;
	joiner->later = (ep_sample_vec){ 0 };
	for (size_t i = 0; i < joiner->earlier.count; i++) {
		struct ep_sample *before = held_for(joiner, joiner->earlier.items[i].tid);
		if (before) /* Only a thread's last can go on. */
			release(joiner, before);
		*ep_map_at(&joiner->places, joiner->earlier.items[i].tid) = i + 1;
	}
}

void ep_joiner_free(struct ep_joiner *joiner)
{
	ep_vec_free(&joiner->ready);
	ep_vec_free(&joiner->earlier);
	ep_vec_free(&joiner->later);
	ep_map_free(&joiner->places);
}
