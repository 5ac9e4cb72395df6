/* Each test is one bit. Names are tested once per string, frame or stack, not per sample. */
#include "lib/profile/filter.h"

#include <fnmatch.h>
#include <strings.h>

#include "lib/base/clock.h"
#include "lib/base/number.h"
#include "lib/base/text.h"
#include "lib/event/hybrid.h"
#include "lib/profile/function_name.h"
#include "lib/profile/labels.h"
#include "lib/profile/sample_labels.h"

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

typedef EP_VEC(uint16_t) test_results;

struct ep_filter {
	struct ep_filter_context context;
	ep_patterns inlined_symbols;
	/* The tests that are passed, but for IGNORE, which is set where a pattern matches. */
	test_results by_event, by_comm, by_frame, by_node;
	ep_u32_vec path;
	ep_stack_entries entries;
	bool tests_labels;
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

static bool has_listed_end(const ep_string_vec *names, const char *path)
{
	for (const char *end = path; end; end = (end = strchr(end, '/')) ? end + 1 : NULL)
		if (is_listed(names, end))
			return true;
	return false;
}

static bool matches(const ep_patterns *patterns, const char *name)
{
	ep_vec_for(pattern, patterns)
		if ((pattern->regex && regexec(pattern->regex, name, 0, NULL, 0) == 0) ||
		    ep_function_is_called(name, pattern->text))
			return true;
	return false;
}

static unsigned test_frame(struct ep_filter *filter, uint32_t number)
{
	uint16_t *results = ep_vec_at(&filter->by_frame, number);
	if (*results)
		return *results;
	const struct ep_filter_options *options = filter->context.options;
	const struct ep_catalog *catalog = filter->context.catalog;
	const struct ep_frame *frame = &catalog->frames.items[number];
	const struct ep_object *object = ep_frame_object(catalog, frame);
	*results =
		KNOWN | (options->symbols.count ? 0 : SYMBOL) | (options->focus.count ? 0 : FOCUS);
	if (is_listed(&options->dsos, ep_catalog_string(catalog, object->name)) ||
	    is_listed(&options->dsos, ep_catalog_string(catalog, object->label)) ||
	    has_listed_end(&options->dsos, ep_catalog_string(catalog, object->path)))
		*results |= DSO;
	ep_vec_for(name, &options->symbols)
		*results |= ep_function_has_name(catalog, ep_frame_function(catalog, frame), *name)
				    ? SYMBOL
				    : 0;
	if (!options->focus.count && !options->ignore.count && !filter->inlined_symbols.count)
		return *results;

	filter->context.add_lines(filter->context.reader);
	filter->entries.count = 0;
	ep_catalog_expand_frame(catalog, number, true, &filter->entries);
	ep_vec_for(entry, &filter->entries) {
		uint32_t names[] = { entry->label, entry->name,
				     entry->inlined
					     ? 0
					     : ep_frame_function(catalog, frame)->long_label };
		for (size_t i = 0; i < EP_ARRAY_LEN(names); i++) {
			const char *name = ep_catalog_string(catalog, names[i]);
			if (!i || (names[i] && names[i] != names[0]))
				*results |= (matches(&options->focus, name) ? FOCUS : 0) |
					    (matches(&options->ignore, name) ? IGNORE : 0) |
					    (matches(&filter->inlined_symbols, name) ? SYMBOL : 0);
		}
	}
	return *results;
}

static unsigned test_stack(struct ep_filter *filter, uint32_t node)
{
	const struct ep_node *nodes = filter->context.catalog->nodes.items;
	for (; !*ep_vec_at(&filter->by_node, node) && !ep_node_is_root(node);
	     node = nodes[node].parent)
		ep_vec_push(&filter->path, node);
	unsigned results = filter->by_node.items[node];
	while (filter->path.count) {
		node = filter->path.items[--filter->path.count];
		results = (results & (FOCUS | IGNORE)) | test_frame(filter, nodes[node].frame);
		filter->by_node.items[node] = (uint16_t)results;
	}
	return (results ^ IGNORE) & ALL_TESTS;
}

/* The reader has chosen the runs, as far as their own labels tell. */
static bool has_wanted_labels(const struct ep_filter *filter, const struct ep_sample *sample)
{
	if (!filter->tests_labels)
		return true;
	EP_CLEANUP(ep_string_vec_free) ep_string_vec labels = { 0 };
	EP_CLEANUP(ep_sample_label_free) struct ep_sample_label own = { 0 };
	for (struct ep_bytes text = ep_sample_labels(sample); ep_sample_labels_take(&text, &own);)
		ep_vec_push(&labels, ep_format("%s=%s", ep_buffer_string(&own.key),
					       ep_buffer_string(&own.value)));
	ep_labels_update(&labels, &ep_run_header(filter->context.recording, sample->run)->labels);
	return ep_labels_match(&labels, &filter->context.options->labels);
}

bool ep_filter_keeps_sample(struct ep_filter *filter, const struct ep_sample *sample)
{
	const struct ep_filter_options *options = filter->context.options;
	if (!has_wanted_labels(filter, sample))
		return false;
	uint16_t *comm = ep_vec_at(&filter->by_comm, sample->comm);
	if (!*comm)
		*comm = is_listed(&options->comms,
				  ep_catalog_string(filter->context.catalog, sample->comm))
				? COMM
				: KNOWN;
	uint64_t cpu = sample->fields & PERF_SAMPLE_CPU ? sample->cpu : UINT64_MAX;
	unsigned passed = filter->by_event.items[sample->evsel->index] | (*comm & COMM) |
			  (is_among(&options->pids, sample->pid) ? PID : 0) |
			  (is_among(&options->tids, sample->tid) ? TID : 0) |
			  (is_among(&options->cpus, cpu) ? CPU : 0) |
			  (ep_windows_contain(&filter->context.recording->windows,
					      ep_sample_start(sample), sample->run)
				   ? TIME
				   : 0) |
			  test_stack(filter, sample->stack);
	filter->ever_passed |= passed;
	filter->seen += !sample->change;
	filter->kept += passed == ALL_TESTS && !sample->change;
	return passed == ALL_TESTS;
}

static bool overlaps_windows(const struct ep_filter *filter, const struct ep_record *record,
			     uint64_t end, uint32_t run)
{
	struct ep_thread_time_record time;
	if (!filter->context.keeps_overlaps || record->type != EP_RECORD_THREAD_TIME ||
	    !ep_parse_thread_time(record, &time))
		return false;
	uint64_t length = EP_MIN(ep_add_saturating(time.running_ns, time.runnable_ns), end);
	return ep_windows_length(&filter->context.recording->windows, end - length, end, run) > 0;
}

/* Records that tell of a moment are cut like samples. Those that tell how things stand from then
 * on are kept, unless they are another process's. */
bool ep_filter_keeps_record(const struct ep_filter *filter, const struct ep_record *record,
			    uint32_t run)
{
	const struct ep_filter_options *options = filter->context.options;
	if (record->type == PERF_RECORD_SAMPLE)
		return true;
	struct ep_trailer at = ep_record_trailer(&filter->context.recording->evlist, record);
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
	case EP_RECORD_ARGV:
		return is_among(&options->pids, at.pid);
	case EP_RECORD_HEAP:
		return !at.pid || is_among(&options->pids, at.pid);
	case EP_RECORD_THREAD_TIME:
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		return is_among(&options->pids, at.pid) && is_among(&options->tids, at.tid) &&
		       is_among(&options->cpus, at.cpu) &&
		       (ep_windows_contain(&filter->context.recording->windows, at.time, run) ||
			overlaps_windows(filter, record, at.time, run));
	case PERF_RECORD_THROTTLE:
	case PERF_RECORD_UNTHROTTLE:
		return ep_windows_contain(&filter->context.recording->windows, at.time, run);
	default:
		return true;
	}
}

/* An inlined function has no samples of its own in a table by symbol, so --symbols looks at inlined
 * calls only for a name that is no function's. */
static bool names_only_inlined(const struct ep_filter_context *context, const char *typed)
{
	if (context->recording->verbatim) /* Its functions are yet to come. */
		return context->wants_lines;
	ep_vec_for(function, &context->catalog->functions)
		if (ep_function_has_name(context->catalog, function, typed))
			return false;
	return true;
}

struct ep_filter *ep_filter_new(const struct ep_filter_context *context)
{
	const struct ep_filter_options *options = context->options;
	const struct ep_recording *recording = context->recording;
	struct ep_filter *filter = ep_new(struct ep_filter);
	*filter = (struct ep_filter){ *context };
	filter->tests_labels = context->options->labels.count &&
			       ep_evlist_any(&context->recording->evlist, ep_evsel_has_labels);
	ep_vec_for(evsel, &recording->evlist.evsels)
		ep_vec_push(&filter->by_event, ep_filter_wants_event(options, *evsel) ? EVENT : 0);
	ep_vec_for(name, &options->symbols)
		if (names_only_inlined(context, *name))
			ep_vec_push(&filter->inlined_symbols, { *name });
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
	} else if (test == TIME && recording->windows.items[0].is_time_of_day) {
		const struct ep_header *last = ep_run_header(recording, recording->runs.count - 1);
		uint64_t from = ep_instant_of(ep_run_header(recording, 0), recording->first_time),
			 to = ep_instant_of(last, recording->last_time);
		ep_buffer_printf(out, "they lie from %s to %s",
				 ep_show_local_time(from - from % EP_NS_PER_MS).text,
				 ep_show_local_time(to - to % EP_NS_PER_MS).text);
	} else if (test == TIME) {
		uint64_t start = recording->start_time;
		ep_buffer_printf(out, "they lie from %.6f to %.6f, which is +%.*fs to +%.3fs",
				 (double)recording->first_time / 1e9,
				 (double)recording->last_time / 1e9,
				 recording->first_time == start ? 0 : 3,
				 (double)(recording->first_time - start) / 1e9,
				 (double)(recording->last_time - start) / 1e9);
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
	const struct ep_recording *recording = filter->context.recording;
	/* Those outside the windows may not have been read, so their number is unknown. */
	bool blames_time =
		recording->windows.count && recording->last_time && !(filter->ever_passed & TIME);
	if (blames_time) {
		bool is_outside =
			!ep_windows_overlap(&recording->windows, recording->start_time,
					    EP_MAX(recording->end_time, recording->last_time));
		EP_AUTO_BUFFER ep_buffer advice = { 0 };
		advise(&advice, recording, TIME);
		ep_note(notes, "%sno sample in %s matches --time; %s",
			is_outside ? "the range is outside the recording, so " : "", name,
			ep_buffer_string(&advice));
		if (is_outside)
			return;
	}
	if (!kept_nothing(filter))
		return;
	struct ep_shown seen = ep_show_count(filter->seen);
	if (filter->ever_passed == ALL_TESTS)
		ep_note(notes, "no sample of the %s in %s matches all the filters at once",
			seen.text, name);
	for (unsigned bit = 0; bit < EP_ARRAY_LEN(test_names); bit++) {
		if (filter->ever_passed >> bit & 1 || (1u << bit == TIME && blames_time))
			continue;
		EP_AUTO_BUFFER ep_buffer advice = { 0 };
		advise(&advice, filter->context.recording, 1u << bit);
		ep_note(notes, "no sample of the %s in %s %s %s; %s", seen.text, name,
			1u << bit == IGNORE ? "is left by" : "matches", test_names[bit],
			ep_buffer_string(&advice));
	}
}

void ep_filter_free(struct ep_filter *filter)
{
	if (!filter)
		return;
	ep_vec_free(&filter->inlined_symbols);
	ep_vec_free(&filter->by_event);
	ep_vec_free(&filter->by_comm);
	ep_vec_free(&filter->by_frame);
	ep_vec_free(&filter->by_node);
	ep_vec_free(&filter->path);
	ep_vec_free(&filter->entries);
	free(filter);
}

bool ep_filter_is_set(const struct ep_filter_options *o)
{
	return o->events.count || o->comms.count || o->dsos.count || o->symbols.count ||
	       o->focus.count || o->ignore.count || o->labels.count || ep_filter_fields(o);
}

uint64_t ep_filter_fields(const struct ep_filter_options *options)
{
	return (options->pids.count || options->tids.count ? PERF_SAMPLE_TID : 0) |
	       (options->cpus.count ? PERF_SAMPLE_CPU : 0) |
	       (options->times.count ? PERF_SAMPLE_TIME : 0);
}

/* "cycles" also stands for cycles:u and cycles/period=9/. */
static bool event_is_called(const char *name, const char *typed)
{
	size_t length = strlen(typed);
	return (strncasecmp(typed, name, length) == 0 && strchr(":/", name[length])) ||
	       fnmatch(typed, name, FNM_CASEFOLD) == 0;
}

bool ep_filter_wants_event(const struct ep_filter_options *options, const struct ep_evsel *evsel)
{
	EP_AUTO_FREE char *pmu = ep_evsel_core_pmu(evsel);
	EP_AUTO_FREE char *on_any_core = pmu ? ep_evsel_name_without_pmu(evsel) : NULL;
	ep_vec_for(name, &options->events)
		if (event_is_called(evsel->name, *name) ||
		    (pmu && event_is_called(on_any_core, *name)))
			return true;
	return !options->events.count;
}

static void free_patterns(ep_patterns *patterns)
{
	ep_vec_for(pattern, patterns) {
		if (pattern->regex)
			regfree(pattern->regex);
		free(pattern->regex);
	}
	ep_vec_free(patterns);
}

void ep_filter_options_free(struct ep_filter_options *options)
{
	ep_string_vec_free(&options->events);
	ep_string_vec_free(&options->comms);
	ep_string_vec_free(&options->dsos);
	ep_string_vec_free(&options->symbols);
	ep_string_vec_free(&options->labels);
	ep_vec_free(&options->pids);
	ep_vec_free(&options->tids);
	ep_vec_free(&options->cpus);
	ep_vec_free(&options->times);
	free_patterns(&options->focus);
	free_patterns(&options->ignore);
}
