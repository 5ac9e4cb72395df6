#include "record/source/sources.h"

#include "lib/base/clock.h"
#include "lib/event/build.h"

void ep_sources_add(struct ep_sources *sources, struct ep_source *source)
{
	ep_vec_push(&sources->all, source);
	sources->abilities |= source->ops->abilities;
}

void ep_sources_free(struct ep_sources *sources)
{
	ep_sources_close(sources);
	if (sources->all.count)
		ep_events_free(ep_sources_sampler(sources)->events);
	ep_vec_for(source, &sources->all)
		free(*source);
	ep_vec_free(&sources->all);
}

int ep_sources_open(struct ep_sources *sources, struct ep_target *target, struct ep_error *err)
{
	ep_vec_for(source, &sources->all)
		if ((*source)->ops->open && (*source)->ops->open(*source, target, err) < 0)
			return -1;
	return 0;
}

int ep_sources_enable(struct ep_sources *sources, enum ep_event_selection which,
		      struct ep_error *err)
{
	ep_vec_for(source, &sources->all)
		if ((*source)->ops->enable && (*source)->ops->enable(*source, which, err) < 0)
			return -1;
	return 0;
}

bool ep_sources_wait(struct ep_sources *sources, int other_fd, uint64_t timeout_ns)
{
	struct ep_source *sampler = ep_sources_sampler(sources);
	ep_vec_for(source, &sources->all)
		timeout_ns = EP_MIN(timeout_ns, (*source)->ops->longest_wait_ns ?: timeout_ns);
	return sampler->ops->wait(sampler, other_fd, timeout_ns);
}

/* A round must last until a late source has caught up with the others. */
static bool may_end_round(struct ep_sources *sources, bool is_urgent)
{
	uint64_t now = ep_now_ns();
	ep_vec_for(source, &sources->all)
		if (!is_urgent && sources->all.count > 1 &&
		    now - sources->round_ended_ns < (*source)->ops->longest_delay_ns)
			return false;
	sources->round_ended_ns = now;
	return true;
}

void ep_sources_drain(struct ep_sources *sources, size_t backlog, bool snapshot,
		      struct ep_batch *batch)
{
	ep_vec_for(source, &sources->all)
		(*source)->ops->drain(*source, backlog, snapshot, batch);
	batch->is_cut_short = ep_sources_failure(sources);

	/* The orderer holds a round's records until the next round ends, even an empty one. */
	bool is_round = !batch->is_partial && (batch->bytes || snapshot);
	if (!may_end_round(sources, snapshot || batch->action)) {
		sources->has_open_round |= is_round;
		return;
	}
	is_round |= sources->has_open_round;
	sources->has_open_round = false;
	ep_buffer round = { 0 };
	if (is_round || sources->must_end_round)
		ep_build_round(&round);
	ep_batch_add(batch, &round);
	sources->must_end_round = is_round;
}

const struct ep_error *ep_sources_failure(const struct ep_sources *sources)
{
	ep_vec_for(source, &sources->all)
		if ((*source)->failure.kind)
			return &(*source)->failure;
	return NULL;
}

void ep_sources_disable(struct ep_sources *sources)
{
	ep_vec_for(source, &sources->all)
		if ((*source)->ops->disable)
			(*source)->ops->disable(*source);
}

void ep_sources_close(struct ep_sources *sources)
{
	ep_vec_for(source, &sources->all)
		if ((*source)->ops->close)
			(*source)->ops->close(*source);
	sources->must_end_round = false;
}
