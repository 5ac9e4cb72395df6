#include "report/script/script.h"

#include <inttypes.h>

#include "lib/base/text.h"
#include "report/script/digits.h"
#include "report/script/draft.h"
#include "report/script/record_text.h"
#include "report/script/sample_text.h"

#define COMM_WIDTH 16
#define MAX_NAME_PADDING 64
#define DRAFT_SIZE EP_MIB
/* Each search for lines reads the same debug information again, so they are done in large batches.
 */
#define DRAFT_SIZE_FOR_LINES (32 * EP_MIB)

/* How one event's samples are printed. */
struct layout {
	uint32_t fields;
	bool with_stack;
	uint32_t style;
	ep_buffer name; /* Padded, with its colon. */
	struct ep_tracepoint tracepoint;
};

struct listing {
	const struct ep_script_options *options;
	struct ep_catalog catalog;
	struct ep_reader *reader;
	const struct ep_recording *recording;
	EP_VEC(struct layout) layouts; /* By event. */
	bool needs_lines, shows_records;
	EP_VEC(struct ep_bytes) safe_comms; /* By string. */
	struct ep_arena arena;
	struct ep_map comms; /* By tid, for records, which come without one. */
	uint64_t first_time, last_time;
	uint32_t run; /* Of the item at hand. */
	struct ep_draft draft;
};

static bool has_stacks(const struct perf_event_attr *attr)
{
	return attr->sample_type & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER) ||
	       (attr->sample_type & PERF_SAMPLE_BRANCH_STACK &&
		attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK);
}

static void add_layout(struct listing *listing, const struct ep_evsel *evsel, size_t name_width)
{
	const struct ep_script_options *options = listing->options;
	const struct ep_header *header = &listing->recording->header;
	struct layout layout = { .with_stack = has_stacks(&evsel->attr) && !options->hide_stacks };
	layout.fields = ep_script_fields(&options->fields, header, evsel, layout.with_stack);
	layout.style = layout.fields & EP_FRAME_FIELDS;
	if (layout.with_stack)
		layout.style |=
			EP_FRAME_IN_STACK |
			(evsel->attr.sample_type & PERF_SAMPLE_STACK_USER ? EP_FRAME_INSIDE_CALLS
									  : 0) |
			(layout.fields & EP_SHOW_STACKEND ? EP_DRAFT_STACK_END : 0);
	EP_AUTO_FREE char *name = ep_text_safe(evsel->name);
	ep_buffer_printf(&layout.name, "%*s: ", (int)name_width, name);
	ep_tracepoint_init(&layout.tracepoint, evsel->tracepoint_format, header->big_endian);
	listing->needs_lines |=
		layout.fields & EP_SHOW_SRCLINE ||
		(layout.with_stack && layout.fields & EP_SHOW_IP && !options->hide_inlined);
	ep_vec_push(&listing->layouts, layout);
}

static void lay_out(struct listing *listing)
{
	size_t width = 0;
	ep_vec_for(evsel, &listing->recording->evlist.evsels)
		if (!((*evsel)->flags & EP_EVSEL_TRACKING))
			width = EP_MAX(width, strnlen((*evsel)->name, MAX_NAME_PADDING));
	ep_vec_for(evsel, &listing->recording->evlist.evsels)
		add_layout(listing, *evsel, width);
	if (listing->needs_lines)
		ep_reader_add_lines(listing->reader);
}

static struct ep_bytes safe_comm(struct listing *listing, uint32_t comm)
{
	struct ep_bytes *known = ep_vec_at(&listing->safe_comms, comm);
	if (!known->data) {
		EP_AUTO_FREE char *safe = ep_text_safe(ep_catalog_string(&listing->catalog, comm));
		known->size = strlen(safe);
		known->data = (const uint8_t *)ep_arena_copy(&listing->arena, safe, known->size);
	}
	return *known;
}

static uint64_t shown_time(struct listing *listing, uint64_t time)
{
	if (!listing->first_time)
		listing->first_time = listing->last_time = time;
	uint64_t origin = listing->options->delta_time	    ? listing->last_time
			  : listing->options->relative_time ? listing->first_time
							    : 0;
	listing->last_time = EP_MAX(listing->last_time, time);
	return time - EP_MIN(time, origin);
}

static void put_head(struct listing *listing, const struct layout *layout, uint32_t comm,
		     struct ep_line_head head)
{
	head.comm = safe_comm(listing, comm);
	/* Tools take an indented line for a frame. */
	head.comm_width = layout->with_stack && layout->fields & EP_SHOW_IP ? 0 : COMM_WIDTH;
	head.wall_time = ep_instant_of(ep_run_header(listing->recording, listing->run), head.time);
	head.time = shown_time(listing, head.time);
	head.nanoseconds = listing->options->nanoseconds;
	ep_put_line_head(&listing->draft.text, &head, layout->fields);
}

static void put_code(struct listing *listing, const struct layout *layout,
		     const struct ep_sample *sample)
{
	struct ep_draft *draft = &listing->draft;
	if (layout->with_stack) {
		ep_buffer_u8(&draft->text, '\n');
		ep_draft_gap(draft, EP_GAP_STACK, sample->stack, layout->style);
		return;
	}
	ep_buffer_u8(&draft->text, ' ');
	ep_put_hex(&draft->text, sample->ip, 16);
	ep_draft_gap(draft, EP_GAP_FRAME, listing->catalog.nodes.items[sample->stack].frame,
		     layout->style);
}

static void put_sample(struct listing *listing, const struct ep_sample *sample)
{
	const struct layout *layout = &listing->layouts.items[sample->evsel->index];
	uint32_t fields = layout->fields;
	ep_buffer *out = &listing->draft.text;
	if (listing->shows_records)
		*ep_map_at(&listing->comms, sample->tid) = sample->comm;
	if (!fields)
		return;
	put_head(listing, layout, sample->comm,
		 (struct ep_line_head){ .pid = sample->pid,
					.tid = sample->tid,
					.cpu = sample->cpu,
					.type = PERF_RECORD_SAMPLE,
					.misc = sample->misc,
					.time = sample->time });
	if (fields & EP_SHOW_PERIOD) {
		if (sample->period < 0)
			ep_buffer_printf(out, "%10" PRId64, sample->period);
		else
			ep_put_decimal(out, (uint64_t)sample->period, 10);
		ep_buffer_u8(out, ' ');
	}
	if (fields & EP_SHOW_EVENT)
		ep_buffer_put(out, layout->name.items, layout->name.count);
	if (fields & EP_SHOW_TRACE)
		ep_draft_trace(&listing->draft, &layout->tracepoint, sample->raw);
	ep_put_access(out, sample, fields);
	if (fields & EP_SHOW_IP)
		put_code(listing, layout, sample);
	ep_put_line_tail(out, sample, fields, &listing->catalog,
			 listing->recording->header.machine);
	ep_buffer_u8(out, '\n');
}

static bool is_shown(const struct ep_script_options *options, uint32_t type)
{
	switch (type) {
	case PERF_RECORD_COMM:
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		return options->task_records;
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		return options->mmap_records;
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		return options->switch_records;
	case PERF_RECORD_LOST:
	case PERF_RECORD_LOST_SAMPLES:
	case PERF_RECORD_THROTTLE:
	case PERF_RECORD_UNTHROTTLE:
		return options->lost_records;
	case PERF_RECORD_NAMESPACES:
		return options->namespace_records;
	case PERF_RECORD_CGROUP:
		return options->cgroup_records;
	case PERF_RECORD_KSYMBOL:
	case PERF_RECORD_BPF_EVENT:
		return options->bpf_records;
	default:
		return false;
	}
}

static bool shows_records(const struct ep_script_options *options)
{
	for (uint32_t type = 0; type < EP_RECORD_FIRST_TOOL_TYPE; type++)
		if (is_shown(options, type))
			return true;
	return false;
}

/* Follows the names of threads, and returns the tid that the record is about. */
static uint32_t follow_names(struct listing *listing, const struct ep_record *record,
			     uint32_t writer)
{
	struct ep_comm_record comm;
	struct ep_task_record task;
	if (record->type == PERF_RECORD_COMM && ep_parse_comm(record, &comm)) {
		*ep_map_at(&listing->comms, comm.tid) =
			ep_pool_add_string(&listing->catalog.strings, comm.name);
		return comm.tid;
	}
	if (record->type == PERF_RECORD_FORK && ep_parse_task(record, &task)) {
		uint64_t inherited = ep_map_get(&listing->comms, task.parent_tid);
		*ep_map_at(&listing->comms, task.tid) = inherited;
		return task.tid;
	}
	return writer;
}

static void put_record(struct listing *listing, const struct ep_record *record)
{
	const struct ep_evlist *evlist = &listing->recording->evlist;
	struct ep_trailer at = ep_record_trailer(evlist, record);
	uint32_t tid = follow_names(listing, record, at.tid);
	if (!is_shown(listing->options, record->type) || !evlist->evsels.count)
		return;
	uint32_t comm = (uint32_t)ep_map_get(&listing->comms, tid);
	if (!comm) {
		EP_AUTO_FREE char *made_up =
			tid ? ep_format(":%d", (int)tid) : ep_strdup("swapper");
		comm = ep_pool_add_string(&listing->catalog.strings, made_up);
	}
	const struct ep_evsel *evsel = ep_record_evsel(evlist, record);
	put_head(listing, &listing->layouts.items[evsel ? evsel->index : 0], comm,
		 (struct ep_line_head){ .pid = at.pid,
					.tid = at.tid,
					.cpu = at.cpu,
					.type = record->type,
					.misc = record->misc,
					.time = at.time });
	ep_put_record(&listing->draft.text, evlist, record);
	ep_buffer_u8(&listing->draft.text, '\n');
}

static void put_fact(ep_buffer *out, const char *name, const char *value)
{
	if (!value)
		return;
	ep_buffer_printf(out, "# %s : ", name);
	ep_text_escape(out, value, "");
	ep_buffer_u8(out, '\n');
}

static void put_header(ep_buffer *out, const struct ep_recording *recording)
{
	const struct ep_header *header = &recording->header;
	ep_buffer_text(out, "# ========\n");
	put_fact(out, "hostname", header->hostname);
	put_fact(out, "os release", header->kernel_release);
	put_fact(out, "recorder", header->recorder);
	put_fact(out, "arch", header->machine);
	put_fact(out, "cpudesc", header->cpu_model);
	ep_buffer_text(out, "# cmdline : ");
	ep_text_shell_words(out, header->recorder_command.items, header->recorder_command.count);
	ep_buffer_u8(out, '\n');
	ep_vec_for(evsel, &recording->evlist.evsels) {
		EP_AUTO_FREE char *event = ep_format("name = %s", (*evsel)->name);
		put_fact(out, "event", event);
	}
	ep_buffer_text(out, "# ========\n#\n");
}

static void write_draft(struct listing *listing, struct ep_inputs *inputs, FILE *out)
{
	if (listing->needs_lines)
		ep_reader_add_lines(listing->reader);
	ep_draft_write(&listing->draft, out, &inputs->notes);
}

static int list_items(struct listing *listing, struct ep_inputs *inputs, FILE *out,
		      struct ep_error *err)
{
	struct ep_draft *draft = &listing->draft;
	size_t limit = listing->needs_lines && listing->recording->verbatim ? DRAFT_SIZE_FOR_LINES
									    : DRAFT_SIZE;
	int got = 0;
	for (struct ep_item item;
	     !ferror_unlocked(out) && (got = ep_reader_next(listing->reader, &item, err)) > 0;) {
		listing->run = item.run;
		if (item.kind == EP_ITEM_SAMPLE)
			put_sample(listing, item.sample);
		else if (item.kind == EP_ITEM_RECORD)
			put_record(listing, &item.record);
		if (draft->text.count + draft->traces.raw.bytes / 4 >= limit)
			write_draft(listing, inputs, out);
	}
	write_draft(listing, inputs, out);
	return got < 0 ? -1 : 0;
}

static void listing_free(struct listing *listing)
{
	ep_vec_for(layout, &listing->layouts) {
		ep_buffer_free(&layout->name);
		ep_tracepoint_free(&layout->tracepoint);
	}
	ep_vec_free(&listing->layouts);
	ep_vec_free(&listing->safe_comms);
	ep_arena_free(&listing->arena);
	ep_map_free(&listing->comms);
	ep_draft_free(&listing->draft);
	ep_catalog_free(&listing->catalog);
}

int ep_script_print(struct ep_inputs *inputs, const struct ep_script_options *options,
		    struct ep_printout *out, struct ep_error *err)
{
	const char *path = inputs->paths.items[0];
	EP_CLEANUP(listing_free) struct listing listing = { .options = options };
	listing.shows_records = shows_records(options);
	listing.draft.max_stack = options->max_stack ? options->max_stack : UINT64_MAX;
	listing.draft.frames = (struct ep_frame_texts){ &listing.catalog, !options->hide_inlined,
							options->full_paths };
	ep_catalog_init(&listing.catalog);
	listing.reader =
		ep_inputs_open(inputs, inputs->recordings.items, &listing.catalog,
			       (struct ep_reader_options){ .records = listing.shows_records }, err);
	if (!listing.reader)
		return -1;
	listing.recording = ep_reader_recording(listing.reader);
	if (listing.recording->header.counts_only)
		return ep_fail(err, EP_ERR_FORMAT, 0, "'evprof stat report' shows them",
			       "%s holds counts, and no samples", ep_input_name(path));
	ep_printout_begin(out);
	if (out->terminal.present) /* The listing is its own sign of progress. */
		ep_progress_end(&inputs->progress);
	lay_out(&listing);
	ep_note_absent_fields(&options->fields, listing.recording, &inputs->notes);
	if (options->header)
		put_header(&listing.draft.text, listing.recording);
	if (list_items(&listing, inputs, out->output.stream, err) < 0 ||
	    ep_printout_commit(out, err) < 0)
		return -1;
	return ep_inputs_conclude(inputs);
}
