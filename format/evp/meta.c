/* These payloads are tagged fields, so that later versions can add some. A table per struct says
 * which tag is which member, for writing and reading alike. */
#include "format/evp/meta.h"

#include "lib/profile/labels.h"

#define MAX_LIST_ITEMS (1 << 20)

enum kind {
	U64,
	U32,
	FLAG,
	REAL,
	TEXT,
	TEXTS
};

/* A field's tag is its place in its table, from 1. Tags are stored in files: only append. */
struct field {
	enum kind kind;
	size_t offset;
};

#define HEADER(kind, member)                             \
	{                                                \
		kind, offsetof(struct ep_header, member) \
	}
static const struct field header_fields[] = {
	HEADER(TEXT, recorder),	       HEADER(TEXTS, recorder_command),
	HEADER(TEXTS, command),	       HEADER(TEXT, target),
	HEADER(TEXT, hostname),	       HEADER(TEXT, kernel_release),
	HEADER(TEXT, machine),	       HEADER(TEXT, cpu_model),
	HEADER(U64, memory_bytes),     HEADER(U64, max_callchain),
	HEADER(U64, big_endian),       HEADER(U64, started_wall_ns),
	HEADER(U64, started_clock_ns), HEADER(U64, counts_only),
	HEADER(U64, interval_ns),      HEADER(TEXT, aggregation),
	HEADER(TEXTS, notes),	       HEADER(TEXT, sampler),
	HEADER(TEXTS, labels),	       HEADER(U64, series),
	HEADER(TEXT, typed_command),
};

#define EVSEL(kind, member)                             \
	{                                               \
		kind, offsetof(struct ep_evsel, member) \
	}
static const struct field evsel_fields[] = {
	EVSEL(TEXT, name),	  EVSEL(U32, flags),
	EVSEL(U32, leader),	  EVSEL(TEXT, group_name),
	EVSEL(TEXT, pmu),	  EVSEL(TEXT, unit),
	EVSEL(REAL, scale),	  EVSEL(TEXT, filter),
	EVSEL(TEXT, cgroup),	  EVSEL(TEXT, tracepoint_format),
	EVSEL(TEXT, pprof_types),
};

#define RUN(kind, member)                             \
	{                                             \
		kind, offsetof(struct ep_run, member) \
	}
static const struct field run_fields[] = {
	RUN(FLAG, ended),
	RUN(FLAG, has_status),
	RUN(U32, exit_status),
	RUN(U64, wall_ns),
	RUN(U64, user_ns),
	RUN(U64, system_ns),
	RUN(U64, peak_memory_bytes),
	RUN(U64, used_ns),
	RUN(U64, sampled_ns),
	RUN(FLAG, goes_on),
	RUN(FLAG, lacks_start),
	RUN(FLAG, has_gap),
	RUN(U64, duration_ns),
};

#define TOTALS(member)                                        \
	{                                                     \
		U64, offsetof(struct ep_event_totals, member) \
	}
static const struct field totals_fields[] = { TOTALS(samples), TOTALS(period), TOTALS(lost) };

#define MEASURE(kind, member)                             \
	{                                                 \
		kind, offsetof(struct ep_measure, member) \
	}
static const struct field measure_fields[] = {
	MEASURE(U32, unit),
	MEASURE(U32, kind),
	MEASURE(U32, precision),
	MEASURE(U32, activity),
	MEASURE(FLAG, losses_unknown),
	MEASURE(U32, blocks),
};

static const struct field ending_fields[] = { { U32, offsetof(struct ep_ending, source_state) } };

/* Fields with a layout of their own. */
enum {
	TAG_CPU = 64, /* In the header. */
	TAG_CLOCK_STEP = 65,
	TAG_EVENT = 64, /* In the event table and the end block. */
	TAG_ATTR = 64,	/* In an event. */
	TAG_IDS = 65,
	TAG_MEASURE = 66,
	TAG_ORIGIN = 64, /* In a run. */
	TAG_RUN_EVENTS = 65,
};

struct table {
	const struct field *fields;
	size_t count;
};
#define TABLE(fields) ((struct table){ fields, EP_ARRAY_LEN(fields) })

static const size_t number_sizes[] = { [U64] = 8, [U32] = 4, [FLAG] = 1 };

static void put_field(ep_buffer *out, uint64_t tag, const void *bytes, size_t size)
{
	ep_buffer_varint(out, tag);
	ep_buffer_blob(out, bytes, size);
}

/* Also empties the value. */
static void put_built(ep_buffer *out, uint64_t tag, ep_buffer *value)
{
	put_field(out, tag, value->items, value->count);
	value->count = 0;
}

static void put_text(ep_buffer *out, uint64_t tag, const char *text)
{
	if (text)
		put_field(out, tag, text, strlen(text));
}

static void put_fields(ep_buffer *out, struct table table, const void *object)
{
	EP_AUTO_BUFFER ep_buffer number = { 0 };
	for (size_t tag = 1; tag <= table.count; tag++) {
		enum kind kind = table.fields[tag - 1].kind;
		const void *member = (const char *)object + table.fields[tag - 1].offset;
		if (kind == TEXT) {
			put_text(out, tag, *(char *const *)member);
		} else if (kind == TEXTS) {
			ep_vec_for(text, (const ep_string_vec *)member)
				put_text(out, tag, *text);
		} else if (kind == REAL) {
			put_field(out, tag, member, sizeof(double));
		} else {
			ep_buffer_varint(&number, ep_load(member, number_sizes[kind]));
			put_built(out, tag, &number);
		}
	}
}

static bool parse_member(struct ep_cursor value, enum kind kind, void *member)
{
	if (kind == TEXT) {
		free(*(char **)member);
		*(char **)member = ep_strndup((const char *)value.pos, value.left);
	} else if (kind == TEXTS) {
		ep_string_vec *texts = member;
		ep_vec_push(texts, ep_strndup((const char *)value.pos, value.left));
		return texts->count <= MAX_LIST_ITEMS;
	} else if (kind == REAL) {
		memcpy(member, &(uint64_t){ ep_cursor_u64(&value) }, sizeof(double));
		return !value.overrun && __builtin_isfinite(*(double *)member);
	} else {
		uint64_t number = ep_cursor_varint(&value);
		memcpy(member, &(uint64_t){ kind == FLAG ? number != 0 : number },
		       number_sizes[kind]);
	}
	return !value.overrun;
}

/* Stores the fields that the table has, until one that it has not. False at the end. */
static bool next_other_field(struct ep_cursor *c, struct table table, void *object, uint64_t *tag,
			     struct ep_cursor *value)
{
	while (c->left) {
		*tag = ep_cursor_varint(c);
		*value = ep_cursor_split(c, ep_cursor_varint(c));
		if (*tag == 0 || *tag > table.count)
			return !c->overrun;
		const struct field *field = &table.fields[*tag - 1];
		if (!parse_member(*value, field->kind, (char *)object + field->offset))
			ep_cursor_fail(c);
	}
	return false;
}

static bool parse_fields(struct ep_cursor c, struct table table, void *object)
{
	uint64_t tag;
	for (struct ep_cursor value; next_other_field(&c, table, object, &tag, &value);)
		continue;
	return !c.overrun;
}

static void put_signed(ep_buffer *out, int32_t value)
{
	ep_buffer_delta(out, (uint64_t)(int64_t)value);
}

static int32_t take_signed(struct ep_cursor *c)
{
	return (int32_t)ep_cursor_delta(c);
}

void ep_put_header(ep_buffer *out, const struct ep_header *header)
{
	put_fields(out, TABLE(header_fields), header);
	EP_AUTO_BUFFER ep_buffer value = { 0 };
	ep_vec_for(cpu, &header->cpus) {
		const int32_t place[] = { cpu->cpu, cpu->core, cpu->die, cpu->socket, cpu->node };
		for (size_t i = 0; i < EP_ARRAY_LEN(place); i++)
			put_signed(&value, place[i]);
		put_built(out, TAG_CPU, &value);
	}
	ep_vec_for(step, &header->clock_steps) {
		ep_buffer_delta(&value, step->time - header->started_clock_ns);
		ep_buffer_delta(&value, (uint64_t)step->offset_ns);
		put_built(out, TAG_CLOCK_STEP, &value);
	}
}

static bool parse_clock_step(struct ep_cursor value, struct ep_header *header)
{
	uint64_t time = ep_cursor_delta(&value);
	ep_vec_push(&header->clock_steps, { time, (int64_t)ep_cursor_delta(&value) });
	return !value.overrun && header->clock_steps.count <= EP_MAX_CLOCK_STEPS;
}

bool ep_parse_header(struct ep_cursor c, struct ep_header *header)
{
	uint64_t tag;
	for (struct ep_cursor value;
	     next_other_field(&c, TABLE(header_fields), header, &tag, &value);) {
		if (tag == TAG_CLOCK_STEP && !parse_clock_step(value, header))
			return false;
		if (tag != TAG_CPU)
			continue;
		int32_t place[5];
		for (size_t i = 0; i < EP_ARRAY_LEN(place); i++)
			place[i] = take_signed(&value);
		if (value.overrun || header->cpus.count == MAX_LIST_ITEMS)
			return false;
		ep_vec_push(&header->cpus, { place[0], place[1], place[2], place[3], place[4] });
	}
	ep_vec_for(step, &header->clock_steps)
		step->time += header->started_clock_ns;
	return !c.overrun && header->labels.count <= EP_MAX_LABELS;
}

void ep_header_copy(struct ep_header *to, const struct ep_header *from)
{
	EP_AUTO_BUFFER ep_buffer bytes = { 0 };
	ep_put_header(&bytes, from);
	ep_parse_header(ep_cursor_over(bytes.items, bytes.count), to);
}

void ep_put_events(ep_buffer *out, const struct ep_evlist *evlist)
{
	EP_AUTO_BUFFER ep_buffer event = { 0 }, value = { 0 };
	ep_vec_for(each, &evlist->evsels) {
		const struct ep_evsel *evsel = *each;
		put_fields(&event, TABLE(evsel_fields), evsel);
		size_t size = EP_MAX(evsel->attr.size, PERF_ATTR_SIZE_VER0);
		put_field(&event, TAG_ATTR, evsel->attr_bytes, EP_MIN(size, EP_MAX_ATTR_SIZE));
		for (size_t i = 0; i < evsel->ids.count; i++)
			ep_buffer_delta(&value,
					evsel->ids.items[i] - (i ? evsel->ids.items[i - 1] : 0));
		put_built(&event, TAG_IDS, &value);
		if (evsel->has_measure) {
			put_fields(&value, TABLE(measure_fields), &evsel->measure);
			put_built(&event, TAG_MEASURE, &value);
		}
		put_built(out, TAG_EVENT, &event);
	}
}

static bool parse_measure(struct ep_cursor c, struct ep_evsel *evsel)
{
	struct ep_measure *measure = &evsel->measure;
	evsel->has_measure = true;
	return parse_fields(c, TABLE(measure_fields), measure) && measure->unit <= EP_UNIT_BYTES &&
	       measure->kind <= EP_MEASURE_CHANGE && measure->precision <= EP_PRECISION_UNKNOWN &&
	       measure->activity <= EP_ACTIVITY_WAKING && measure->blocks <= EP_BLOCKS_LIVE;
}

static bool parse_event(struct ep_cursor c, struct ep_evlist *evlist, size_t *id_count)
{
	struct ep_evsel *evsel = ep_evlist_add(evlist, "");
	uint64_t tag;
	for (struct ep_cursor value;
	     next_other_field(&c, TABLE(evsel_fields), evsel, &tag, &value);) {
		if (tag == TAG_ATTR)
			memcpy(evsel->attr_bytes, value.pos, EP_MIN(value.left, EP_MAX_ATTR_SIZE));
		if (tag == TAG_MEASURE && !parse_measure(value, evsel))
			return false;
		for (uint64_t id = 0; tag == TAG_IDS && value.left;) {
			id += ep_cursor_delta(&value);
			if (value.overrun || ++*id_count > MAX_LIST_ITEMS)
				return false;
			ep_evlist_add_id(evlist, evsel, id);
		}
	}
	return !c.overrun && evsel->leader <= evsel->index;
}

bool ep_parse_events(struct ep_cursor c, struct ep_evlist *evlist)
{
	uint64_t tag;
	size_t id_count = 0;
	for (struct ep_cursor value; next_other_field(&c, (struct table){ 0 }, NULL, &tag, &value);)
		if (tag == TAG_EVENT && (evlist->evsels.count == EP_MAX_EVENTS ||
					 !parse_event(value, evlist, &id_count)))
			return false;
	return !c.overrun && evlist->evsels.count;
}

void ep_put_run(ep_buffer *out, const struct ep_run *run)
{
	put_fields(out, TABLE(run_fields), run);
	EP_AUTO_BUFFER ep_buffer value = { 0 };
	if (run->origin) {
		ep_put_header(&value, run->origin);
		put_built(out, TAG_ORIGIN, &value);
	}
	ep_vec_for(event, &run->events)
		ep_buffer_varint(&value, *event);
	if (value.count)
		put_built(out, TAG_RUN_EVENTS, &value);
}

bool ep_parse_run(struct ep_cursor c, struct ep_run *run)
{
	uint64_t tag;
	for (struct ep_cursor value; next_other_field(&c, TABLE(run_fields), run, &tag, &value);) {
		if (tag == TAG_ORIGIN && !run->origin) {
			run->origin = ep_new(struct ep_header);
			if (!ep_parse_header(value, run->origin)) {
				ep_header_free(run->origin);
				return false;
			}
		}
		while (tag == TAG_RUN_EVENTS && value.left && run->events.count < EP_MAX_EVENTS)
			ep_vec_push(&run->events, (uint32_t)ep_cursor_varint(&value));
	}
	return !c.overrun;
}

void ep_put_ending(ep_buffer *out, const struct ep_ending *ending)
{
	put_fields(out, TABLE(ending_fields), ending);
	EP_AUTO_BUFFER ep_buffer event = { 0 };
	ep_vec_for(totals, &ending->totals) {
		put_fields(&event, TABLE(totals_fields), totals);
		put_built(out, TAG_EVENT, &event);
	}
}

bool ep_parse_ending(struct ep_cursor c, struct ep_ending *ending)
{
	uint64_t tag;
	for (struct ep_cursor value;
	     next_other_field(&c, TABLE(ending_fields), ending, &tag, &value);)
		if (tag == TAG_EVENT && (ending->totals.count == EP_MAX_EVENTS ||
					 !parse_fields(value, TABLE(totals_fields),
						       ep_vec_push(&ending->totals, { 0 }))))
			return false;
	return !c.overrun && ending->source_state <= EP_FILE_DAMAGED;
}

void ep_put_counts(ep_buffer *out, const struct ep_counts *counts)
{
	ep_buffer_varint(out, counts->elapsed_ns);
	ep_buffer_varint(out, counts->final);
	ep_vec_for(count, &counts->values) {
		ep_buffer_varint(out, count->evsel);
		put_signed(out, count->cpu);
		put_signed(out, count->tid);
		ep_buffer_blob(out, count->comm, strnlen(count->comm, EP_COMM_SIZE - 1));
		ep_buffer_varint(out, count->value);
		ep_buffer_varint(out, count->enabled);
		ep_buffer_varint(out, count->running);
	}
}

bool ep_parse_counts(struct ep_cursor c, size_t event_count, struct ep_counts *counts)
{
	counts->values.count = 0;
	counts->elapsed_ns = ep_cursor_varint(&c);
	counts->final = ep_cursor_varint(&c) & 1;
	while (c.left) {
		uint64_t evsel = ep_cursor_varint(&c);
		if (evsel >= event_count || counts->values.count == MAX_LIST_ITEMS)
			return false;
		struct ep_count *count = ep_vec_push(&counts->values, { .evsel = (uint32_t)evsel });
		count->cpu = take_signed(&c);
		count->tid = take_signed(&c);
		struct ep_bytes comm = ep_cursor_blob(&c);
		memcpy(count->comm, comm.data, EP_MIN(comm.size, EP_COMM_SIZE - 1));
		count->value = ep_cursor_varint(&c);
		count->enabled = ep_cursor_varint(&c);
		count->running = ep_cursor_varint(&c);
	}
	return !c.overrun;
}
