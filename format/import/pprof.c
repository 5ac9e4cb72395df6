#include "format/import/pprof.h"

#include <inttypes.h>

#include "format/evp/definitions.h"
#include "format/import/pprof_events.h"
#include "format/import/pprof_file.h"
#include "lib/base/text.h"
#include "lib/profile/labels.h"
#include "lib/profile/sample_labels.h"

#define MAX_NOTE_SIZE 8192
#define MAX_SIZE (512 * EP_MIB)
#define SNIFF_SIZE (64 * EP_KIB)
#define MAX_LABELS_SIZE (16 * EP_KIB) /* Of one sample. */
#define REMEDY "check it with 'go tool pprof'"

struct import {
	struct ep_builder *builder;
	struct ep_pprof_file file;
	ep_pprof_events events;
	struct ep_map strings;	       /* By index: in the catalog, once they are used. */
	struct ep_map objects, frames; /* By the IDs of mappings and locations. */
	ep_u32_vec stack;
	ep_buffer labels;
	uint64_t label_bytes; /* In the builder. */
};

bool ep_looks_like_pprof(struct ep_stream *stream)
{
	struct ep_pprof_file file = { 0 };
	if (ep_stream_peek(stream, SNIFF_SIZE, &file.bytes, &(struct ep_error){ 0 }) < 0)
		return false;
	if (file.bytes.size < SNIFF_SIZE) {
		bool is_pprof = ep_pprof_file_index(&file);
		ep_pprof_file_free(&file);
		return is_pprof;
	}
	/* The last field may be cut. */
	struct ep_cursor c = ep_cursor_over(file.bytes.data, file.bytes.size);
	size_t blobs = 0;
	uint64_t value;
	bool is_blob;
	for (uint32_t field;
	     (field = ep_pprof_take_field(&c, file.bytes.data, &value, &is_blob));) {
		if (field > EP_PPROF_DEFAULT_MEASURE + 1 || (field <= EP_PPROF_STRINGS && !is_blob))
			return false;
		blobs += field <= EP_PPROF_STRINGS;
	}
	return c.overrun && blobs > 1;
}

static uint32_t string_of(struct import *in, int64_t index)
{
	struct ep_bytes text = ep_pprof_string(&in->file, index);
	if (!text.size)
		return 0;
	uint64_t *known = ep_map_at(&in->strings, (uint64_t)index);
	if (!*known)
		*known = ep_pool_add(
			&in->builder->context.catalog->strings, text.data,
			strnlen((const char *)text.data, EP_MIN(text.size, EP_MAX_STRING_SIZE)));
	return (uint32_t)*known;
}

static const char *text_of(struct import *in, int64_t index)
{
	return ep_catalog_string(in->builder->context.catalog, string_of(in, index));
}

static void *unpack_by_id(const struct import *in, enum ep_pprof_field field,
			  const ProtobufCMessageDescriptor *type, uint64_t id)
{
	return id ? ep_pprof_unpack(&in->file, type, ep_map_get(&in->file.by_id[field], id)) : NULL;
}

static struct ep_pprof_type type_at(struct import *in, uint32_t offset)
{
	EP_AUTO_MESSAGE Pprof__Measure *measure =
		ep_pprof_unpack(&in->file, &pprof__measure__descriptor, offset);
	return (struct ep_pprof_type){ text_of(in, measure ? measure->name : 0),
				       text_of(in, measure ? measure->unit : 0) };
}

static void add_events(struct import *in)
{
	const struct ep_pprof_file *file = &in->file;
	EP_VEC(struct ep_pprof_type) columns = { 0 };
	ep_vec_for(offset, &file->measures)
		ep_vec_push(&columns, type_at(in, *offset));
	struct ep_pprof_types common = {
		.period = type_at(in, file->period_measure),
		.interval = file->numbers[EP_PPROF_PERIOD],
		.preferred = text_of(in, file->numbers[EP_PPROF_DEFAULT_MEASURE]),
	};
	ep_pprof_add_events(in->builder, columns.items, columns.count, common, &in->events);
	ep_vec_free(&columns);
}

static uint32_t add_object(struct import *in, uint64_t id)
{
	EP_AUTO_MESSAGE Pprof__Mapping *mapping =
		unpack_by_id(in, EP_PPROF_MAPPINGS, &pprof__mapping__descriptor, id);
	struct ep_dso_info info = { .path = text_of(in, mapping ? mapping->path : 0) };
	const char *hex = text_of(in, mapping ? mapping->build_id : 0);
	size_t digits = strnlen(hex, 2 * EP_MAX_OBJECT_ID_SIZE + 1);
	if (digits && digits % 2 == 0 && strspn(hex, "0123456789abcdef") == digits) {
		info.id = (struct ep_object_id){ EP_ID_BUILD, (uint8_t)(digits / 2) };
		for (size_t i = 0; i < info.id.size; i++)
			info.id.bytes[i] = (uint8_t)strtoul(
				(char[]){ hex[2 * i], hex[2 * i + 1], 0 }, NULL, 16);
	}
	return ep_builder_object(in->builder, info);
}

/* An export adds a namesake's object to its name, as pprof knows functions only by that. */
static uint32_t without_object(struct import *in, uint32_t name, uint32_t object)
{
	struct ep_catalog *catalog = in->builder->context.catalog;
	const struct ep_object *holder = &catalog->objects.items[object];
	const char *text = ep_catalog_string(catalog, name), *open = strrchr(text, '(');
	if (!open || open == text || open[-1] != ' ' || !ep_ends_with(open, ")"))
		return name;
	EP_AUTO_FREE char *label = ep_strndup(open + 1, strlen(open) - 2);
	bool is_its_own =
		strcmp(ep_basename(label), ep_catalog_string(catalog, holder->label)) == 0;
	return is_its_own ? ep_pool_add(&catalog->strings, text, (size_t)(open - 1 - text)) : name;
}

/* Where there is neither an address nor a binary, the profiler was an interpreter's. */
static void name_function(struct import *in, const Pprof__Location *location,
			  const Pprof__Function *from, struct ep_function *function)
{
	const struct ep_catalog *catalog = in->builder->context.catalog;
	if (!location->address &&
	    catalog->objects.items[function->object].kind == EP_OBJECT_UNKNOWN)
		function->object = ep_builder_object(
			in->builder, (struct ep_dso_info){ EP_OBJECT_INTERPRETED,
							   .path = text_of(in, from->file) });
	function->name =
		without_object(in, string_of(in, from->name) ?: string_of(in, from->system_name),
			       function->object);
	if (catalog->objects.items[function->object].kind == EP_OBJECT_INTERPRETED)
		function->start = (uint32_t)from->start_line;
	else if (function->name)
		function->start = 0;
}

static uint32_t add_frame(struct import *in, const Pprof__Location *location)
{
	uint64_t *object = ep_map_at(&in->objects, location->mapping);
	*object = *object ?: add_object(in, location->mapping);
	struct ep_function function = { (uint32_t)*object, .start = location->address };
	struct ep_frame frame = { location->address };
	for (size_t depth = 0; depth < EP_MIN(location->n_lines, EP_MAX_INLINE_DEPTH); depth++) {
		const Pprof__Line *line = location->lines[location->n_lines - 1 - depth];
		EP_AUTO_MESSAGE Pprof__Function *from = unpack_by_id(
			in, EP_PPROF_FUNCTIONS, &pprof__function__descriptor, line->function);
		if (!from || (depth && !string_of(in, from->name)))
			break;
		if (!depth)
			name_function(in, location, from, &function);
		frame.location = ep_builder_location(
			in->builder,
			(struct ep_location){ frame.location, depth ? string_of(in, from->name) : 0,
					      string_of(in, from->file), (uint32_t)line->number,
					      .function_line = (uint32_t)from->start_line });
	}
	frame.function = ep_builder_function(in->builder, function);
	frame.address = EP_MAX(frame.address, function.start);
	return ep_builder_frame(in->builder, frame);
}

static uint32_t frame_of(struct import *in, uint64_t id)
{
	static const Pprof__Location unknown = { 0 };
	id = ep_map_get(&in->file.by_id[EP_PPROF_LOCATIONS], id) ? id : 0;
	uint32_t frame = (uint32_t)ep_map_get(&in->frames, id);
	if (frame)
		return frame;
	EP_AUTO_MESSAGE Pprof__Location *location =
		unpack_by_id(in, EP_PPROF_LOCATIONS, &pprof__location__descriptor, id);
	*ep_map_at(&in->frames, id) = frame = add_frame(in, location ?: &unknown);
	return frame;
}

static int find_stack(struct import *in, const Pprof__Sample *sample, uint32_t *stack,
		      struct ep_error *err)
{
	const struct ep_catalog *catalog = in->builder->context.catalog;
	in->stack.count = 0;
	for (size_t i = 0; i < EP_MIN(sample->n_locations, EP_MAX_NODE_DEPTH + 1); i++) {
		ep_vec_push(&in->stack, frame_of(in, sample->locations[i]));
		if (ep_builder_check_size(in->builder, err) < 0)
			return -1;
	}
	enum ep_stack_state state = EP_STACK_COMPLETE;
	if (in->stack.count > 1) {
		const struct ep_frame *outermost = &catalog->frames.items[*ep_vec_last(&in->stack)];
		state = ep_state_of_marker(
			ep_catalog_string(catalog, ep_frame_function(catalog, outermost)->name));
		in->stack.count -= state != EP_STACK_COMPLETE;
	}
	*stack = ep_builder_stack(in->builder, state, &in->stack);
	return 0;
}

static void take_labels(struct import *in, const Pprof__Sample *sample, struct ep_sum_key *key)
{
	in->labels.count = 0;
	for (size_t i = 0; i < sample->n_labels && in->labels.count <= MAX_LABELS_SIZE; i++) {
		const Pprof__Label *label = sample->labels[i];
		const char *name = text_of(in, label->key), *text = text_of(in, label->text);
		if (*text && strcmp(name, "comm") == 0) {
			key->comm = string_of(in, label->text);
		} else if (*text) {
			ep_sample_labels_put(&in->labels, name, text, false);
		} else if (strcmp(name, "pid") == 0 || strcmp(name, "tid") == 0) {
			*(*name == 'p' ? &key->pid : &key->tid) = (uint32_t)label->number;
		} else if (label->number || label->unit) { /* pprof too ignores an empty one. */
			const char *unit = text_of(in, label->unit);
			EP_AUTO_FREE char *number =
				ep_format("%" PRId64 "%s%s", label->number, *unit ? " " : "", unit);
			ep_sample_labels_put(&in->labels, name, number, true);
		}
	}
	size_t known = ep_pool_count(&in->builder->labels);
	key->labels = ep_pool_add(&in->builder->labels, in->labels.items, in->labels.count);
	in->label_bytes += key->labels == known ? in->labels.count : 0;
}

static int add_sample(struct import *in, uint64_t offset, struct ep_error *err)
{
	const char *name = in->builder->context.input->name;
	EP_AUTO_MESSAGE Pprof__Sample *sample =
		ep_pprof_unpack(&in->file, &pprof__sample__descriptor, offset);
	if (!sample)
		return ep_fail(err, EP_ERR_FORMAT, 0, REMEDY,
			       "a sample of %s is malformed, or passes the limit of 512 KiB", name);
	if (sample->n_values != in->file.measures.count)
		return ep_fail(err, EP_ERR_FORMAT, 0, REMEDY,
			       "a sample of %s has %zu values for %zu types", name,
			       sample->n_values, in->file.measures.count);
	struct ep_stack_sum sum = { .key = { .pid = EP_NO_THREAD, .tid = EP_NO_THREAD } };
	if (find_stack(in, sample, &sum.key.stack, err) < 0)
		return -1;
	take_labels(in, sample, &sum.key);
	if (in->labels.count > MAX_LABELS_SIZE ||
	    in->label_bytes > 16 * EP_MIB + 200 * in->builder->context.input->size)
		return ep_fail(err, EP_ERR_LIMIT, 0, "remove some with 'go tool pprof -taghide'",
			       "the labels of %s pass the limit", name);
	ep_vec_for(event, &in->events) {
		sum.key.event = event->evsel->index;
		ep_pprof_weigh(event, sample->values, &sum);
		ep_builder_add_sum(in->builder, sum);
		/* A difference of two profiles has the errors of both. */
		if (sum.period < 0 || sum.samples < 0) {
			struct ep_measure *measure = &event->evsel->measure;
			measure->kind = EP_MEASURE_CHANGE;
			if (measure->precision == EP_PRECISION_SAMPLED)
				measure->precision = EP_PRECISION_UNKNOWN;
		}
	}
	return ep_builder_check_size(in->builder, err);
}

/* Those of a set that a run can have: texts, whose keys are plain and not repeated. */
static void find_run_labels(struct ep_bytes text, ep_string_vec *labels)
{
	EP_CLEANUP(ep_sample_label_free) struct ep_sample_label label = { 0 };
	while (ep_sample_labels_take(&text, &label)) {
		EP_AUTO_FREE char *whole = ep_format("%s=%s", ep_buffer_string(&label.key),
						     ep_buffer_string(&label.value));
		if (label.is_number || ep_labels_have(labels, whole, false) ||
		    ep_set_label(labels, whole, NULL, &(struct ep_error){ 0 }) < 0)
			continue;
		if (strcmp(*ep_vec_last(labels), whole) != 0 ||
		    ep_label_key_length(whole) != label.key.count)
			free(labels->items[--labels->count]);
	}
}

static uint32_t add_without(struct ep_pool *pool, struct ep_bytes text, const ep_string_vec *common)
{
	EP_AUTO_BUFFER ep_buffer rest = { 0 };
	EP_CLEANUP(ep_sample_label_free) struct ep_sample_label label = { 0 };
	while (ep_sample_labels_take(&text, &label)) {
		const char *key = ep_buffer_string(&label.key),
			   *value = ep_buffer_string(&label.value);
		const char *shared = ep_labels_find(common, key);
		if (!shared || strcmp(shared, value) != 0)
			ep_sample_labels_put(&rest, key, value, label.is_number);
	}
	return ep_pool_add(pool, rest.items, rest.count);
}

/* The labels that every sample has become the run's. */
static void lift_common_labels(struct ep_builder *builder)
{
	ep_string_vec *common = &builder->context.recording->header.labels;
	ep_vec_for(sum, &builder->sums) {
		EP_CLEANUP(ep_string_vec_free) ep_string_vec own = { 0 };
		find_run_labels(ep_pool_get(&builder->labels, sum->key.labels), &own);
		(sum == builder->sums.items ? ep_labels_update : ep_labels_intersect)(common, &own);
		if (!common->count)
			return;
	}
	struct ep_pool rest = { 0 };
	ep_vec_for(sum, &builder->sums)
		sum->key.labels =
			add_without(&rest, ep_pool_get(&builder->labels, sum->key.labels), common);
	ep_pool_free(&builder->labels);
	builder->labels = rest;
}

static void add_note(struct import *in, const char *lead, int64_t string)
{
	if (*text_of(in, string))
		ep_vec_push(&in->builder->context.recording->header.notes,
			    ep_format("%s%.*s", lead, MAX_NOTE_SIZE, text_of(in, string)));
}

static void describe(struct import *in)
{
	struct ep_recording *recording = in->builder->context.recording;
	const int64_t *numbers = in->file.numbers;
	recording->header.started_wall_ns = (uint64_t)EP_MAX(numbers[EP_PPROF_START_NS], 0);
	ep_vec_push(
		&recording->runs,
		{ .ended = true, .wall_ns = (uint64_t)EP_MAX(numbers[EP_PPROF_DURATION_NS], 0) });
	ep_vec_for(comment, &in->file.comments)
		add_note(in, EP_PPROF_COMMENT_NOTE, (int64_t)*comment);
	add_note(in, EP_PPROF_DROP_NOTE, numbers[EP_PPROF_DROP_FRAMES]);
	add_note(in, EP_PPROF_KEEP_NOTE, numbers[EP_PPROF_KEEP_FRAMES]);
	EP_AUTO_MESSAGE Pprof__Mapping *program =
		ep_pprof_unpack(&in->file, &pprof__mapping__descriptor, in->file.first_mapping);
	if (program && *text_of(in, program->path))
		ep_vec_push(&recording->header.command, ep_strdup(text_of(in, program->path)));
}

static int add_profile(struct import *in, struct ep_error *err)
{
	describe(in);
	add_events(in);
	struct ep_bytes bytes = in->file.bytes;
	for (struct ep_cursor c = ep_cursor_over(bytes.data, bytes.size); c.left;) {
		uint64_t offset;
		bool is_blob;
		if (ep_pprof_take_field(&c, bytes.data, &offset, &is_blob) == EP_PPROF_SAMPLES &&
		    add_sample(in, offset, err) < 0)
			return -1;
	}
	lift_common_labels(in->builder);
	for (size_t i = 0; in->builder->labels.entries.count && i < in->events.count; i++) {
		in->events.items[i].evsel->flags |= EP_EVSEL_LABELS;
		in->events.items[i].evsel->attr.sample_type |= PERF_SAMPLE_RAW;
	}
	return 0;
}

int ep_import_pprof(struct ep_builder *builder, struct ep_stream *stream, struct ep_error *err)
{
	struct import in = { builder };
	const char *name = builder->context.input->name;
	if (ep_stream_peek(stream, MAX_SIZE + 1, &in.file.bytes, err) < 0)
		return -1;
	if (in.file.bytes.size > MAX_SIZE)
		return ep_fail(err, EP_ERR_LIMIT, 0, "split it",
			       "%s holds more than 512 MiB, the limit for pprof", name);
	int status = ep_pprof_file_index(&in.file) && in.file.measures.count <= EP_MAX_EVENTS
			     ? add_profile(&in, err)
			     : ep_fail(err, EP_ERR_FORMAT, 0, REMEDY,
				       "%s is a pprof file that is cut short or damaged", name);
	ep_pprof_file_free(&in.file);
	ep_vec_free(&in.events);
	ep_map_free(&in.strings);
	ep_map_free(&in.objects);
	ep_map_free(&in.frames);
	ep_vec_free(&in.stack);
	ep_buffer_free(&in.labels);
	return status;
}
