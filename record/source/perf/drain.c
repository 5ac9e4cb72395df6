#include "record/source/perf/drain.h"

#include "lib/event/build.h"
#include "record/source/perf/known_ids.h"

void ep_drain_init(struct ep_drain *drain, struct ep_rings *rings, const struct ep_evlist *evlist,
		   size_t backlog_limit)
{
	*drain = (struct ep_drain){ .rings = rings,
				    .evlist = evlist,
				    .losses.evlist = evlist,
				    .backlog_limit = backlog_limit };
}

void ep_drain_free(struct ep_drain *drain)
{
	ep_losses_free(&drain->losses);
	ep_brief_tasks_free(&drain->brief_tasks);
	ep_task_times_free(&drain->task_times);
	ep_map_free(&drain->chosen_ids);
	ep_buffer_free(&drain->scratch);
}

static uint64_t chosen_id_key(uint32_t tid, size_t ring, size_t evsel)
{
	return ep_map_key(tid, (uint32_t)(ring * EP_MAX_EVENTS + evsel));
}

static bool is_duplicate(struct ep_drain *drain, size_t ring, const struct ep_sample *sample)
{
	uint64_t *id = ep_map_at(&drain->chosen_ids,
				 chosen_id_key(sample->tid, ring, sample->evsel->index));
	if (!*id)
		*id = sample->id;
	return *id != sample->id;
}

static void forget_thread(struct ep_drain *drain, const struct ep_record *exit_record)
{
	struct ep_task_record task;
	if (!ep_parse_task(exit_record, &task))
		return;
	for (size_t ring = 0; ring < drain->rings->all.count; ring++)
		for (size_t evsel = 0; evsel < drain->evlist->evsels.count; evsel++)
			ep_map_remove(&drain->chosen_ids, chosen_id_key(task.tid, ring, evsel));
}

/* A dump is its size, that many bytes, and how many of them are valid. The copy is what the kernel
 * would have written had it been asked for just the valid ones. */
static void put_trimmed(ep_buffer *out, const struct ep_record *record, struct ep_bytes dump)
{
	const uint8_t *size_word = dump.data - 8;
	uint64_t reserved = ep_load(size_word, 8), kept = EP_MIN(EP_ALIGN8(dump.size), reserved);
	const uint8_t *rest = dump.data + reserved + (reserved && !kept ? 8 : 0);
	size_t start = out->count;
	ep_buffer_put(out, record->data, (size_t)(size_word - record->data));
	ep_buffer_u64(out, kept);
	ep_buffer_put(out, dump.data, kept);
	ep_buffer_put(out, rest, (size_t)(record->data + record->size - rest));
	uint16_t size = (uint16_t)(out->count - start);
	memcpy(out->items + start + offsetof(struct perf_event_header, size), &size, sizeof(size));
}

static void take_sample(struct ep_drain *drain, size_t ring, const struct ep_record *record,
			size_t backlog, ep_buffer *out)
{
	const struct ep_evsel *evsel = ep_record_evsel(drain->evlist, record);
	bool has_dump = evsel && evsel->attr.sample_type & PERF_SAMPLE_STACK_USER;
	bool is_tick = evsel && ep_evsel_counts_time(evsel);
	bool is_filtered =
		drain->may_get_duplicates || drain->brief_tasks.events || drain->task_times.events;
	struct ep_sample sample;
	bool parsed = evsel && (has_dump || is_tick || is_filtered) &&
		      ep_sample_parse(evsel, record, &sample);
	if (parsed && is_tick)
		ep_losses_see_tick(&drain->losses, &sample);
	if (parsed && ep_brief_tasks_is_foreign(&drain->brief_tasks, &sample))
		return;
	if (parsed && drain->may_get_duplicates &&
	    !ep_map_get(&drain->task_times.uses, sample.id) && is_duplicate(drain, ring, &sample))
		return;
	if (parsed && !ep_task_times_see_sample(&drain->task_times, ring, &sample))
		return;
	if (backlog >= drain->backlog_limit)
		ep_losses_drop(&drain->losses, record);
	else if (parsed && has_dump)
		put_trimmed(out, record, sample.stack_dump);
	else
		ep_buffer_put(out, record->data, record->size);
}

/* One lost mapping can cost the names of many samples, so samples are dropped first. */
static bool has_room_for_others(const struct ep_drain *drain, size_t backlog)
{
	return backlog < drain->backlog_limit + drain->backlog_limit / 2;
}

static void take_other(struct ep_drain *drain, const struct ep_record *record, size_t backlog,
		       ep_buffer *out)
{
	bool is_loss = record->type == PERF_RECORD_LOST || record->type == PERF_RECORD_LOST_SAMPLES;
	if (is_loss)
		ep_losses_see(&drain->losses, record);
	drain->throttled |= record->type == PERF_RECORD_THROTTLE;
	if (record->type == PERF_RECORD_EXIT && drain->may_get_duplicates)
		forget_thread(drain, record);
	if (has_room_for_others(drain, backlog))
		ep_buffer_put(out, record->data, record->size);
	else if (!is_loss)
		ep_losses_drop(&drain->losses, record);
}

static void take_ring(struct ep_drain *drain, size_t index, size_t backlog, struct ep_batch *batch)
{
	struct ep_ring *ring = &drain->rings->all.items[index].ring;
	ep_buffer out = { 0 };
	/* Room for everything, of which only the part that is used is ever touched. */
	size_t most = ring->unread;
	/* No record is larger than half a ring, or than its header can say. */
	drain->losses.ring_was_crowded |=
		!ring->backward && most + EP_MIN(ring->size / 2, UINT16_MAX) > ring->size;
	if (most)
		out = (ep_buffer){ .items = ep_alloc(most), .capacity = most };
	for (struct ep_record record; ep_ring_next(ring, &record);) {
		/* A snapshot is what the user asked to keep, and no larger than its ring. */
		size_t waiting = ring->backward ? 0 : backlog + batch->bytes + out.count;
		if (drain->rings->known_ids.used)
			ep_record_use_known_ids(&record, &drain->rings->known_ids, drain->evlist,
						&drain->scratch);
		if (record.type == PERF_RECORD_SAMPLE) {
			if (!ring->backward ||
			    ep_record_time(drain->evlist, &record) >= drain->covered_from)
				take_sample(drain, index, &record, waiting, &out);
		} else if (ep_task_times_see_record(&drain->task_times, index, &record)) {
			batch->has_only_samples = false;
			take_other(drain, &record, waiting, &out);
		}
	}
	ep_ring_end(ring);
	ep_batch_add(batch, &out);
}

static void begin_ring(struct ep_drain *drain, struct ep_ring *ring)
{
	ep_ring_begin(ring);
	struct ep_record oldest;
	if (!ep_ring_was_overwritten(ring, &oldest))
		return;
	ep_record_use_known_ids(&oldest, &drain->rings->known_ids, drain->evlist, &drain->scratch);
	drain->covered_from = EP_MAX(drain->covered_from, ep_record_time(drain->evlist, &oldest));
}

static void take_rings(struct ep_drain *drain, bool backward, size_t backlog,
		       struct ep_batch *batch)
{
	ep_vec_for(shared, &drain->rings->all)
		if (shared->ring.backward == backward)
			begin_ring(drain, &shared->ring);
	ep_brief_tasks_preview(&drain->brief_tasks, drain->rings);
	for (size_t i = 0; i < drain->rings->all.count; i++)
		if (drain->rings->all.items[i].ring.backward == backward)
			take_ring(drain, i, backlog, batch);
}

void ep_drain_pass(struct ep_drain *drain, size_t backlog, bool snapshot, struct ep_batch *batch)
{
	batch->has_only_samples = true;
	take_rings(drain, false, backlog, batch);
	if (snapshot)
		take_rings(drain, true, backlog, batch);

	ep_buffer tail = { 0 };
	ep_task_times_settle(&drain->task_times, &tail);
	if (has_room_for_others(drain, backlog))
		ep_losses_announce(&drain->losses, &tail);
	else
		ep_buffer_free(&tail);
	batch->is_partial = drain->rings->overwrites && !snapshot;
	ep_batch_add(batch, &tail);
}
