/* Protocol buffers merge when they are joined. So each sample, location and function is written as
 * a Profile of its own, and the whole is never in memory. */
#include "format/export/pprof.h"

#include "format/export/facts.h"
#include "lib/base/text.h"
#include "lib/profile/labels.h"
#include "pprof.pb-c.h"

#define PAGE_MASK UINT64_C(4095)
#define OWN_LABELS 3
#define MAX_EVENTS 1024 /* Every sample has values for each. */

struct mapping {
	uint64_t id; /* 0 if no sample touches the object. */
	uint64_t lowest, highest;
	uint64_t samples; /* In its own code. */
	bool has_lines;
};

struct writer {
	const struct ep_export *job;
	const struct ep_catalog *catalog;
	EP_VEC(const struct ep_profile_event *) events; /* Those with samples. */
	ep_u32_vec places;				/* Among those, by the profile's event. */
	struct ep_pool strings, function_keys;
	EP_VEC(struct mapping) mappings; /* By object. */
	ep_u32_vec frame_locations;	 /* By frame; 0 until it is written. */
	uint32_t marker_locations[EP_STACK_STATES];
	uint32_t location_count, mapping_count;

	ep_buffer bytes;
	ep_stack_entries entries;
	ep_u64_vec stack;
	int64_t *values; /* Samples and period, for each event. */
};

#define PUT(w, ...) put_part(w, &(Pprof__Profile){ MESSAGE(profile), __VA_ARGS__ })
#define MESSAGE(type) .base = PROTOBUF_C_MESSAGE_INIT(&pprof__##type##__descriptor)

static void put_part(struct writer *w, const Pprof__Profile *part)
{
	ep_vec_reserve(&w->bytes, pprof__profile__get_packed_size(part));
	fwrite(w->bytes.items, 1, pprof__profile__pack(part, w->bytes.items), w->job->out);
}

static int64_t to_signed(uint64_t number)
{
	return (int64_t)EP_MIN(number, (uint64_t)INT64_MAX);
}

static int64_t text(struct writer *w, const char *any_bytes)
{
	w->bytes.count = 0;
	ep_text_escape(&w->bytes, any_bytes, "");
	return ep_pool_add_string(&w->strings, ep_buffer_string(&w->bytes));
}

static int64_t catalog_text(struct writer *w, uint32_t string)
{
	return text(w, ep_catalog_string(w->catalog, string));
}

static uint64_t function_id(struct writer *w, int64_t name, int64_t file)
{
	int64_t key[] = { name, file };
	size_t next = ep_pool_count(&w->function_keys);
	uint64_t id = ep_pool_add(&w->function_keys, key, sizeof(key));
	Pprof__Function function = { MESSAGE(function), .id = id, .name = name, .file = file };
	if (id == next)
		PUT(w, .n_functions = 1, .functions = (Pprof__Function *[]){ &function });
	return id;
}

static uint32_t put_location(struct writer *w, Pprof__Location location, Pprof__Line *lines)
{
	EP_AUTO_FREE Pprof__Line **pointers = ep_alloc_zeroed(location.n_lines, sizeof(void *));
	for (size_t i = 0; i < location.n_lines; i++)
		pointers[i] = &lines[i];
	location.lines = pointers;
	location.id = ++w->location_count;
	PUT(w, .n_locations = 1, .locations = (Pprof__Location *[]){ &location });
	return w->location_count;
}

static uint64_t map_frame(struct writer *w, const struct ep_frame *frame)
{
	struct mapping *mapping =
		ep_vec_at(&w->mappings, ep_frame_function(w->catalog, frame)->object);
	uint64_t address = ep_frame_address(w->catalog, frame);
	if (!mapping->id)
		*mapping = (struct mapping){ ++w->mapping_count, address };
	mapping->lowest = EP_MIN(mapping->lowest, address);
	mapping->highest = EP_MAX(mapping->highest, address);
	mapping->has_lines |= frame->location != 0;
	return mapping->id;
}

static uint32_t put_frame(struct writer *w, uint32_t number)
{
	const struct ep_frame *frame = &w->catalog->frames.items[number];
	w->entries.count = 0;
	ep_catalog_expand_frame(w->catalog, number, true, &w->entries);
	EP_AUTO_FREE Pprof__Line *lines = ep_alloc_zeroed(w->entries.count, sizeof(*lines));
	for (size_t i = 0; i < w->entries.count; i++) {
		const struct ep_stack_entry *entry = &w->entries.items[i];
		int64_t name = catalog_text(w, ep_entry_long_label(w->catalog, entry));
		int64_t file = catalog_text(w, entry->file);
		lines[i] = (Pprof__Line){ MESSAGE(line), .function = function_id(w, name, file),
					  .number = entry->line };
	}
	Pprof__Location location = { MESSAGE(location), .mapping = map_frame(w, frame),
				     .address = ep_frame_address(w->catalog, frame),
				     .n_lines = w->entries.count };
	return put_location(w, location, lines);
}

static uint32_t put_marker(struct writer *w, const char *marker)
{
	Pprof__Line line = { MESSAGE(line), .function = function_id(w, text(w, marker), 0) };
	return put_location(w, (Pprof__Location){ MESSAGE(location), .n_lines = 1 }, &line);
}

static void find_locations(struct writer *w, uint32_t leaf)
{
	const struct ep_node *nodes = w->catalog->nodes.items;
	w->stack.count = 0;
	for (uint32_t node = leaf; !ep_node_is_root(node); node = nodes[node].parent) {
		uint32_t *location = ep_vec_at(&w->frame_locations, nodes[node].frame);
		if (!*location)
			*location = put_frame(w, nodes[node].frame);
		ep_vec_push(&w->stack, *location);
	}
	const char *marker = ep_export_stack_marker(w->catalog, leaf);
	if (!marker)
		return;
	uint32_t *location = &w->marker_locations[nodes[leaf].state];
	if (!*location)
		*location = put_marker(w, marker);
	ep_vec_push(&w->stack, *location);
}

/* Returns how many there are. */
static size_t list_labels(struct writer *w, const struct ep_context *context, Pprof__Label *labels)
{
	enum {
		COMM,
		PID,
		TID,
		RUN
	};
	labels[COMM] = (Pprof__Label){ MESSAGE(label), .key = text(w, "comm") };
	labels[COMM].text = catalog_text(w, (uint32_t)context->values[COMM]);
	labels[PID] = (Pprof__Label){ MESSAGE(label), .key = text(w, "pid"),
				      .number = (int32_t)context->values[PID] };
	labels[TID] = (Pprof__Label){ MESSAGE(label), .key = text(w, "tid"),
				      .number = (int32_t)context->values[TID] };
	size_t count = OWN_LABELS;
	ep_vec_for(label,
		   &ep_profile_run_header(w->job->profile, context->values[RUN] - 1)->labels) {
		EP_AUTO_FREE char *key = ep_strndup(*label, ep_label_key_length(*label));
		labels[count] = (Pprof__Label){ MESSAGE(label), .key = text(w, key) };
		labels[count++].text = text(w, ep_label_value(*label));
	}
	return count;
}

static void put_sample(struct writer *w, const struct ep_cell *cell)
{
	const struct ep_context *context = &w->job->profile->contexts.items[cell->context];
	find_locations(w, cell->node);
	uint32_t leaf =
		ep_frame_function(w->catalog, ep_node_frame(w->catalog, cell->node))->object;
	ep_vec_at(&w->mappings, leaf)->samples += cell->weight.samples;
	Pprof__Label labels[OWN_LABELS + EP_MAX_LABELS], *pointers[EP_ARRAY_LEN(labels)];
	Pprof__Sample sample = {
		MESSAGE(sample),
		.n_locations = w->stack.count,
		.locations = w->stack.items,
		.n_values = 2 * w->events.count,
		.values = w->values,
		.n_labels = list_labels(w, context, labels),
		.labels = pointers,
	};
	for (size_t i = 0; i < sample.n_labels; i++)
		pointers[i] = &labels[i];
	int64_t *own = &w->values[2 * (size_t)w->places.items[context->event]];
	own[0] = to_signed(cell->weight.samples);
	own[1] = to_signed(cell->weight.period);
	PUT(w, .n_samples = 1, .samples = (Pprof__Sample *[]){ &sample });
	own[0] = own[1] = 0;
}

/* Addresses are the object's own, as if it were loaded where it was linked. */
static void put_mapping(struct writer *w, const struct ep_object *object,
			const struct mapping *used)
{
	EP_AUTO_FREE char *build_id = ep_export_build_id(object);
	uint64_t start = used->lowest & ~PAGE_MASK;
	bool is_file = object->kind == EP_OBJECT_FILE || object->kind == EP_OBJECT_VDSO;
	Pprof__Mapping mapping = {
		MESSAGE(mapping),
		.id = used->id,
		.start = start,
		.end = ep_add_saturating(used->highest | PAGE_MASK, 1),
		.file_offset = is_file && start > object->base ? start - object->base : 0,
		.has_functions = true,
		.has_files = used->has_lines,
		.has_lines = used->has_lines,
		.has_inlined_calls = used->has_lines,
	};
	mapping.path = catalog_text(w, object->path ? object->path : object->name);
	mapping.build_id = text(w, build_id);
	PUT(w, .n_mappings = 1, .mappings = (Pprof__Mapping *[]){ &mapping });
}

/* pprof takes the first mapping to be the program's, so that is the busiest program's. */
static void put_mappings(struct writer *w)
{
	const struct ep_object *objects = w->catalog->objects.items;
	const struct mapping *all = w->mappings.items, *first = NULL;
	ep_vec_for(mapping, &w->mappings)
		if (mapping->id && ep_object_is_program(w->catalog, &objects[mapping - all]) &&
		    (!first || mapping->samples > first->samples))
			first = mapping;
	if (first)
		put_mapping(w, &objects[first - all], first);
	ep_vec_for(mapping, &w->mappings)
		if (mapping->id && mapping != first)
			put_mapping(w, &objects[mapping - all], mapping);
}

static Pprof__Measure measure(struct writer *w, const char *name, const char *unit)
{
	Pprof__Measure result = { MESSAGE(measure), .name = text(w, name) };
	result.unit = text(w, unit);
	return result;
}

static Pprof__Measure period_measure(struct writer *w, const struct ep_evsel *evsel)
{
	return measure(w, evsel->name, ep_evsel_counts_time(evsel) ? "nanoseconds" : "count");
}

static void put_measures(struct writer *w)
{
	ep_vec_for(each, &w->events) {
		const struct ep_profile_event *event = *each;
		EP_AUTO_FREE char *own_name = ep_format("%s_samples", event->evsel->name);
		Pprof__Measure samples =
			measure(w, each == w->events.items ? "samples" : own_name, "count");
		Pprof__Measure period = period_measure(w, event->evsel);
		PUT(w, .n_measures = 2, .measures = (Pprof__Measure *[]){ &samples, &period });
	}
	if (!w->events.count) { /* pprof refuses a profile with no measure. */
		Pprof__Measure samples = measure(w, "samples", "count");
		PUT(w, .n_measures = 1, .measures = (Pprof__Measure *[]){ &samples });
		return;
	}
	const struct ep_profile_event *first = w->events.items[0];
	Pprof__Measure period = period_measure(w, first->evsel);
	int64_t shown = w->job->weighing == EP_WEIGH_SAMPLES ? text(w, "samples") : period.name;
	PUT(w, .period_measure = &period,
	    .period = to_signed(first->weight.period / first->weight.samples),
	    .default_measure = shown);
}

static void put_description(struct writer *w)
{
	const struct ep_profile *profile = w->job->profile;
	const struct ep_header *header = &profile->files.items[0].recording->header;
	EP_AUTO_FREE char *title = ep_export_title(header);
	int64_t comment = text(w, title);
	PUT(w, .start_ns = to_signed(ep_export_wall_time(header, profile->first_time)),
	    .duration_ns = to_signed(profile->last_time - profile->first_time), .n_comments = 1,
	    .comments = &comment);
}

static void put_profile(struct writer *w)
{
	put_measures(w);
	put_description(w);
	ep_vec_for(cell, &w->job->profile->cells)
		put_sample(w, cell);
	put_mappings(w);
	for (uint32_t i = 0; i < ep_pool_count(&w->strings); i++)
		PUT(w, .n_strings = 1,
		    .strings = (char *[]){ (char *)ep_pool_string(&w->strings, i) });
}

int ep_export_pprof(struct ep_export *job, struct ep_error *err)
{
	struct writer w = { job, &job->profile->catalog };
	ep_vec_for(event, &job->profile->events) {
		ep_vec_push(&w.places, (uint32_t)w.events.count);
		if (event->weight.samples)
			ep_vec_push(&w.events, event);
	}
	int status = 0;
	if (w.events.count > MAX_EVENTS)
		status = ep_fail(err, EP_ERR_LIMIT, 0, "choose some with --event",
				 "%zu events have samples, and a pprof export takes %d",
				 w.events.count, MAX_EVENTS);
	w.values = ep_alloc_zeroed(2 * w.events.count, sizeof(*w.values));
	if (status == 0)
		put_profile(&w);
	ep_vec_free(&w.events);
	ep_vec_free(&w.places);
	ep_pool_free(&w.strings);
	ep_pool_free(&w.function_keys);
	ep_vec_free(&w.mappings);
	ep_vec_free(&w.frame_locations);
	ep_buffer_free(&w.bytes);
	ep_vec_free(&w.entries);
	ep_vec_free(&w.stack);
	free(w.values);
	return status;
}
