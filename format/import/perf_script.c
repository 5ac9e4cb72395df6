#include "format/import/perf_script.h"

#include "format/evp/definitions.h"
#include "format/import/namesakes.h"
#include "format/import/perf_script_line.h"
#include "lib/base/text.h"
#include "lib/runtime/runtime.h"

#define LINES_SNIFFED 2000

/* A line of a stack. Its strings are the catalog's. */
struct entry {
	uint64_t address, offset;
	uint32_t symbol, object, file, line;
	bool has_offset, is_inlined;
};

struct ep_perf_script {
	struct ep_builder *builder;
	struct ep_stream *stream;
	bool is_first_pass;
	struct ep_pool events; /* Their names, which number them from 1. */
	struct ep_code_name clean;

	/* The sample whose lines are being read: */
	struct ep_sample sample; /* It has no evsel between samples. */
	EP_VEC(struct entry) entries;
	bool has_callchain;
	ep_u32_vec frames;
};

bool ep_looks_like_perf_script(struct ep_stream *stream)
{
	char *line;
	bool follows_head = false;
	for (int i = 0; i < LINES_SNIFFED; i++) {
		if (ep_stream_next_line(stream, &line, &(struct ep_error){ 0 }) <= 0)
			break;
		struct ep_script_head head;
		struct ep_script_place place;
		/* A folded stack may hold what looks like a head. */
		bool is_other = *line == '#' || strchr(line, ';');
		if (!is_other && follows_head && *line == '\t' &&
		    ep_script_parse_frame(line, &place))
			return true;
		follows_head = !is_other && ep_script_parse_head(line, &head);
		if (follows_head &&
		    ((head.has_time && head.tid != UINT32_MAX) ||
		     (*head.event && ep_script_parse_last_frame(head.rest, &place) &&
		      *place.object)))
			return true;
	}
	return false;
}

static uint32_t function_of(struct ep_perf_script *script, const struct entry *entry)
{
	struct ep_builder *builder = script->builder;
	const struct ep_catalog *catalog = builder->context.catalog;
	struct ep_function function = { entry->object, entry->symbol };
	enum ep_object_kind kind = catalog->objects.items[entry->object].kind;
	if (entry->symbol ? entry->has_offset : kind != EP_OBJECT_UNKNOWN)
		function.start = entry->address - EP_MIN(entry->offset, entry->address);
	if (kind == EP_OBJECT_JIT && entry->symbol &&
	    ep_runtime_clean_name(ep_catalog_string(catalog, entry->symbol), &script->clean)) {
		function.name = ep_builder_string(builder, ep_buffer_string(&script->clean.name));
		function.parameters =
			ep_builder_string(builder, ep_buffer_string(&script->clean.parameters));
	}
	return ep_builder_function(builder, function);
}

/* The entries of one address are its inlined calls, and last its function. */
static uint32_t frame_of(struct ep_perf_script *script, const struct entry *first,
			 const struct entry *own)
{
	struct ep_frame frame = { own->address, function_of(script, own) };
	if (own > first || own->file)
		frame.location = ep_builder_location(
			script->builder, (struct ep_location){ .file = own->file, own->line });
	for (const struct entry *at = own; at-- > first;)
		frame.location = ep_builder_location(
			script->builder,
			(struct ep_location){
				frame.location,
				at->symbol ?: ep_builder_string(script->builder, "[unknown]"),
				at->file, at->line });
	return ep_builder_frame(script->builder, frame);
}

static void end_sample(struct ep_perf_script *script, struct ep_sample *sample)
{
	const struct entry *entries = script->entries.items;
	script->frames.count = 0;
	for (size_t first = 0, own = 0; first < script->entries.count; first = ++own) {
		while (own + 1 < script->entries.count && entries[own].is_inlined &&
		       entries[own + 1].address == entries[own].address &&
		       own + 1 - first < EP_MAX_INLINE_DEPTH)
			own++;
		ep_vec_push(&script->frames, frame_of(script, entries + first, entries + own));
	}
	*sample = script->sample;
	sample->ip = script->entries.count ? entries->address : 0;
	sample->stack = ep_builder_stack(
		script->builder, script->has_callchain ? EP_STACK_COMPLETE : EP_STACK_ABSENT,
		&script->frames);
	const struct ep_catalog *catalog = script->builder->context.catalog;
	sample->misc =
		ep_object_is_kernel(
			ep_frame_object(catalog, ep_node_frame(catalog, sample->stack))->kind)
			? PERF_RECORD_MISC_KERNEL
			: PERF_RECORD_MISC_USER;
	script->sample.evsel = NULL;
}

static void add_entry(struct ep_perf_script *script, const struct ep_script_place *place)
{
	struct ep_dso_info info = { .path = place->object, .flags = EP_OBJECT_FILE_OFFSETS };
	if (place->address >> 56 == 0xff && *place->object == '[')
		info.kind = ep_starts_with(place->object, "[kernel.") ? EP_OBJECT_KERNEL
								      : EP_OBJECT_MODULE;
	if (script->entries.count <= EP_MAX_NODE_DEPTH)
		ep_vec_push(&script->entries,
			    { place->address, place->offset,
			      ep_builder_string(script->builder, place->symbol),
			      ep_builder_object(script->builder, info),
			      .has_offset = place->has_offset, .is_inlined = place->is_inlined });
}

static struct ep_evsel *event_of(struct ep_perf_script *script, const struct ep_script_head *head)
{
	const struct ep_evlist *evlist = &script->builder->context.recording->evlist;
	const char *name = *head->event ? head->event : "samples";
	size_t index = ep_pool_add_string(&script->events, name) - 1;
	if (index < evlist->evsels.count)
		return evlist->evsels.items[index];
	if (index >= EP_MAX_EVENTS || !script->is_first_pass)
		return NULL;
	bool is_clock = ep_starts_with(name, "cpu-clock") || ep_starts_with(name, "task-clock");
	struct ep_measure measure = { is_clock && head->has_period ? EP_UNIT_NANOSECONDS
								   : EP_UNIT_COUNT };
	if (head->has_period)
		ep_measure_of_waits(name, head->has_time, &measure);
	struct ep_evsel *evsel = ep_builder_add_event(script->builder, name, measure);
	evsel->attr.sample_type |=
		(head->has_time ? PERF_SAMPLE_TIME : 0) | (head->has_cpu ? PERF_SAMPLE_CPU : 0);
	return evsel;
}

static int begin_sample(struct ep_perf_script *script, const struct ep_script_head *head,
			struct ep_error *err)
{
	const struct ep_evsel *evsel = event_of(script, head);
	if (!evsel)
		return ep_stream_fail(script->stream, "has one event too many", NULL, err);
	script->sample = (struct ep_sample){
		.evsel = evsel,
		.fields = evsel->attr.sample_type,
		.id = evsel->ids.items[0],
		.pid = head->pid,
		.tid = head->tid,
		.cpu = head->cpu,
		.time = head->time,
		.period = ep_to_signed(head->period),
		.comm = ep_builder_string(script->builder, head->comm),
	};
	script->entries.count = script->has_callchain = 0;
	struct ep_script_place place;
	if (ep_script_parse_last_frame(head->rest, &place))
		add_entry(script, &place);
	return 0;
}

/* From --header. */
static void take_comment(struct ep_header *header, const char *line)
{
	const struct {
		const char *lead;
		char **value;
	} facts[] = { { "# hostname : ", &header->hostname },
		      { "# os release : ", &header->kernel_release },
		      { "# arch : ", &header->machine },
		      { "# cpudesc : ", &header->cpu_model } };
	for (size_t i = 0; i < EP_ARRAY_LEN(facts); i++)
		if (!*facts[i].value && ep_starts_with(line, facts[i].lead))
			*facts[i].value = ep_strndup(line + strlen(facts[i].lead), 255);
}

/* Returns whether the line was one of the sample's. */
static bool take_stack_line(struct ep_perf_script *script, char *line)
{
	struct ep_script_place place = { .file = "" };
	if (script->entries.count && ep_script_parse_source(line, &place)) {
		struct entry *last = ep_vec_last(&script->entries);
		last->file = ep_builder_string(script->builder, place.file);
		last->line = place.line;
		last->is_inlined |= place.is_inlined;
		return true;
	}
	if (!ep_script_parse_frame(line, &place))
		return false;
	/* What looked like a frame in the head was then part of a tracepoint's text. */
	script->entries.count *= script->has_callchain;
	script->has_callchain = true;
	add_entry(script, &place);
	return true;
}

int ep_perf_script_next(struct ep_perf_script *script, struct ep_sample *sample,
			struct ep_error *err)
{
	struct ep_recording *recording = script->builder->context.recording;
	int got;
	for (char *line; (got = ep_stream_next_line(script->stream, &line, err)) > 0;) {
		struct ep_script_head head;
		bool is_open = script->sample.evsel;
		bool is_record = strstr(line, "PERF_RECORD_");
		if (*line == '#') {
			take_comment(&recording->header, line);
		} else if (!is_record && ep_script_parse_head(line, &head)) {
			if (is_open)
				end_sample(script, sample);
			if (begin_sample(script, &head, err) < 0)
				return -1;
			if (is_open)
				return 1;
		} else if (*line && !is_record && !(is_open && take_stack_line(script, line))) {
			recording->skipped_records += script->is_first_pass;
		}
	}
	if (got < 0 || !script->sample.evsel)
		return got;
	end_sample(script, sample);
	return 1;
}

struct ep_perf_script *ep_perf_script_open(struct ep_builder *builder, struct ep_stream *stream,
					   struct ep_error *err)
{
	struct ep_perf_script *script = ep_new(struct ep_perf_script);
	*script = (struct ep_perf_script){ builder, stream, .is_first_pass = true };
	struct ep_recording *recording = builder->context.recording;
	int got;
	for (struct ep_sample sample; (got = ep_perf_script_next(script, &sample, err)) > 0 &&
				      (got = ep_builder_check_size(builder, err)) == 0;) {
		if (sample.time && (!recording->first_time || sample.time < recording->first_time))
			recording->first_time = sample.time;
		recording->last_time = EP_MAX(recording->last_time, sample.time);
	}
	if (got < 0) {
		ep_perf_script_free(script);
		return NULL;
	}
	ep_tell_namesakes_apart(builder->context.catalog);
	script->is_first_pass = false;
	ep_stream_rewind(stream);
	return script;
}

void ep_perf_script_free(struct ep_perf_script *script)
{
	if (!script)
		return;
	ep_pool_free(&script->events);
	ep_code_name_free(&script->clean);
	ep_vec_free(&script->entries);
	ep_vec_free(&script->frames);
	free(script);
}
