#include "format/load.h"

#include "format/pprof_types.h"
#include "lib/base/clock.h"
#include "lib/base/readahead.h"
#include "lib/event/tracepoint.h"
#include "lib/profile/blocking.h"
#include "lib/profile/identity.h"
#include "lib/profile/labels.h"
#include "lib/profile/merge.h"
#include "lib/profile/own.h"
#include "lib/profile/same_events.h"
#include "lib/profile/sample_labels.h"

#define USUAL_MOST_BUCKETS 30
#define MOST_BUCKETS_OF_A_WAIT 10000

/* What sorting by tracepoint fields needs to know of one event. */
struct traced_event {
	struct ep_tracepoint tracepoint;
	const struct ep_trace_field
		*fields[EP_MAX_SORT_KEYS]; /* By sort key; NULL if it has none. */
};

struct loading {
	struct ep_inputs *inputs;
	const struct ep_profile_options *options;
	uint64_t fields; /* That the sort keys need. */
	uint64_t time_quantum_ns;
	bool by_time_of_day;
	uint32_t runs;			  /* In the files so far. */
	struct ep_identities *identities; /* Of several files, unless each_file() keeps its own. */
	bool fields_found[EP_MAX_SORT_KEYS];
	struct ep_waits waits; /* These go to the sum once no other thread fills them. */
	struct ep_processes processes;
	struct ep_heap heap;

	/* Of the file at hand: */
	struct ep_profile *profile;
	struct ep_profile_file *file;
	uint32_t changes_event; /* 0 if there is none. */
	uint64_t zone_ns;	/* East of UTC; it wraps. */
	struct ep_cell_index index;
	struct ep_map cgroups; /* Their paths as strings, by ID. */
	EP_VEC(struct traced_event) traced;
	ep_buffer text;
};

static void add_events(struct loading *loading)
{
	const struct ep_evsel *preferred = ep_pprof_preferred(&loading->file->recording->evlist);
	ep_vec_for(evsel, &loading->file->recording->evlist.evsels) {
		bool wanted = ep_filter_wants_event(&loading->inputs->filter, *evsel);
		ep_vec_push(&loading->profile->events, { .evsel = *evsel,
							 .filtered_out = !wanted,
							 .is_preferred = *evsel == preferred });
		ep_vec_push(&loading->file->events, (*evsel)->index);
	}
}

static void find_trace_fields(struct loading *loading)
{
	const struct ep_recording *recording = loading->file->recording;
	const struct ep_sort *sort = &loading->profile->sort;
	ep_vec_for(evsel, &recording->evlist.evsels) {
		struct traced_event *event = ep_vec_push(&loading->traced, { 0 });
		ep_tracepoint_init(&event->tracepoint, (*evsel)->tracepoint_format,
				   recording->header.big_endian);
		for (size_t key = 0; key < sort->count; key++) {
			if (sort->keys[key] == &ep_tracepoint_field_key)
				event->fields[key] = ep_tracepoint_find(&event->tracepoint,
									sort->field_names[key]);
			loading->fields_found[key] |= event->fields[key] != NULL;
		}
	}
}

static uint32_t field_text(struct loading *loading, const struct ep_sample *sample, size_t key)
{
	const struct ep_trace_field *field =
		loading->traced.items[sample->evsel->index].fields[key];
	if (!field)
		return 0;
	loading->text.count = 0;
	ep_trace_field_show(&loading->text, field, sample->raw);
	return ep_pool_add_string(&loading->profile->catalog.strings,
				  ep_buffer_string(&loading->text));
}

static uint32_t label_text(struct loading *loading, const struct ep_sample *sample, size_t key)
{
	const char *name = loading->profile->sort.field_names[key] + strlen(EP_LABEL_PREFIX);
	EP_CLEANUP(ep_sample_label_free) struct ep_sample_label own = { 0 };
	const char *value =
		ep_labels_find(&ep_run_header(loading->file->recording, sample->run)->labels, name);
	if (!value && ep_sample_labels_find(ep_sample_labels(sample), name, &own))
		value = ep_buffer_string(&own.value);
	loading->fields_found[key] |= value != NULL;
	return ep_pool_add_string(&loading->profile->catalog.strings, value);
}

static uint32_t labels_text(struct loading *loading, const struct ep_sample *sample)
{
	struct ep_bytes labels = ep_sample_labels(sample);
	return ep_pool_add(&loading->profile->catalog.strings, labels.data, labels.size);
}

/* Nothing for a sample that is no wait. */
static uint32_t wait_text(struct loading *loading, const struct ep_sample *sample,
			  const struct ep_sort_key *key)
{
	struct ep_catalog *catalog = &loading->profile->catalog;
	const char *text = "-";
	if (ep_evsel_is_waiting(sample->evsel))
		text = key->wait_text == EP_WAIT_CALL ? ep_blocked_in(catalog, sample->stack)
		       : sample->waker ? ep_own_function(catalog, sample->waker->stack)
				       : NULL;
	return ep_pool_add_string(&catalog->strings, text);
}

/* The shortest round one from a millisecond up: 1, 2 or 5 times a power of ten, or for times of day
 * what a clock's face shows. */
static uint64_t choose_quantum(const struct loading *loading)
{
	static const uint32_t clock_steps_s[] = { 10,	15,   30,   60,	   120,	  300,	 600,  900,
						  1800, 3600, 7200, 10800, 21600, 43200, 86400 };
	const struct ep_recording *recording = loading->file->recording;
	bool has_intervals = ep_evlist_any(&recording->evlist, ep_evsel_has_intervals);
	struct ep_window span = ep_recording_narrow(
		recording, has_intervals ? recording->start_time : recording->first_time,
		recording->last_time);
	uint64_t least =
		(span.last - span.first) / (loading->options->most_buckets ?: USUAL_MOST_BUCKETS);
	uint64_t quantum = EP_NS_PER_MS;
	for (unsigned step = 0; quantum < least; step++)
		quantum = step % 3 == 1 ? quantum / 2 * 5 : quantum * 2;
	for (size_t i = 0; loading->by_time_of_day && quantum > 10 * EP_NS_PER_SECOND &&
			   i < EP_ARRAY_LEN(clock_steps_s);
	     i++)
		if (clock_steps_s[i] * EP_NS_PER_SECOND >= least)
			return clock_steps_s[i] * EP_NS_PER_SECOND;
	return quantum;
}

static int prepare_times(struct loading *loading, struct ep_error *err)
{
	const struct ep_recording *recording = loading->file->recording;
	if (ep_reader_find_span(loading->inputs->reader, err) < 0)
		return -1;
	for (size_t run = 0; loading->by_time_of_day && run < recording->runs.count; run++)
		if (!ep_has_time_of_day(ep_run_header(recording, run)))
			return ep_fail_time_of_day(loading->inputs->name, err);
	loading->zone_ns =
		(uint64_t)ep_zone_offset_s(recording->header.started_wall_ns) * EP_NS_PER_SECOND;
	if (loading->fields & PERF_SAMPLE_TIME && !loading->time_quantum_ns)
		loading->time_quantum_ns = loading->profile->time_quantum_ns =
			choose_quantum(loading);
	return 0;
}

static uint32_t context_of(struct loading *loading, struct ep_sort_input *input)
{
	const struct ep_sample *sample = input->sample;
	const struct ep_sort *sort = &loading->profile->sort;
	struct ep_context context;
	context.event = sample->change ? loading->changes_event
				       : loading->file->events.items[sample->evsel->index];
	for (size_t i = 0; i < sort->count; i++) {
		const struct ep_sort_key *key = sort->keys[i];
		if (key == &ep_tracepoint_field_key)
			input->field_text = field_text(loading, sample, i);
		if (key == &ep_label_key)
			input->field_text = label_text(loading, sample, i);
		if (key->of_sample == ep_sort_labels_of)
			input->field_text = labels_text(loading, sample);
		if (key->wait_text)
			input->field_text = wait_text(loading, sample, key);
		context.values[i] = key->of_sample ? key->of_sample(input) : 0;
	}
	return ep_cell_index_context(&loading->index, &context);
}

static void add_one(struct loading *loading, struct ep_sort_input *input, struct ep_weight weight)
{
	const struct ep_sample *sample = input->sample;
	bool by_branch = loading->profile->by_branch;
	size_t count = by_branch ? sample->branches.count / EP_WORDS_PER_BRANCH : 1;
	for (input->branch = 0; input->branch < count; input->branch++)
		ep_cell_index_add(&loading->index, context_of(loading, input), sample->stack,
				  by_branch ? (struct ep_weight){ 1, 1 } : weight);
}

static void add_bundle(struct loading *loading, const struct ep_bundle *bundle)
{
	EP_AUTO_FREE uint32_t *contexts = ep_alloc_zeroed(bundle->patterns.count, sizeof(uint32_t));
	for (size_t i = 0; i < bundle->patterns.count; i++) {
		const struct ep_sample *pattern = &bundle->patterns.items[i];
		struct ep_sort_input input = { pattern, &loading->profile->catalog,
					       loading->file->first_run + pattern->run };
		if (pattern->evsel)
			contexts[i] = context_of(loading, &input);
	}
	ep_cell_index_add_bundle(&loading->index, bundle, contexts);
}

/* An interval gives each bucket of time the part that lies inside it, and counts in the first. */
static void add_in_buckets(struct loading *loading, struct ep_sort_input *input)
{
	const struct ep_sample *sample = input->sample;
	const struct ep_recording *recording = loading->file->recording;
	uint64_t origin = recording->start_time, quantum = loading->profile->time_quantum_ns;
	/* Buckets of the time of day begin on the local minute or hour, and so before the origin.
	 */
	uint64_t start = ep_sample_start(sample), left = sample->time - start;
	uint64_t instant =
		ep_instant_of(ep_run_header(recording, sample->run), start) - (start - origin);
	uint64_t lead = loading->by_time_of_day ? (instant + loading->zone_ns) % quantum : 0;
	bool is_split = start < sample->time && left / quantum < MOST_BUCKETS_OF_A_WAIT;
	if (start < sample->time && !is_split)
		ep_note(&loading->inputs->notes, "waits of over 10,000 buckets count in their "
						 "first; give a longer --time-quantum");
	uint64_t since = start - EP_MIN(start, origin) + lead;
	struct ep_weight weight = ep_sample_weight(sample);
	do {
		uint64_t part = is_split ? EP_MIN(left, quantum - since % quantum) : left;
		uint64_t bucket = since - since % quantum;
		input->bucket_ns = bucket - EP_MIN(bucket, lead);
		input->bucket_instant = instant - lead + bucket;
		weight.period = is_split ? (int64_t)part : weight.period;
		add_one(loading, input, weight);
		weight.samples = 0;
		since += part;
		left -= part;
	} while (left);
}

static void add_sample(struct loading *loading, const struct ep_sample *sample)
{
	struct ep_profile *profile = loading->profile;
	const struct ep_profile_options *options = loading->options;
	if (options->heap && ep_evsel_has_blocks(sample->evsel))
		ep_heap_add_sample(&loading->heap, &profile->catalog, sample);
	if (sample->change) {
		if (loading->changes_event)
			add_in_buckets(loading,
				       &(struct ep_sort_input){ sample, &profile->catalog });
		return;
	}
	if (options->span) {
		if (!profile->first_time || ep_sample_start(sample) < profile->first_time)
			profile->first_time = ep_sample_start(sample);
		profile->last_time = EP_MAX(profile->last_time, sample->time);
	}
	struct ep_sort_input input = { sample, &profile->catalog,
				       loading->file->first_run + sample->run };
	if (options->waits)
		ep_waits_add_sample(&loading->waits, &profile->catalog, sample, input.run,
				    loading->file->recording);
	if (options->processes)
		ep_processes_add_sample(&loading->processes, &profile->catalog, sample, input.run);
	if (loading->fields & PERF_SAMPLE_CGROUP)
		input.cgroup = (uint32_t)ep_map_get(&loading->cgroups, sample->cgroup);
	if (loading->fields & PERF_SAMPLE_TIME)
		add_in_buckets(loading, &input);
	else
		add_one(loading, &input, ep_sample_weight(sample));
}

static void keep_counts(struct ep_profile_file *file, const struct ep_counts *counts)
{
	struct ep_counts *copy =
		ep_vec_push(&file->final_counts, { counts->run, counts->elapsed_ns, true });
	ep_vec_for(count, &counts->values)
		ep_vec_push(&copy->values, *count);
}

static void add_record(struct loading *loading, const struct ep_item *item)
{
	const struct ep_profile_options *options = loading->options;
	uint32_t run = loading->file->first_run + item->run;
	struct ep_cgroup_record cgroup;
	if (item->record.type == PERF_RECORD_CGROUP && ep_parse_cgroup(&item->record, &cgroup))
		*ep_map_at(&loading->cgroups, cgroup.id) =
			ep_pool_add_string(&loading->profile->catalog.strings, cgroup.path);
	if (options->heap)
		ep_heap_add_record(&loading->heap, &loading->file->recording->evlist,
				   &item->record);
	if (options->waits)
		ep_waits_add_record(&loading->waits, &item->record, run, item->run,
				    loading->file->recording);
	if (options->processes)
		ep_processes_add_record(&loading->processes, &loading->file->recording->evlist,
					&item->record, run);
}

static int read_items(struct loading *loading, struct ep_error *err)
{
	int got;
	for (struct ep_item item;
	     (got = ep_reader_next(loading->inputs->reader, &item, err)) > 0;) {
		if (item.kind == EP_ITEM_SAMPLE)
			add_sample(loading, item.sample);
		else if (item.kind == EP_ITEM_BUNDLE)
			add_bundle(loading, item.bundle);
		else if (item.kind == EP_ITEM_COUNTS && item.counts->final)
			keep_counts(loading->file, item.counts);
		else if (item.kind == EP_ITEM_RECORD)
			add_record(loading, &item);
	}
	return got;
}

static void end_file(struct loading *loading)
{
	ep_vec_for(event, &loading->profile->events) {
		const struct ep_event_totals *totals =
			&loading->file->recording->totals.items[event->evsel->index];
		event->quality = (struct ep_quality){
			.lost = totals->lost,
			.throttles = totals->throttles,
			.recorded = ep_add_saturating(totals->samples, totals->unread),
			.losses_unknown = ep_measure(event->evsel).losses_unknown
		};
	}
	ep_cell_index_finish(&loading->index);
	ep_waits_end_file(&loading->waits, loading->file->recording);
	if (loading->options->processes)
		ep_processes_end_file(&loading->processes, loading->file->recording,
				      loading->file->first_run);
	ep_map_free(&loading->cgroups);
	ep_vec_for(event, &loading->traced)
		ep_tracepoint_free(&event->tracepoint);
	ep_vec_free(&loading->traced);
	ep_buffer_free(&loading->text);
}

static int begin_heap(struct loading *loading, struct ep_error *err)
{
	const struct ep_recording *recording = loading->file->recording;
	const struct ep_evsel *live = ep_evlist_find_blocks(&recording->evlist, EP_BLOCKS_LIVE);
	if (!loading->options->heap || !live)
		return 0;
	if (ep_reader_find_span(loading->inputs->reader, err) < 0)
		return -1;
	bool is_alone = loading->inputs->recordings.count == 1 &&
			ep_filter_wants_event(&loading->inputs->filter, live);
	ep_heap_begin_file(&loading->heap, recording, is_alone);
	if (is_alone && loading->options->heap_changes) {
		loading->changes_event = (uint32_t)loading->profile->events.count;
		ep_vec_push(&loading->profile->events, { live, .has_changes = true });
	}
	return 0;
}

static int load_file(struct loading *loading, const struct ep_file_series *series,
		     struct ep_profile *profile, struct ep_error *err)
{
	const struct ep_profile_options *options = loading->options;
	struct ep_inputs *inputs = loading->inputs;
	*profile = (struct ep_profile){ .sort = options->sort,
					.time_quantum_ns = loading->time_quantum_ns,
					.by_branch = loading->fields & PERF_SAMPLE_BRANCH_STACK };
	ep_catalog_init(&profile->catalog);
	uint64_t fields = loading->fields | (options->span ? PERF_SAMPLE_TIME : 0) |
			  (options->processes ? PERF_SAMPLE_TIME | PERF_SAMPLE_TID : 0);
	struct ep_reader_options reading = {
		.records = fields & PERF_SAMPLE_CGROUP || options->waits || options->processes,
		.records_within_times = !(fields & PERF_SAMPLE_CGROUP) && !options->processes,
		.lines = options->lines || ep_sort_needs_lines(&profile->sort),
		.unused_fields = options->all_fields ? 0 : ~fields,
		.bundles = !options->processes,
		.heap_changes = options->heap,
	};
	if (!ep_inputs_open(inputs, series, &profile->catalog, reading, err))
		return -1;
	struct ep_recording *recording = ep_reader_take_recording(inputs->reader);
	loading->profile = profile;
	loading->index = (struct ep_cell_index){ profile };
	loading->file =
		ep_vec_push(&profile->files, { series->paths.items[0], recording, loading->runs });
	add_events(loading);
	if (options->leave_counts && recording->header.counts_only && inputs->recordings.count == 1)
		return 0;
	if (fields & PERF_SAMPLE_RAW)
		find_trace_fields(loading);
	if (options->waits)
		ep_waits_begin_file(&loading->waits, recording);
	bool needs_axis = loading->fields & PERF_SAMPLE_TIME || (options->waits && options->span) ||
			  options->time_of_day;
	int status = (needs_axis && prepare_times(loading, err) < 0) || begin_heap(loading, err) < 0
			     ? -1
			     : read_items(loading, err);
	end_file(loading);
	loading->runs += (uint32_t)recording->runs.count;
	ep_inputs_note_omissions(inputs);
	ep_inputs_close(inputs);
	return status;
}

static int check_keys(const struct loading *loading, struct ep_error *err)
{
	const struct ep_sort *sort = &loading->profile->sort;
	uint64_t recorded = 0;
	ep_vec_for(event, &loading->profile->events)
		recorded |= event->evsel->attr.sample_type;
	for (size_t i = 0; i < sort->count; i++) {
		const struct ep_sort_key *key = sort->keys[i];
		if (key == &ep_tracepoint_field_key && !loading->fields_found[i])
			return ep_sort_fail_unknown(sort->field_names[i], err);
		if (key == &ep_label_key && !loading->fields_found[i])
			ep_note(&loading->inputs->notes,
				"no run has '%s'; 'evprof info' shows each run's labels",
				sort->field_names[i]);
		if (key->record && !loading->options->sort_is_implied && !(key->fields & recorded))
			ep_note(&loading->inputs->notes,
				"the samples have nothing to sort by '%s'; record them with %s",
				ep_sort_name(sort, i), key->record);
	}
	return 0;
}

static int load_and_show(struct loading *loading, size_t index, struct ep_profile *profile,
			 struct ep_error *err)
{
	const struct ep_profile_options *options = loading->options;
	if (load_file(loading, &loading->inputs->recordings.items[index], profile, err) < 0)
		return -1;
	if (loading->identities)
		ep_identities_add(loading->identities, &profile->catalog);
	if (options->each_file)
		options->each_file(options->context, profile);
	return 0;
}

/* Each file after the first is loaded on a second thread, while the one before it is merged. */
struct later_files {
	struct loading *loading;
	struct ep_error *err;
	size_t loaded;
	struct ep_profile profiles[2];
	int statuses[2];
};

static bool load_later_file(void *context, size_t slot)
{
	struct later_files *later = context;
	later->statuses[slot] =
		load_and_show(later->loading, ++later->loaded, &later->profiles[slot], later->err);
	return later->statuses[slot] == 0 &&
	       later->loaded + 1 < later->loading->inputs->recordings.count;
}

static int add_later_files(struct loading *loading, struct ep_profile *sum, struct ep_error *err)
{
	struct later_files later = { loading, err };
	struct ep_merger merger = { sum };
	size_t count = loading->inputs->recordings.count;
	struct ep_readahead *ahead =
		ep_readahead_start(EP_ARRAY_LEN(later.profiles), load_later_file, &later);
	int status = 0;
	for (size_t i = 1; status == 0 && i < count; i++) {
		size_t slot = ep_readahead_next(ahead);
		status = later.statuses[slot];
		ep_merger_add(&merger, &later.profiles[slot]);
	}
	ep_readahead_free(ahead);
	ep_merger_finish(&merger);
	return status;
}

int ep_profile_load(struct ep_profile *profile, struct ep_inputs *inputs,
		    const struct ep_profile_options *options, struct ep_error *err)
{
	struct loading loading = { inputs, options, ep_sort_fields(&options->sort),
				   options->time_quantum_ns };
	*profile = (struct ep_profile){ 0 };
	loading.by_time_of_day = options->time_of_day || ep_sort_find(&options->sort, "tod") >= 0;
	ep_inputs_group(inputs);
	if (inputs->recordings.count > 1 && !options->each_file)
		loading.identities = ep_identities_new();
	/* The first is loaded in place: a reader that is left open holds its catalog. */
	int status = inputs->recordings.count ? load_and_show(&loading, 0, profile, err) : 0;
	if (status == 0 && inputs->recordings.count > 1)
		status = add_later_files(&loading, profile, err);
	ep_waits_finish(&loading.waits);
	profile->waits = loading.waits;
	ep_heap_finish(&loading.heap);
	profile->heap = loading.heap;
	profile->processes = loading.processes;
	if (loading.identities)
		ep_identities_label(loading.identities, &profile->catalog);
	ep_identities_free(loading.identities);
	if (!options->as_recorded) {
		ep_profile_join_kinds_of_core(profile, false);
		ep_profile_reconcile_measures(profile);
	}
	if (options->weighing == EP_WEIGH_SAMPLES)
		ep_profile_weigh_samples(profile);
	loading.profile = profile;
	return status < 0 ? -1 : check_keys(&loading, err);
}
