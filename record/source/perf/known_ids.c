#include "record/source/perf/known_ids.h"

#include "lib/event/counts.h"
#include "lib/event/sample.h"

static void replace_id(const struct ep_map *known, ep_buffer *record, size_t offset)
{
	uint64_t id = offset + 8 <= record->count
			      ? ep_map_get(known, ep_load(record->items + offset, 8))
			      : 0;
	if (id)
		memcpy(record->items + offset, &id, sizeof(id));
}

/* The IDs among the counts that a sample has read. */
static void replace_read_ids(const struct ep_map *known, ep_buffer *record,
			     const struct ep_sample *sample)
{
	uint64_t format = sample->evsel->attr.read_format;
	size_t times = !!(format & PERF_FORMAT_TOTAL_TIME_ENABLED) +
		       !!(format & PERF_FORMAT_TOTAL_TIME_RUNNING);
	size_t first = 1 + times + !!(format & PERF_FORMAT_GROUP),
	       stride = 2 + !!(format & EP_FORMAT_LOST);
	for (size_t word = first; word < sample->read.count; word += stride)
		replace_id(known, record, (size_t)(sample->read.data - record->items) + 8 * word);
}

/* The recorder's events all have PERF_SAMPLE_IDENTIFIER. */
void ep_record_use_known_ids(struct ep_record *record, const struct ep_map *known,
			     const struct ep_evlist *evlist, ep_buffer *scratch)
{
	if (!ep_map_get(known, ep_record_id(evlist, record)))
		return;
	scratch->count = 0;
	ep_buffer_put(scratch, record->data, record->size);
	record->data = scratch->items;
	bool is_sample = record->type == PERF_RECORD_SAMPLE;
	replace_id(known, scratch, is_sample ? EP_RECORD_HEADER_SIZE : record->size - 8);
	if (record->type == PERF_RECORD_LOST)
		replace_id(known, scratch, EP_RECORD_HEADER_SIZE);
	if (record->type == PERF_RECORD_THROTTLE || record->type == PERF_RECORD_UNTHROTTLE)
		replace_id(known, scratch, EP_RECORD_HEADER_SIZE + 8);
	const struct ep_evsel *evsel = is_sample ? ep_record_evsel(evlist, record) : NULL;
	struct ep_sample sample;
	if (evsel && evsel->attr.sample_type & PERF_SAMPLE_READ &&
	    ep_sample_parse(evsel, record, &sample))
		replace_read_ids(known, scratch, &sample);
}
