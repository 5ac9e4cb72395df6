#include "format/export/rows.h"

#include <inttypes.h>

#include "format/export/folded.h"
#include "format/json.h"
#include "lib/base/text.h"
#include "lib/profile/labels.h"

/* Rows wait for their source lines, which are far cheaper to look up many at a time. */
#define ROWS_PER_BATCH 131072

struct row {
	const struct ep_evsel *evsel;
	struct ep_weight value;
	uint64_t fields, time, ip, addr, weight;
	uint32_t run, pid, tid, cpu, comm, stack;
};

struct table {
	const struct ep_export *job;
	bool is_json, has_labels, has_measures;
	bool is_heading; /* Write each column's name in place of its value. */
	EP_VEC(struct row) rows;
	ep_buffer line, stack;
	ep_stack_entries entries;
};

/* Returns whether the caller is to write the value. */
static bool begin_cell(struct table *t, const char *column, bool known)
{
	if (t->line.count)
		ep_buffer_u8(&t->line, ',');
	if (t->is_json) {
		ep_buffer_text(&t->line, t->line.count ? "\"" : "{\"");
		ep_buffer_text(&t->line, column);
		ep_buffer_text(&t->line, known ? "\":" : "\":null");
	} else if (t->is_heading) {
		ep_buffer_text(&t->line, column);
	}
	return known && !t->is_heading;
}

static void put_count(struct table *t, const char *column, uint64_t value, bool known)
{
	if (begin_cell(t, column, known))
		ep_json_put_count(&t->line, value);
}

/* The kernel's -1 means that there is none. */
static void put_id(struct table *t, const char *column, uint32_t value, bool known)
{
	put_count(t, column, value, known && value != UINT32_MAX);
}

/* As text, which no reader rounds. */
static void put_address(struct table *t, const char *column, uint64_t value, bool known)
{
	if (begin_cell(t, column, known))
		ep_buffer_printf(&t->line, t->is_json ? "\"0x%" PRIx64 "\"" : "0x%" PRIx64, value);
}

static void put_text(struct table *t, const char *column, const char *text)
{
	if (begin_cell(t, column, *text))
		(t->is_json ? ep_json_put_text : ep_text_csv)(&t->line, text);
}

static void put_string(struct table *t, const char *column, uint32_t string)
{
	put_text(t, column, ep_catalog_string(t->job->catalog, string));
}

static void put_stack(struct table *t, uint32_t node)
{
	if (!begin_cell(t, "stack", true))
		return;
	if (t->is_json) {
		ep_json_put_stack(&t->line, t->job->catalog, node, &t->entries);
		return;
	}
	t->stack.count = 0;
	ep_folded_put_stack(&t->stack, t->job->catalog, node, &t->entries);
	ep_text_csv(&t->line, ep_buffer_string(&t->stack));
}

static void put_labels(struct table *t, uint32_t run)
{
	const ep_string_vec *labels =
		&ep_run_header(ep_reader_recording(t->job->reader), run)->labels;
	if (!begin_cell(t, "labels", true))
		return;
	if (t->is_json) {
		json_t *object = ep_json_labels(labels);
		EP_AUTO_FREE char *text = json_dumps(object, JSON_COMPACT);
		ep_buffer_text(&t->line, text);
		json_decref(object);
		return;
	}
	t->stack.count = 0;
	ep_labels_show(&t->stack, labels);
	ep_text_csv(&t->line, ep_buffer_string(&t->stack));
}

static void put_row(struct table *t, const struct row *row)
{
	const struct ep_catalog *catalog = t->job->catalog;
	const struct ep_frame *frame = ep_node_frame(catalog, row->stack);
	const struct ep_location *location = &catalog->locations.items[frame->location];
	t->line.count = 0;
	put_count(t, "run", row->run + UINT64_C(1), true);
	put_count(t, "time", row->time, row->fields & PERF_SAMPLE_TIME);
	put_text(t, "event", row->evsel ? row->evsel->name : "");
	if (begin_cell(t, "period", true))
		ep_json_put_integer(&t->line, row->value.period);
	put_id(t, "pid", row->pid, row->fields & PERF_SAMPLE_TID);
	put_id(t, "tid", row->tid, row->fields & PERF_SAMPLE_TID);
	put_id(t, "cpu", row->cpu, row->fields & PERF_SAMPLE_CPU);
	put_string(t, "comm", row->comm);
	put_string(t, "dso", ep_frame_object(catalog, frame)->label);
	put_string(t, "symbol", ep_frame_function(catalog, frame)->label);
	put_string(t, "file", location->file);
	put_count(t, "line", location->line, location->line);
	put_address(t, "ip", row->ip, row->fields & PERF_SAMPLE_IP);
	put_address(t, "addr", row->addr, row->fields & PERF_SAMPLE_ADDR);
	put_count(t, "weight", row->weight, row->fields & PERF_SAMPLE_WEIGHT_TYPE);
	put_stack(t, row->stack);
	if (t->has_measures) {
		put_count(t, "samples", row->value.samples, true);
		put_text(t, "unit", row->evsel ? ep_unit_name(row->evsel) : "");
		if (begin_cell(t, "scale", true) && row->evsel)
			ep_buffer_printf(&t->line, "%.15g", ep_value_scale(row->evsel));
	}
	if (t->has_labels)
		put_labels(t, row->run);
	ep_buffer_text(&t->line, t->is_json ? "}\n" : "\n");
	fwrite(t->line.items, 1, t->line.count, t->job->out);
}

static void put_batch(struct table *t)
{
	ep_reader_add_lines(t->job->reader);
	ep_vec_for(row, &t->rows)
		put_row(t, row);
	t->rows.count = 0;
}

static struct row row_of(const struct ep_sample *s)
{
	/* The rest of a weight structure is other latencies. */
	uint64_t weight = s->fields & PERF_SAMPLE_WEIGHT_STRUCT ? (uint32_t)s->weight : s->weight;
	return (struct row){ s->evsel,	ep_sample_weight(s),
			     s->fields, s->time,
			     s->ip,	s->addr,
			     weight,	s->run,
			     s->pid,	s->tid,
			     s->cpu,	s->comm,
			     s->stack };
}

/* A perf event's rows are single samples, whose unit its name tells. */
static bool states_measure(const struct ep_evsel *evsel)
{
	return evsel->has_measure;
}

static int write_table(struct ep_export *job, bool is_json, struct ep_error *err)
{
	const struct ep_recording *recording = ep_reader_recording(job->reader);
	struct table t = { job, is_json, ep_recording_has_labels(recording),
			   ep_evlist_any(&recording->evlist, states_measure),
			   .is_heading = !is_json };
	if (t.is_heading)
		put_row(&t, &(struct row){ 0 });
	t.is_heading = false;
	int got;
	for (struct ep_item item; (got = ep_reader_next(job->reader, &item, err)) > 0;) {
		if (item.kind == EP_ITEM_SAMPLE)
			ep_vec_push(&t.rows, row_of(item.sample));
		if (t.rows.count == ROWS_PER_BATCH)
			put_batch(&t);
	}
	if (got == 0)
		put_batch(&t);
	ep_vec_free(&t.rows);
	ep_buffer_free(&t.line);
	ep_buffer_free(&t.stack);
	ep_vec_free(&t.entries);
	return got;
}

int ep_export_csv(struct ep_export *job, struct ep_error *err)
{
	return write_table(job, false, err);
}

int ep_export_json_lines(struct ep_export *job, struct ep_error *err)
{
	return write_table(job, true, err);
}
