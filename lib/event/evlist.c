#include "lib/event/evlist.h"

#include <stdio.h>

#include <inttypes.h>

#include "lib/base/text.h"

int ep_id_pos(uint64_t sample_type)
{
	const uint64_t before =
		PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR;
	if (sample_type & PERF_SAMPLE_IDENTIFIER)
		return 0;
	if (sample_type & PERF_SAMPLE_ID)
		return __builtin_popcountll(sample_type & before);
	return EP_NO_POSITION;
}

int ep_is_pos(uint64_t sample_type)
{
	const uint64_t after = PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU;
	if (sample_type & PERF_SAMPLE_IDENTIFIER)
		return 1;
	if (sample_type & PERF_SAMPLE_ID)
		return 1 + __builtin_popcountll(sample_type & after);
	return EP_NO_POSITION;
}

struct ep_evsel *ep_evlist_add(struct ep_evlist *evlist, const char *name)
{
	struct ep_evsel *evsel = ep_new(struct ep_evsel);
	evsel->attr.size = sizeof(evsel->attr);
	evsel->index = evsel->leader = (uint32_t)evlist->evsels.count;
	evsel->name = ep_strdup(name);
	evsel->scale = 1;
	ep_vec_push(&evlist->evsels, evsel);
	return evsel;
}

#define OPTIONAL_STRINGS(e)                                                          \
	{                                                                            \
		&(e)->group_name, &(e)->pmu, &(e)->unit, &(e)->filter, &(e)->cgroup, \
			&(e)->tracepoint_format, &(e)->pprof_types                   \
	}

struct ep_evsel *ep_evlist_add_copy(struct ep_evlist *evlist, const struct ep_evsel *original)
{
	struct ep_evsel *copy = ep_evlist_add(evlist, original->name);
	memcpy(copy->attr_bytes, original->attr_bytes, sizeof(copy->attr_bytes));
	copy->flags = original->flags;
	copy->measure = original->measure;
	copy->has_measure = original->has_measure;
	copy->scale = original->scale;
	char *const *from[] = OPTIONAL_STRINGS(original);
	char **to[] = OPTIONAL_STRINGS(copy);
	for (size_t i = 0; i < EP_ARRAY_LEN(from); i++)
		*to[i] = *from[i] ? ep_strdup(*from[i]) : NULL;
	ep_vec_for(id, &original->ids)
		ep_evlist_add_id(evlist, copy, *id);
	return copy;
}

void ep_evlist_add_id(struct ep_evlist *evlist, struct ep_evsel *evsel, uint64_t id)
{
	if (ep_map_get_pointer(&evlist->by_id, id) == evsel)
		return;
	ep_vec_push(&evsel->ids, id);
	ep_map_set_pointer(&evlist->by_id, id, evsel);
}

static int check_layout_is_known(const struct ep_evsel *evsel, struct ep_error *err)
{
	uint64_t sample_type = evsel->attr.sample_type, read_format = evsel->attr.read_format;
	bool reads = sample_type & PERF_SAMPLE_READ;
	if (!(sample_type & ~EP_KNOWN_SAMPLE_TYPES) &&
	    !(reads && read_format & ~EP_KNOWN_READ_FORMATS))
		return 0;
	return ep_fail(err, EP_ERR_UNSUPPORTED, 0, "a newer evprof may read it",
		       "event '%s' has unknown sample fields (sample_type %#" PRIx64
		       ", read_format %#" PRIx64 ")",
		       evsel->name, sample_type, read_format);
}

/* Records can be told apart if the IDs stand in one place. Without IDs they all go to the first
 * event, which is sound only if every layout is the same. */
static bool can_share_a_stream(const struct perf_event_attr *a, const struct perf_event_attr *b)
{
	if (a->sample_id_all != b->sample_id_all)
		return false;
	return a->sample_type == b->sample_type ||
	       (ep_id_pos(a->sample_type) != EP_NO_POSITION &&
		ep_id_pos(a->sample_type) == ep_id_pos(b->sample_type) &&
		ep_is_pos(a->sample_type) == ep_is_pos(b->sample_type));
}

int ep_evlist_finish(struct ep_evlist *evlist, struct ep_error *err)
{
	if (!evlist->evsels.count)
		return ep_fail(err, EP_ERR_FORMAT, 0, NULL, "there are no events");
	const struct ep_evsel *first = evlist->evsels.items[0];
	ep_vec_for(evsel, &evlist->evsels) {
		if (check_layout_is_known(*evsel, err) < 0)
			return -1;
		if (!can_share_a_stream(&first->attr, &(*evsel)->attr))
			return ep_fail(err, EP_ERR_FORMAT, 0, NULL,
				       "the records of '%s' and '%s' cannot be told apart: "
				       "their IDs stand in different places",
				       first->name, (*evsel)->name);
	}
	evlist->id_pos = ep_id_pos(first->attr.sample_type);
	evlist->is_pos =
		first->attr.sample_id_all ? ep_is_pos(first->attr.sample_type) : EP_NO_POSITION;
	return 0;
}

void ep_evlist_free(struct ep_evlist *evlist)
{
	ep_vec_for(each, &evlist->evsels) {
		struct ep_evsel *evsel = *each;
		char **strings[] = OPTIONAL_STRINGS(evsel);
		for (size_t i = 0; i < EP_ARRAY_LEN(strings); i++)
			free(*strings[i]);
		free(evsel->name);
		ep_vec_free(&evsel->ids);
		free(evsel);
	}
	ep_vec_free(&evlist->evsels);
	ep_map_free(&evlist->by_id);
}

const char *ep_unit_name(const struct ep_evsel *evsel)
{
	if (ep_measure(evsel).unit != EP_UNIT_COUNT)
		return ep_measure(evsel).unit == EP_UNIT_BYTES ? "bytes" : "ns";
	return evsel->unit && *evsel->unit ? evsel->unit : "count";
}

double ep_value_scale(const struct ep_evsel *evsel)
{
	return ep_measure(evsel).unit == EP_UNIT_COUNT && evsel->scale > 0 ? evsel->scale : 1;
}

struct ep_shown ep_show_value(const struct ep_evsel *evsel, int64_t value)
{
	enum ep_unit unit = ep_measure(evsel).unit;
	uint64_t size = ep_magnitude(value);
	struct ep_shown number = unit == EP_UNIT_NANOSECONDS ? ep_show_duration(size)
				 : unit == EP_UNIT_BYTES     ? ep_show_size(size)
							     : ep_show_count(size);
	if (ep_value_scale(evsel) != 1)
		snprintf(number.text, sizeof(number.text), "%.12g", (double)size * evsel->scale);
	const char *own = unit == EP_UNIT_COUNT && evsel->unit ? evsel->unit : "";
	struct ep_shown shown;
	snprintf(shown.text, sizeof(shown.text), "%s%.26s%s%.32s", value < 0 ? "-" : "",
		 number.text, *own ? " " : "", own);
	return shown;
}

uint32_t ep_wait_flag_of_name(const char *name)
{
	if (strcmp(name, "off-cpu") == 0 || ep_starts_with(name, "offcpu-time"))
		return EP_EVSEL_OFF_CPU;
	return strcmp(name, "wakers") == 0 ? EP_EVSEL_WAKERS : 0;
}

void ep_measure_of_waits(const char *name, bool has_times, struct ep_measure *measure)
{
	struct ep_evsel evsel = { .flags = ep_wait_flag_of_name(name) };
	if (!evsel.flags)
		return;
	*measure = ep_measure(&evsel);
	measure->kind = has_times ? measure->kind : EP_MEASURE_POINT;
}
