/* Each test is one bit. Names are tested once per string, frame or stack, not per sample. */
#include "lib/profile/filter.h"

#include "lib/base/number.h"
#include "lib/base/text.h"
#include "lib/profile/function_name.h"

enum test {
	EVENT = 1 << 0,
	COMM = 1 << 1,
	PID = 1 << 2,
	TID = 1 << 3,
	CPU = 1 << 4,
	TIME = 1 << 5,
	DSO = 1 << 6,
	SYMBOL = 1 << 7,
	FOCUS = 1 << 8,
	IGNORE = 1 << 9,
	ALL_TESTS = (1 << 10) - 1,
	KNOWN = 1 << 10,
};

static const char *const test_names[] = {
	"--event", "--comms", "--pid",	   "--tid",   "--cpu",
	"--time",  "--dsos",  "--symbols", "--focus", "--ignore"
};

typedef EP_VEC(uint16_t) verdicts;

struct ep_filter {
	const struct ep_filter_options *options;
	struct ep_reader *reader;
	const struct ep_catalog *catalog;
	ep_intervals times;
	/* The tests that are passed, but for IGNORE, which is set where a pattern matches. */
	verdicts by_event, by_comm, by_frame, by_node;
	ep_u32_vec path;
	ep_stack_entries entries;
	unsigned ever_passed;
	uint64_t seen, kept;
};

static bool is_among(const ep_intervals *intervals, uint64_t number)
{
	ep_vec_for(interval, intervals)
		if (number >= interval->first && number <= interval->last)
			return true;
	return !intervals->count;
}

static bool is_listed(const ep_string_vec *names, const char *name)
{
	ep_vec_for(listed, names)
		if (strcmp(*listed, name) == 0)
			return true;
	return !names->count;
}

static bool matches(const ep_patterns *patterns, const char *name)
{
	ep_vec_for(pattern, patterns)
		if (regexec(*pattern, name, 0, NULL, 0) == 0)
			return true;
	return false;
}

static unsigned test_frame(struct ep_filter *filter, uint32_t number)
{
	uint16_t *verdict = ep_vec_at(&filter->by_frame, number);
	if (*verdict)
		return *verdict;
	const struct ep_filter_options *options = filter->options;
	const struct ep_catalog *catalog = filter->catalog;
	const struct ep_frame *frame = &catalog->frames.items[number];
	const struct ep_object *object = ep_frame_object(catalog, frame);
	const char *label = ep_catalog_string(catalog, ep_frame_function(catalog, frame)->label);
	*verdict =
		KNOWN | (options->symbols.count ? 0 : SYMBOL) | (options->focus.count ? 0 : FOCUS);
	if (is_listed(&options->dsos, ep_catalog_string(catalog, object->name)) ||
	    is_listed(&options->dsos, ep_catalog_string(catalog, object->path)))
		*verdict |= DSO;
	ep_vec_for(name, &options->symbols)
		*verdict |= ep_function_is_called(label, *name) ? SYMBOL : 0;
	if (!options->focus.count && !options->ignore.count)
		return *verdict;

	ep_reader_add_lines(filter->reader);
	filter->entries.count = 0;
	ep_catalog_expand_frame(catalog, number, true, &filter->entries);
	ep_vec_for(entry, &filter->entries) {
		const char *name = ep_catalog_string(catalog, entry->label);
		*verdict |= (matches(&options->focus, name) ? FOCUS : 0) |
			    (matches(&options->ignore, name) ? IGNORE : 0);
	}
	return *verdict;
}

static unsigned test_stack(struct ep_filter *filter, uint32_t node)
{
	const struct ep_node *nodes = filter->catalog->nodes.items;
	for (; !*ep_vec_at(&filter->by_node, node) && !ep_node_is_root(node);
	     node = nodes[node].parent)
		ep_vec_push(&filter->path, node);
	unsigned verdict = filter->by_node.items[node];
	while (filter->path.count) {
		node = filter->path.items[--filter->path.count];
		verdict = (verdict & (FOCUS | IGNORE)) | test_frame(filter, nodes[node].frame);
		filter->by_node.items[node] = (uint16_t)verdict;
	}
	return (verdict ^ IGNORE) & ALL_TESTS;
}

static bool keep_sample(struct ep_filter *filter, const struct ep_sample *sample)
{
	const struct ep_filter_options *options = filter->options;
	uint16_t *comm = ep_vec_at(&filter->by_comm, sample->comm);
	if (!*comm)
		*comm = is_listed(&options->comms, ep_catalog_string(filter->catalog, sample->comm))
				? COMM
				: KNOWN;
	uint64_t cpu = sample->fields & PERF_SAMPLE_CPU ? sample->cpu : UINT64_MAX;
	unsigned passed = filter->by_event.items[sample->evsel->index] | (*comm & COMM) |
			  (is_among(&options->pids, sample->pid) ? PID : 0) |
			  (is_among(&options->tids, sample->tid) ? TID : 0) |
			  (is_among(&options->cpus, cpu) ? CPU : 0) |
			  (is_among(&filter->times, sample->time) ? TIME : 0) |
			  test_stack(filter, sample->stack);
	filter->ever_passed |= passed;
	filter->seen++;
	filter->kept += passed == ALL_TESTS;
	return passed == ALL_TESTS;
}

/* Records that tell of a moment are cut like samples. Those that tell how things stand from then
 * on are kept, unless they are another process's. */
static bool keep_record(const struct ep_filter *filter, const struct ep_record *record)
{
	const struct ep_filter_options *options = filter->options;
	struct ep_trailer at =
		ep_record_trailer(&ep_reader_recording(filter->reader)->evlist, record);
	struct ep_mmap_record mmap;
	struct ep_comm_record comm;
	struct ep_task_record task;
	switch (record->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		return !ep_parse_mmap(record, &mmap) || mmap.kernel ||
		       is_among(&options->pids, mmap.pid);
	case PERF_RECORD_COMM:
		return !ep_parse_comm(record, &comm) || is_among(&options->pids, comm.pid);
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		return !ep_parse_task(record, &task) || is_among(&options->pids, task.pid);
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		return is_among(&options->pids, at.pid) && is_among(&options->tids, at.tid) &&
		       is_among(&options->cpus, at.cpu) && is_among(&filter->times, at.time);
	case PERF_RECORD_THROTTLE:
	case PERF_RECORD_UNTHROTTLE:
		return is_among(&filter->times, at.time);
	default:
		return true;
	}
}

static bool keep(void *filter, const struct ep_item *item)
{
	if (item->kind == EP_ITEM_SAMPLE)
		return keep_sample(filter, item->sample);
	return item->kind != EP_ITEM_RECORD || item->record.type == PERF_RECORD_SAMPLE ||
	       keep_record(filter, &item->record);
}

struct ep_filter *ep_filter_attach(const struct ep_filter_options *options,
				   struct ep_reader *reader, const struct ep_catalog *catalog,
				   struct ep_error *err)
{
	if (ep_time_ranges_need_span(&options->times) && ep_reader_find_span(reader, err) < 0)
		return NULL;
	const struct ep_recording *recording = ep_reader_recording(reader);
	struct ep_filter *filter = ep_new(struct ep_filter);
	*filter = (struct ep_filter){ options, reader, catalog };
	struct ep_interval span = { recording->first_time, recording->last_time };
	ep_vec_for(range, &options->times)
		ep_vec_push(&filter->times, ep_time_range_within(range, span));
	ep_vec_for(evsel, &recording->evlist.evsels)
		ep_vec_push(&filter->by_event, ep_filter_wants_event(options, *evsel) ? EVENT : 0);
	ep_reader_filter(reader, keep, filter);
	return filter;
}

/* Whether there were samples, and none passed. */
static bool kept_nothing(const struct ep_filter *filter)
{
	return filter->seen && !filter->kept;
}

static void advise(ep_buffer *out, const struct ep_recording *recording, unsigned test)
{
	if (test == EVENT) {
		ep_vec_for(evsel, &recording->evlist.evsels)
			if (recording->totals.items[(*evsel)->index].samples)
				ep_buffer_printf(out, "%s%s",
						 out->count ? ", " : "it has samples of ",
						 (*evsel)->name);
	} else if (test == TIME) {
		ep_buffer_printf(out, "they lie from %.6f to %.6f, which is +0s to +%.3fs",
				 (double)recording->first_time / 1e9,
				 (double)recording->last_time / 1e9,
				 (double)(recording->last_time - recording->first_time) / 1e9);
	} else if (test == CPU &&
		   !(recording->evlist.evsels.items[0]->attr.sample_type & PERF_SAMPLE_CPU)) {
		ep_buffer_text(out, "CPUs were not recorded, which takes --sample-cpu");
	} else {
		ep_buffer_printf(out, "'evprof report --sort %s' shows what there is",
				 test == COMM	  ? "comm"
				 : test == CPU	  ? "cpu"
				 : test == DSO	  ? "dso"
				 : test <= TID	  ? "comm,pid,tid"
				 : test == SYMBOL ? "symbol"
						  : "inline");
	}
}

void ep_filter_explain(const struct ep_filter *filter, const char *name, struct ep_notes *notes)
{
	if (!kept_nothing(filter))
		return;
	struct ep_shown seen = ep_show_count(filter->seen);
	if (filter->ever_passed == ALL_TESTS)
		ep_note(notes, "no sample of the %s in %s matches all the filters at once",
			seen.text, name);
	for (unsigned bit = 0; bit < EP_ARRAY_LEN(test_names); bit++) {
		if (filter->ever_passed >> bit & 1)
			continue;
		EP_AUTO_BUFFER ep_buffer advice = { 0 };
		advise(&advice, ep_reader_recording(filter->reader), 1u << bit);
		ep_note(notes, "no sample of the %s in %s %s %s; %s", seen.text, name,
			1u << bit == IGNORE ? "is left by" : "matches", test_names[bit],
			ep_buffer_string(&advice));
	}
}

void ep_filter_free(struct ep_filter *filter)
{
	if (!filter)
		return;
	ep_vec_free(&filter->times);
	ep_vec_free(&filter->by_event);
	ep_vec_free(&filter->by_comm);
	ep_vec_free(&filter->by_frame);
	ep_vec_free(&filter->by_node);
	ep_vec_free(&filter->path);
	ep_vec_free(&filter->entries);
	free(filter);
}
