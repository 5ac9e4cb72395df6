#include "record/source/perf/losses.h"

#include <unistd.h>

#include "lib/base/clock.h"
#include "lib/event/build.h"
#include "lib/event/counts.h"

#define MAX_READING (16 * EP_KIB) /* The kernel refuses a group whose reading would be larger. */

static struct ep_event_losses *losses_of(struct ep_losses *losses, uint64_t id)
{
	const struct ep_evsel *evsel = ep_evlist_find(losses->evlist, id);
	return ep_vec_at(&losses->events, evsel ? evsel->index : 0);
}

void ep_losses_see(struct ep_losses *losses, const struct ep_record *record)
{
	struct ep_lost_record lost;
	if (!ep_parse_lost(losses->evlist, record, &lost))
		return;
	losses->ring_was_crowded |= record->type == PERF_RECORD_LOST;
	if (record->type == PERF_RECORD_LOST)
		losses_of(losses, lost.id)->in_records += lost.count;
	else
		losses_of(losses, lost.id)->elsewhere += lost.count;
}

void ep_losses_see_tick(struct ep_losses *losses, const struct ep_sample *sample)
{
	const struct perf_event_attr *attr = &sample->evsel->attr;
	uint64_t tick = attr->freq ? EP_NS_PER_SECOND / attr->sample_freq : attr->sample_period;
	if (tick && (uint64_t)sample->period > tick)
		ep_vec_at(&losses->events, sample->evsel->index)->made_up +=
			sample->period / tick - 1;
}

void ep_losses_drop(struct ep_losses *losses, const struct ep_record *record)
{
	struct ep_event_losses *event = losses_of(losses, ep_record_id(losses->evlist, record));
	losses->has_dropped = true;
	event->elsewhere++;
	event->unannounced++;
	event->last_drop_time = ep_record_time(losses->evlist, record);
}

void ep_losses_announce(struct ep_losses *losses, ep_buffer *out)
{
	ep_vec_for(event, &losses->events) {
		if (!event->unannounced)
			continue;
		const struct ep_evsel *evsel =
			losses->evlist->evsels.items[event - losses->events.items];
		uint64_t id = evsel->ids.count ? evsel->ids.items[0] : 0;
		struct ep_record_builder builder = { out,
						     &evsel->attr,
						     { .time = event->last_drop_time, .id = id } };
		ep_build_lost(&builder, &(struct ep_lost_record){ id, event->unannounced });
		event->unannounced = 0;
	}
}

static uint64_t read_lost(const struct ep_descriptor *descriptor)
{
	const struct ep_evsel *evsel = descriptor->evsel;
	uint64_t format = evsel->attr.read_format;
	uint8_t bytes[MAX_READING];
	ssize_t size = format & EP_FORMAT_LOST ? read(descriptor->fd, bytes, sizeof(bytes)) : 0;
	size_t member = format & PERF_FORMAT_GROUP ? evsel->index - evsel->leader : 0;
	struct ep_read_value value;
	if (size <= 0 ||
	    !ep_read_get((struct ep_words){ bytes, (size_t)size / 8 }, format, member, &value))
		return 0;
	return value.lost;
}

/* Newer kernels also count as lost each tick that a clock's timer missed, as when the host stalls a
 * virtual CPU. No ring was short of room for those, and their time is in the next sample. */
static uint64_t without_missed_ticks(const struct ep_losses *losses, size_t index, uint64_t total)
{
	if (!ep_evsel_counts_time(losses->evlist->evsels.items[index]))
		return total;
	uint64_t made_up = losses->events.items[index].made_up;
	return losses->ring_was_crowded && total > made_up ? total - made_up : 0;
}

/* A descriptor's own total is exact. LOST records are not: they name whichever event writes next,
 * and a loss at the very end has none. But kernels before 6.0 keep no totals, and a group reads as
 * 0 while tasks that inherited it live. So the larger of the two counts is used. */
ep_u64_vec ep_losses_take(struct ep_losses *losses, const ep_descriptor_vec *descriptors)
{
	ep_u64_vec lost = { 0 };
	ep_vec_resize(&lost, losses->evlist->evsels.count);
	ep_vec_resize(&losses->events, lost.count);
	uint64_t in_totals = 0, in_records = 0;
	ep_vec_for(descriptor, descriptors)
		lost.items[descriptor->evsel->index] += read_lost(descriptor);
	for (size_t i = 0; i < lost.count; i++) {
		lost.items[i] = without_missed_ticks(losses, i, lost.items[i]);
		in_totals += lost.items[i];
		in_records += losses->events.items[i].in_records;
	}
	losses->kernel_has_lost = in_totals || in_records;

	for (size_t i = 0; i < lost.count; i++) {
		struct ep_event_losses *event = &losses->events.items[i];
		uint64_t total = (in_records > in_totals ? event->in_records : lost.items[i]) +
				 event->elsewhere;
		lost.items[i] = total > event->taken ? total - event->taken : 0;
		event->taken += lost.items[i];
	}
	return lost;
}

void ep_losses_free(struct ep_losses *losses)
{
	ep_vec_free(&losses->events);
}
