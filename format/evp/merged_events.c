#include "format/evp/merged_events.h"

#include "lib/event/build.h"

#define IDENTITY_FIELDS \
	(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU)
/* An ID only has to keep the samples of different CPUs apart, which packs them better. */
#define IDS_PER_EVENT 64

/* The nth events of a name are one, unless their samples would mean different things. */
static uint32_t number_of(struct ep_merged_events *events, const struct ep_evsel *evsel,
			  struct ep_pool *seen_names, struct ep_map *seen)
{
	const struct perf_event_attr *attr = &evsel->attr;
	EP_AUTO_BUFFER ep_buffer key = { 0 };
	ep_buffer_u64(&key, (*ep_map_at(seen, ep_pool_add_string(seen_names, evsel->name)))++);
	ep_buffer_u64(&key, evsel->flags & EP_EVSEL_KEEP_USER_REGS ? attr->sample_regs_user : 0);
	ep_buffer_u64(&key, attr->sample_regs_intr);
	ep_buffer_u64(&key, attr->branch_sample_type);
	ep_buffer_printf(&key, "%s\n%s\n%a\n%s", evsel->name, ep_unit_name(evsel),
			 ep_value_scale(evsel), evsel->tracepoint_format ?: "");
	return ep_pool_add(&events->keys, key.items, key.count) - 1;
}

static void add_event(struct ep_merged_events *events, const struct ep_evsel *original)
{
	struct ep_evsel without_ids = *original;
	without_ids.ids = (ep_u64_vec){ 0 };
	struct ep_evsel *added = ep_evlist_add_copy(&events->evlist, &without_ids);
	for (uint64_t i = 0; i < IDS_PER_EVENT; i++)
		ep_evlist_add_id(&events->evlist, added,
				 (uint64_t)added->index * IDS_PER_EVENT + i + 1);
	added->attr.sample_id_all = 1;
}

int ep_merged_events_add(struct ep_merged_events *events, const struct ep_evlist *from,
			 struct ep_error *err)
{
	EP_CLEANUP(ep_pool_free) struct ep_pool names = { 0 };
	EP_CLEANUP(ep_map_free) struct ep_map seen = { 0 };
	events->from = from;
	events->places.count = 0;
	ep_map_free(&events->ids);
	ep_vec_for(each, &from->evsels) {
		const struct ep_evsel *evsel = *each;
		uint32_t place =
			*ep_vec_push(&events->places, number_of(events, evsel, &names, &seen));
		if (place == EP_MAX_EVENTS)
			return ep_fail(err, EP_ERR_LIMIT, 0, "merge fewer files",
				       "a file holds at most %d events", EP_MAX_EVENTS);
		if (place == events->evlist.evsels.count)
			add_event(events, evsel);
		__u64 *fields = &events->evlist.evsels.items[place]->attr.sample_type;
		*fields = (*fields | evsel->attr.sample_type | IDENTITY_FIELDS) &
			  ~(uint64_t)EP_UNMERGED_FIELDS;
		for (size_t i = 0; i < evsel->ids.count; i++)
			*ep_map_at(&events->ids, evsel->ids.items[i]) = i % IDS_PER_EVENT;
	}
	return 0;
}

uint64_t ep_merged_id(const struct ep_merged_events *events, const struct ep_evsel *evsel,
		      uint64_t id)
{
	return ep_merged_event(events, evsel)->ids.items[ep_map_get(&events->ids, id)];
}

static uint64_t id_for(const struct ep_merged_events *events, uint64_t id)
{
	const struct ep_evsel *evsel = ep_evlist_find(events->from, id);
	return evsel ? ep_merged_id(events, evsel, id) : 0;
}

/* Some bodies have a time or an ID of their own. */
static void translate_body(const struct ep_merged_events *events, uint32_t type, uint64_t words[3],
			   uint64_t time_shift)
{
	if (type == PERF_RECORD_FORK || type == PERF_RECORD_EXIT) {
		words[2] += words[2] ? time_shift : 0;
	} else if (type == PERF_RECORD_LOST) {
		words[0] = id_for(events, words[0]);
	} else if (type == PERF_RECORD_THROTTLE || type == PERF_RECORD_UNTHROTTLE) {
		words[0] += time_shift;
		words[1] = words[2] = id_for(events, words[1]);
	}
}

void ep_merged_record(const struct ep_merged_events *events, ep_buffer *out,
		      const struct ep_record *record, uint64_t time_shift)
{
	if (record->type == PERF_RECORD_READ || ep_record_type_is_foreign(record->type))
		return;
	struct ep_record_builder builder = { out, &events->evlist.evsels.items[0]->attr,
					     ep_record_trailer(events->from, record) };
	builder.trailer.id = id_for(events, builder.trailer.id);
	builder.trailer.time += builder.trailer.time ? time_shift : 0;
	struct ep_cursor body = ep_record_body(record);
	size_t size = body.left - ep_record_trailer_size(events->from, record);
	uint64_t words[3] = { 0 };
	size_t head = EP_MIN(size, sizeof(words));
	memcpy(words, body.pos, head);
	translate_body(events, record->type, words, time_shift);

	size_t start = ep_build_begin(&builder, record->type, record->misc);
	ep_buffer_put(out, words, head);
	ep_buffer_put(out, body.pos + head, size - head);
	ep_build_end(&builder, start);
}

void ep_merged_events_free(struct ep_merged_events *events)
{
	ep_evlist_free(&events->evlist);
	ep_pool_free(&events->keys);
	ep_vec_free(&events->places);
	ep_map_free(&events->ids);
}
