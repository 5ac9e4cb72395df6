#include "format/export/tally.h"

struct indexes {
	struct ep_pool sources;
	struct ep_map cells; /* By source and node; from 1. */
};

static void add_sample(struct ep_tally *tally, struct indexes *indexes,
		       const struct ep_sample *sample, bool by_thread)
{
	struct ep_tally_source key = { sample->evsel->index, sample->comm,
				       by_thread ? sample->pid : 0, by_thread ? sample->tid : 0 };
	uint32_t source = ep_pool_add(&indexes->sources, &key, sizeof(key)) - 1;
	*ep_vec_at(&tally->sources, source) = key;
	uint64_t *number = ep_map_at(&indexes->cells, ep_map_key(source, sample->stack));
	if (!*number) {
		ep_vec_push(&tally->cells, { source, sample->stack });
		*number = tally->cells.count;
	}
	struct ep_tally_cell *cell = &tally->cells.items[*number - 1];
	cell->samples++;
	cell->period = ep_add_saturating(cell->period, sample->period);

	struct ep_tally_event *event = ep_vec_at(&tally->events, key.event);
	event->evsel = sample->evsel;
	event->samples++;
	event->period = ep_add_saturating(event->period, sample->period);
	if (!tally->first_time || sample->time < tally->first_time)
		tally->first_time = sample->time;
	tally->last_time = EP_MAX(tally->last_time, sample->time);
}

static void drop_empty_events(struct ep_tally *tally)
{
	EP_AUTO_FREE uint32_t *places = ep_alloc_zeroed(tally->events.count, sizeof(*places));
	uint32_t kept = 0;
	for (size_t i = 0; i < tally->events.count; i++) {
		places[i] = kept;
		if (tally->events.items[i].samples)
			tally->events.items[kept++] = tally->events.items[i];
	}
	tally->events.count = kept;
	ep_vec_for(source, &tally->sources)
		source->event = places[source->event];
}

int ep_tally_load(struct ep_tally *tally, struct ep_reader *reader, bool by_thread,
		  struct ep_error *err)
{
	struct indexes indexes = { 0 };
	int got;
	for (struct ep_item item; (got = ep_reader_next(reader, &item, err)) > 0;)
		if (item.kind == EP_ITEM_SAMPLE)
			add_sample(tally, &indexes, item.sample, by_thread);
	ep_pool_free(&indexes.sources);
	ep_map_free(&indexes.cells);
	drop_empty_events(tally);
	return got;
}

void ep_tally_free(struct ep_tally *tally)
{
	ep_vec_free(&tally->events);
	ep_vec_free(&tally->sources);
	ep_vec_free(&tally->cells);
}
