#include "report/script/dump.h"

#include <inttypes.h>

#include "lib/base/text.h"
#include "lib/event/attr.h"
#include "lib/event/tracepoint.h"
#include "report/script/digits.h"
#include "report/script/frame_text.h"
#include "report/script/record_text.h"
#include "report/script/sample_text.h"

#define BYTES_PER_ROW 32

struct dump {
	struct ep_catalog catalog;
	struct ep_reader *reader;
	const struct ep_recording *recording;
	EP_VEC(struct ep_tracepoint) tracepoints; /* By event. */
	struct ep_frame_texts frames;
	ep_buffer text;
};

static void put_events(struct dump *dump, const char *path)
{
	const struct ep_evlist *evlist = &dump->recording->evlist;
	ep_buffer *out = &dump->text;
	ep_buffer_text(out, "# ");
	ep_text_escape(out, ep_input_name(path), "");
	ep_buffer_printf(out, ": %s, id_pos %d, is_pos %d\n", dump->recording->format,
			 evlist->id_pos, evlist->is_pos);
	ep_vec_for(evsel, &evlist->evsels) {
		ep_buffer_printf(out, "# event %u: ", (*evsel)->index);
		ep_text_escape(out, (*evsel)->name, "");
		ep_buffer_text(out, "\n#   attr: ");
		ep_attr_show(out, (*evsel)->attr_bytes);
		ep_buffer_text(out, "\n#   ids:");
		ep_vec_for(id, &(*evsel)->ids)
			ep_buffer_printf(out, " %" PRIu64, *id);
		ep_buffer_text(out, "\n");
		ep_tracepoint_init(ep_vec_at(&dump->tracepoints, (*evsel)->index),
				   (*evsel)->tracepoint_format, dump->recording->header.big_endian);
	}
}

/* size is 0 for a packed sample, which has none of its own. */
static void put_place(ep_buffer *out, uint64_t offset, size_t size, uint64_t id,
		      const struct ep_evsel *evsel)
{
	ep_buffer_printf(out, "0x%" PRIx64, offset);
	if (size)
		ep_buffer_printf(out, " [0x%zx]", size);
	else
		ep_buffer_text(out, " [packed]");
	ep_buffer_printf(out, " id %" PRIu64 " event ", id);
	ep_text_escape(out, evsel ? evsel->name : "-", "");
}

static void put_bytes(ep_buffer *out, struct ep_bytes bytes)
{
	for (size_t i = 0; i < bytes.size; i++) {
		ep_buffer_text(out, i % BYTES_PER_ROW ? i % 8 ? "" : " " : "\n\t\t");
		ep_put_digits(out, bytes.data[i], 16, 2, '0');
	}
}

static void put_numbers(ep_buffer *out, const struct ep_sample *sample)
{
	const struct {
		uint64_t field;
		const char *name;
		uint64_t value;
		bool hexadecimal;
	} numbers[] = {
		{ PERF_SAMPLE_TIME, "time", sample->time },
		{ PERF_SAMPLE_TID, "pid", sample->pid },
		{ PERF_SAMPLE_TID, "tid", sample->tid },
		{ PERF_SAMPLE_CPU, "cpu", sample->cpu },
		{ UINT64_MAX, "misc", sample->misc, true },
		{ PERF_SAMPLE_IP, "ip", sample->ip, true },
		{ UINT64_MAX, "period", sample->period },
		{ PERF_SAMPLE_STREAM_ID, "stream_id", sample->stream_id },
		{ PERF_SAMPLE_ADDR, "addr", sample->addr, true },
		{ PERF_SAMPLE_WEIGHT, "weight", sample->weight },
		{ PERF_SAMPLE_WEIGHT_STRUCT, "weights", sample->weight, true },
		{ PERF_SAMPLE_DATA_SRC, "data_src", sample->data_src, true },
		{ PERF_SAMPLE_TRANSACTION, "transaction", sample->transaction, true },
		{ PERF_SAMPLE_PHYS_ADDR, "phys_addr", sample->phys_addr, true },
		{ PERF_SAMPLE_CGROUP, "cgroup", sample->cgroup },
		{ PERF_SAMPLE_DATA_PAGE_SIZE, "data_page_size", sample->data_page_size },
		{ PERF_SAMPLE_CODE_PAGE_SIZE, "code_page_size", sample->code_page_size },
		{ PERF_SAMPLE_AUX, "aux_bytes", sample->aux.size },
	};
	for (size_t i = 0; i < EP_ARRAY_LEN(numbers); i++)
		if (sample->fields & numbers[i].field)
			ep_buffer_printf(out,
					 numbers[i].hexadecimal ? " %s 0x%" PRIx64 : " %s %" PRIu64,
					 numbers[i].name, numbers[i].value);
}

static void put_arrays(struct dump *dump, const struct ep_sample *sample)
{
	const struct perf_event_attr *attr = &sample->evsel->attr;
	const char *machine = dump->recording->header.machine;
	ep_buffer *out = &dump->text;
	struct ep_read_value read;
	for (size_t i = 0;
	     sample->read.count && ep_read_get(sample->read, attr->read_format, i, &read); i++)
		ep_buffer_printf(out,
				 "\n\tread: id %" PRIu64 " value %" PRIu64 " enabled %" PRIu64
				 " running %" PRIu64,
				 read.id, read.value, read.enabled, read.running);
	for (size_t i = 0; i < sample->callchain.count; i++) {
		ep_buffer_text(out, i ? " " : "\n\tcallchain: ");
		ep_put_hex(out, ep_word(sample->callchain, i), 0);
	}
	for (size_t i = 0; i < sample->branches.count; i += EP_WORDS_PER_BRANCH)
		ep_buffer_printf(out, "\n\tbranch: %" PRIx64 " -> %" PRIx64 " flags 0x%" PRIx64,
				 ep_word(sample->branches, i), ep_word(sample->branches, i + 1),
				 ep_word(sample->branches, i + 2));
	if (sample->user_regs.values.count) {
		ep_buffer_text(out, "\n\tuser registers:");
		ep_put_registers(out, &sample->user_regs, attr->sample_regs_user, machine);
	}
	if (sample->intr_regs.values.count) {
		ep_buffer_text(out, "\n\tinterrupted registers:");
		ep_put_registers(out, &sample->intr_regs, attr->sample_regs_intr, machine);
	}
	if (sample->stack_dump.size)
		ep_buffer_printf(out, "\n\tstack dump: %zu bytes", sample->stack_dump.size);
	if (sample->raw.size) {
		ep_buffer_text(out, "\n\traw: ");
		ep_tracepoint_show_fields(out, &dump->tracepoints.items[sample->evsel->index],
					  sample->raw);
		put_bytes(out, sample->raw);
	}
}

static void put_sample(struct dump *dump, const struct ep_sample *sample)
{
	ep_buffer_text(&dump->text, " PERF_RECORD_SAMPLE");
	put_numbers(&dump->text, sample);
	put_arrays(dump, sample);
	ep_buffer_u8(&dump->text, '\n');
}

static void put_packed_sample(struct dump *dump, const struct ep_item *item)
{
	const struct ep_node *nodes = dump->catalog.nodes.items;
	uint32_t node = item->sample->stack;
	put_place(&dump->text, item->offset, 0, item->sample->id, item->sample->evsel);
	put_sample(dump, item->sample);
	const char *marker = ep_stack_state_marker(nodes[node].state);
	ep_buffer_printf(&dump->text, "\tstack %u: %s\n", node, marker ? marker : "");
	for (; !ep_node_is_root(node); node = nodes[node].parent) {
		struct ep_bytes line = ep_frame_text(&dump->frames,
						     EP_FRAME_IN_STACK | EP_SHOW_SYM |
							     EP_SHOW_SYMOFF | EP_SHOW_DSO,
						     nodes[node].frame);
		ep_buffer_put(&dump->text, line.data, line.size);
	}
}

static void put_record(struct dump *dump, const struct ep_item *item)
{
	const struct ep_evlist *evlist = &dump->recording->evlist;
	const struct ep_record *record = &item->record;
	const struct ep_evsel *evsel =
		record->type < EP_RECORD_FIRST_TOOL_TYPE ? ep_record_evsel(evlist, record) : NULL;
	ep_buffer *out = &dump->text;
	put_place(out, item->offset, record->size, ep_record_id(evlist, record), evsel);

	struct ep_sample sample;
	if (record->type == PERF_RECORD_SAMPLE && evsel &&
	    ep_sample_parse(evsel, record, &sample)) {
		put_sample(dump, &sample);
		return;
	}
	ep_buffer_u8(out, ' ');
	bool decoded = ep_put_record(out, evlist, record);
	struct ep_trailer at = ep_record_trailer(evlist, record);
	if (record->type != PERF_RECORD_SAMPLE && at.time)
		ep_buffer_printf(out, " (time %" PRIu64 " pid %d tid %d)", at.time, (int)at.pid,
				 (int)at.tid);
	if (!decoded)
		put_bytes(out, (struct ep_bytes){ record->data, record->size });
	ep_buffer_u8(out, '\n');
}

static void put_counts(struct dump *dump, const struct ep_item *item)
{
	ep_vec_for(count, &item->counts->values) {
		put_place(&dump->text, item->offset, 0, 0,
			  dump->recording->evlist.evsels.items[count->evsel]);
		ep_buffer_printf(&dump->text,
				 " COUNT elapsed %" PRIu64 " cpu %d tid %d value %" PRIu64
				 " enabled %" PRIu64 " running %" PRIu64 "\n",
				 item->counts->elapsed_ns, count->cpu, count->tid, count->value,
				 count->enabled, count->running);
	}
}

static void dump_free(struct dump *dump)
{
	ep_vec_for(tracepoint, &dump->tracepoints)
		ep_tracepoint_free(tracepoint);
	ep_vec_free(&dump->tracepoints);
	ep_frame_texts_free(&dump->frames);
	ep_buffer_free(&dump->text);
	ep_catalog_free(&dump->catalog);
}

static int dump_items(struct dump *dump, FILE *out, struct ep_error *err)
{
	for (;;) {
		fwrite(ep_buffer_string(&dump->text), 1, dump->text.count, out);
		dump->text.count = 0;
		struct ep_item item;
		int got = ferror(out) ? 0 : ep_reader_next(dump->reader, &item, err);
		if (got <= 0)
			return got;
		if (item.kind == EP_ITEM_SAMPLE)
			put_packed_sample(dump, &item);
		else if (item.kind == EP_ITEM_RECORD)
			put_record(dump, &item);
		else
			put_counts(dump, &item);
	}
}

int ep_dump_records(struct ep_inputs *inputs, struct ep_printout *out, struct ep_error *err)
{
	if (ep_filter_is_set(&inputs->filter) || inputs->paths.count > 1)
		return ep_fail(err, EP_ERR_USAGE, 0,
			       "to list some samples, use 'evprof script' without it",
			       "-D dumps every record of one file, and takes no filter");
	const char *path = inputs->paths.items[0];
	EP_CLEANUP(dump_free) struct dump dump = { .frames = { &dump.catalog, .inlined = true } };
	ep_catalog_init(&dump.catalog);
	ep_inputs_group(inputs);
	dump.reader = ep_inputs_open(inputs, inputs->recordings.items, &dump.catalog,
				     (struct ep_reader_options){ .unresolved = true }, err);
	if (!dump.reader)
		return -1;
	ep_printout_begin(out);
	if (out->terminal.present)
		ep_progress_end(&inputs->progress);
	dump.recording = ep_reader_recording(dump.reader);
	put_events(&dump, path);
	if (dump_items(&dump, out->output.stream, err) < 0 || ep_printout_commit(out, err) < 0)
		return -1;
	return ep_inputs_conclude(inputs);
}
