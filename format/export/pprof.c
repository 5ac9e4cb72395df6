/* Protocol buffers merge when they are joined. So each sample, location and function is written as
 * a Profile of its own, and the whole is never in memory. */
#include "format/export/pprof.h"

#include "format/export/facts.h"
#include "format/pprof_types.h"
#include "lib/base/text.h"
#include "lib/profile/labels.h"
#include "lib/profile/sample_labels.h"
#include "pprof.pb-c.h"

#define PAGE_MASK UINT64_C(4095)
#define MAX_EVENTS 1024 /* Every sample has values for each. */

struct mapping {
	uint64_t id; /* 0 if no sample touches the object. */
	uint64_t lowest, highest;
	uint64_t samples; /* In its own code. */
	bool has_lines;
};

/* The places of EP_PPROF_SORT. */
enum {
	COMM,
	PID,
	TID,
	RUN,
	LABELS,
	KEYS
};

/* Where an event stands among a sample's values. */
struct columns {
	size_t count, value; /* The same if it has no column of counts. */
	int64_t factor;	     /* The value's unit is so many of the event's. */
};

struct writer {
	const struct ep_export *job;
	const struct ep_catalog *catalog;
	EP_VEC(struct columns) columns; /* By event. */
	size_t column_count;
	int64_t preferred; /* The name of the column that pprof shows first. */
	struct ep_pool strings, function_keys;
	EP_VEC(struct mapping) mappings; /* By object. */
	ep_u32_vec frame_locations;	 /* By frame; 0 until it is written. */
	uint32_t marker_locations[EP_STACK_STATES];
	uint32_t location_count, mapping_count;

	ep_buffer bytes;
	ep_stack_entries entries;
	ep_u64_vec stack;
	EP_VEC(Pprof__Label) labels;
	int64_t *values;
};

#define PUT(w, ...) put_part(w, &(Pprof__Profile){ MESSAGE(profile), __VA_ARGS__ })
#define MESSAGE(type) .base = PROTOBUF_C_MESSAGE_INIT(&pprof__##type##__descriptor)

static void put_part(struct writer *w, const Pprof__Profile *part)
{
	ep_vec_reserve(&w->bytes, pprof__profile__get_packed_size(part));
	fwrite(w->bytes.items, 1, pprof__profile__pack(part, w->bytes.items), w->job->out);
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

static uint64_t function_id(struct writer *w, int64_t name, int64_t file, int64_t line)
{
	int64_t key[] = { name, file, line };
	size_t next = ep_pool_count(&w->function_keys);
	uint64_t id = ep_pool_add(&w->function_keys, key, sizeof(key));
	Pprof__Function function = { MESSAGE(function), .id = id, .name = name, .file = file,
				     .start_line = line };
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
	bool is_interpreted = ep_frame_object(w->catalog, frame)->kind == EP_OBJECT_INTERPRETED;
	int64_t start_line =
		is_interpreted ? (uint32_t)ep_frame_function(w->catalog, frame)->start : 0;
	w->entries.count = 0;
	ep_catalog_expand_frame(w->catalog, number, true, &w->entries);
	EP_AUTO_FREE Pprof__Line *lines = ep_alloc_zeroed(w->entries.count, sizeof(*lines));
	for (size_t i = 0; i < w->entries.count; i++) {
		const struct ep_stack_entry *entry = &w->entries.items[i];
		int64_t name = catalog_text(w, ep_entry_long_label(w->catalog, entry));
		int64_t file = catalog_text(w, entry->file);
		lines[i] =
			(Pprof__Line){ MESSAGE(line),
				       .function = function_id(w, name, file,
							       entry->function_line ?: start_line),
				       .number = entry->line };
	}
	Pprof__Location location = { MESSAGE(location), .mapping = map_frame(w, frame),
				     .address = ep_frame_address(w->catalog, frame),
				     .n_lines = w->entries.count };
	return put_location(w, location, lines);
}

static uint32_t put_marker(struct writer *w, const char *marker)
{
	Pprof__Line line = { MESSAGE(line), .function = function_id(w, text(w, marker), 0, 0) };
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

static void add_label(struct writer *w, const char *key, const char *value, bool is_number)
{
	Pprof__Label label = { MESSAGE(label), .key = text(w, key) };
	if (is_number) {
		char *unit;
		label.number = strtoll(value, &unit, 10);
		label.unit = text(w, unit + (*unit == ' '));
	} else {
		label.text = text(w, value);
	}
	ep_vec_push(&w->labels, label);
}

static void list_labels(struct writer *w, const struct ep_context *context)
{
	w->labels.count = 0;
	if (context->values[COMM])
		add_label(w, "comm", ep_catalog_string(w->catalog, (uint32_t)context->values[COMM]),
			  false);
	for (int key = PID; key <= TID; key++)
		if ((int32_t)context->values[key] != -1)
			ep_vec_push(&w->labels,
				    { MESSAGE(label), .key = text(w, key == PID ? "pid" : "tid"),
				      .number = (int32_t)context->values[key] });
	const ep_string_vec *of_run =
		&ep_profile_run_header(w->job->profile, context->values[RUN] - 1)->labels;
	ep_vec_for(label, of_run) {
		EP_AUTO_FREE char *key = ep_strndup(*label, ep_label_key_length(*label));
		add_label(w, key, ep_label_value(*label), false);
	}
	struct ep_bytes own = ep_pool_get(&w->catalog->strings, (uint32_t)context->values[LABELS]);
	EP_CLEANUP(ep_sample_label_free) struct ep_sample_label label = { 0 };
	while (ep_sample_labels_take(&own, &label))
		if (!ep_labels_find(of_run, ep_buffer_string(&label.key)))
			add_label(w, ep_buffer_string(&label.key), ep_buffer_string(&label.value),
				  label.is_number);
}

static void add_values(struct writer *w, const struct ep_cell *cell)
{
	struct columns at = w->columns.items[w->job->profile->contexts.items[cell->context].event];
	uint32_t leaf =
		ep_frame_function(w->catalog, ep_node_frame(w->catalog, cell->node))->object;
	ep_vec_at(&w->mappings, leaf)->samples += cell->weight.samples;
	if (!at.factor)
		return;
	w->values[at.count] =
		ep_to_signed(cell->weight.samples) * (cell->weight.period < 0 ? -1 : 1);
	w->values[at.value] = cell->weight.period / at.factor;
}

/* Of the values that were added, which it clears. */
static void put_sample(struct writer *w, const struct ep_cell *cell)
{
	find_locations(w, cell->node);
	list_labels(w, &w->job->profile->contexts.items[cell->context]);
	EP_AUTO_FREE Pprof__Label **pointers = ep_alloc_zeroed(w->labels.count, sizeof(void *));
	for (size_t i = 0; i < w->labels.count; i++)
		pointers[i] = &w->labels.items[i];
	Pprof__Sample sample = {
		MESSAGE(sample),
		.n_locations = w->stack.count,
		.locations = w->stack.items,
		.n_values = w->column_count,
		.values = w->values,
		.n_labels = w->labels.count,
		.labels = pointers,
	};
	PUT(w, .n_samples = 1, .samples = (Pprof__Sample *[]){ &sample });
	memset(w->values, 0, w->column_count * sizeof(*w->values));
}

static int compare_cells(const void *left, const void *right, void *context)
{
	const struct ep_profile *profile = context;
	const struct ep_cell *a = left, *b = right;
	int order = EP_COMPARE(a->node, b->node);
	for (size_t key = 0; !order && key < KEYS; key++)
		order = EP_COMPARE(profile->contexts.items[a->context].values[key],
				   profile->contexts.items[b->context].values[key]);
	return order;
}

/* The cells of all events that have one stack and one set of labels are one sample. */
static void put_samples(struct writer *w)
{
	const struct ep_profile *profile = w->job->profile;
	size_t count = profile->cells.count;
	if (!count)
		return;
	EP_AUTO_FREE struct ep_cell *cells =
		ep_memdup(profile->cells.items, count * sizeof(*cells));
	qsort_r(cells, count, sizeof(*cells), compare_cells, (void *)profile);
	for (size_t i = 0; i < count; i++) {
		add_values(w, &cells[i]);
		if (i + 1 == count || compare_cells(&cells[i], &cells[i + 1], (void *)profile))
			put_sample(w, &cells[i]);
	}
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

static Pprof__Measure measure(struct writer *w, struct ep_pprof_type type)
{
	Pprof__Measure result = { MESSAGE(measure), .name = text(w, type.name) };
	result.unit = text(w, type.unit);
	return result;
}

/* Returns its place. */
static size_t put_column(struct writer *w, struct ep_pprof_type type)
{
	Pprof__Measure column = measure(w, type);
	PUT(w, .n_measures = 1, .measures = (Pprof__Measure *[]){ &column });
	return w->column_count++;
}

/* Those that it was read with, or else its own. The strings are in `scratch`. */
static struct ep_pprof_types types_of(const struct writer *w, const struct ep_profile_event *event,
				      ep_buffer *scratch)
{
	const struct ep_evsel *evsel = event->evsel;
	struct ep_pprof_types types;
	if (ep_pprof_types_of(evsel, scratch, &types))
		return types;
	scratch->count = 0;
	if (ep_measure(evsel).precision != EP_PRECISION_UNKNOWN)
		ep_buffer_printf(scratch, "%s%ssamples", w->column_count ? evsel->name : "",
				 w->column_count ? "_" : "");
	ep_buffer_u8(scratch, '\0');
	ep_pprof_unit_put(scratch, evsel);
	const char *count = ep_buffer_string(scratch);
	struct ep_pprof_type value = { evsel->name, count + strlen(count) + 1 };
	int64_t mean =
		*count ? event->weight.period / (ep_to_signed(event->weight.samples) ?: 1) : 0;
	/* Folded stacks have nothing but their samples. */
	bool is_count = strcmp(count, evsel->name) == 0;
	return (struct ep_pprof_types){
		{ is_count ? "" : count, "count" }, value, value, mean, evsel->name
	};
}

static bool is_exported(const struct ep_profile_event *event)
{
	return event->weight.samples || (event->evsel->pprof_types && !event->filtered_out);
}

static void put_measures(struct writer *w)
{
	EP_AUTO_BUFFER ep_buffer scratch = { 0 };
	ep_vec_for(event, &w->job->profile->events) {
		struct columns *columns = ep_vec_push(&w->columns, { 0 });
		if (!is_exported(event))
			continue;
		bool is_first = !w->column_count;
		struct ep_pprof_types types = types_of(w, event, &scratch);
		columns->count = *types.count.name ? put_column(w, types.count) : w->column_count;
		columns->value = put_column(w, types.value);
		columns->factor = ep_pprof_unit_parse(types.value.unit).factor;
		if (!event->evsel->pprof_types)
			columns->factor = 1;
		if (w->job->weighing == EP_WEIGH_SAMPLES && *types.count.name && is_first)
			types.preferred = types.count.name;
		if (strcmp(types.preferred, types.value.name) == 0 ||
		    strcmp(types.preferred, types.count.name) == 0)
			w->preferred = w->preferred ?: text(w, types.preferred);
		Pprof__Measure period = measure(w, types.period);
		if (is_first)
			PUT(w, .period_measure = &period, .period = types.interval);
	}
	if (!w->column_count) /* pprof refuses a profile with no measure. */
		put_column(w, (struct ep_pprof_type){ "samples", "count" });
	PUT(w, .default_measure = w->preferred);
}

/* A file without times may still tell how long its runs took. */
static uint64_t duration_of(const struct ep_profile *profile)
{
	uint64_t ns = profile->last_time - profile->first_time;
	ep_vec_for(file, &profile->files)
		ep_vec_for(run, &file->recording->runs)
			ns = ep_add_saturating(ns, profile->last_time ? 0 : run->wall_ns);
	return ns;
}

static void put_comment(struct writer *w, const char *comment)
{
	PUT(w, .n_comments = 1, .comments = &(int64_t){ text(w, comment) });
}

static void put_note(struct writer *w, const char *note)
{
	if (ep_starts_with(note, EP_PPROF_DROP_NOTE))
		PUT(w, .drop_frames = text(w, note + strlen(EP_PPROF_DROP_NOTE)));
	else if (ep_starts_with(note, EP_PPROF_KEEP_NOTE))
		PUT(w, .keep_frames = text(w, note + strlen(EP_PPROF_KEEP_NOTE)));
	else if (ep_starts_with(note, EP_PPROF_COMMENT_NOTE))
		put_comment(w, note + strlen(EP_PPROF_COMMENT_NOTE));
}

static void put_description(struct writer *w)
{
	const struct ep_profile *profile = w->job->profile;
	const struct ep_header *header = &profile->files.items[0].recording->header;
	EP_AUTO_FREE char *title = ep_export_title(header);
	bool is_from_pprof = profile->events.count && profile->events.items[0].evsel->pprof_types;
	if (!is_from_pprof)
		put_comment(w, title);
	ep_vec_for(note, &header->notes)
		put_note(w, *note);
	PUT(w, .start_ns = ep_to_signed(ep_export_wall_time(header, profile->first_time)),
	    .duration_ns = ep_to_signed(duration_of(profile)));
}

static void put_profile(struct writer *w)
{
	put_measures(w);
	put_description(w);
	w->values = ep_alloc_zeroed(w->column_count, sizeof(*w->values));
	put_samples(w);
	put_mappings(w);
	for (uint32_t i = 0; i < ep_pool_count(&w->strings); i++)
		PUT(w, .n_strings = 1,
		    .strings = (char *[]){ (char *)ep_pool_string(&w->strings, i) });
}

int ep_export_pprof(struct ep_export *job, struct ep_error *err)
{
	size_t events = 0;
	ep_vec_for(event, &job->profile->events)
		events += is_exported(event);
	if (events > MAX_EVENTS)
		return ep_fail(err, EP_ERR_LIMIT, 0, "choose some with --event",
			       "%zu events have samples, and a pprof export takes %d", events,
			       MAX_EVENTS);
	struct writer w = { job, &job->profile->catalog };
	put_profile(&w);
	ep_vec_free(&w.columns);
	ep_vec_free(&w.labels);
	ep_pool_free(&w.strings);
	ep_pool_free(&w.function_keys);
	ep_vec_free(&w.mappings);
	ep_vec_free(&w.frame_locations);
	ep_buffer_free(&w.bytes);
	ep_vec_free(&w.entries);
	ep_vec_free(&w.stack);
	free(w.values);
	return 0;
}
