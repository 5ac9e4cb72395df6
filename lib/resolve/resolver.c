#include "lib/resolve/resolver.h"

#include "lib/event/counts.h"
#include "lib/event/order.h"
#include "lib/resolve/deferred.h"
#include "lib/resolve/stack.h"

#define USUAL_MAX_CALLCHAIN 127
#define SAMPLES_AT_ONCE 32

struct ep_resolver {
	struct ep_resolver_options options;
	struct ep_order *order;
	bool flushing;
	uint32_t generation; /* Of the catalog; from 1. */
	struct ep_machine machine;
	struct ep_stack_builder stacks;
	struct ep_deferred deferred;
	struct ep_map last_readings; /* By ID, and by thread where each counts from 0. */
	uint64_t rejected;

	/* What waits to be given back: */
	struct ep_record record;
	bool has_record;
	struct ep_sample sample;
	bool has_sample;
	struct ep_sample reading; /* A sample that stands for one per counter. */
	size_t next_counter;
	bool has_reading;
	struct ep_cursor unbundled; /* Samples. */
	struct ep_bundle bundle;
	struct staged { /* On its way into the bundle. */
		struct ep_sample sample;
		struct ep_chain_key key;
	} staged[SAMPLES_AT_ONCE];
};

static void open_tables(struct ep_resolver *resolver)
{
	const struct ep_resolver_options *options = &resolver->options;
	/* perf assumes x86-64 where a file does not say, and so do its other readers. */
	const struct ep_arch *arch = ep_arch_find(options->machine ? options->machine : "x86_64");
	resolver->generation++;
	resolver->stacks = (struct ep_stack_builder){
		.catalog = options->catalog,
		.frames = ep_frames_new(options->catalog, &resolver->machine),
		.unwinder = arch ? ep_unwinder_new(arch) : NULL,
		.max_callchain =
			options->max_callchain ? options->max_callchain : USUAL_MAX_CALLCHAIN,
	};
}

static void close_tables(struct ep_resolver *resolver)
{
	ep_frames_free(resolver->stacks.frames);
	ep_unwinder_free(resolver->stacks.unwinder);
	ep_stack_builder_free(&resolver->stacks);
}

struct ep_resolver *ep_resolver_new(const struct ep_resolver_options *options)
{
	struct ep_resolver *resolver = ep_new(struct ep_resolver);
	resolver->options = *options;
	resolver->order = ep_order_new(options->evlist);
	resolver->machine.dsos = options->dsos;
	resolver->machine.evlist = options->evlist;
	resolver->machine.keeps_records = options->keeps_records;
	resolver->machine.unmaps_ended = options->live;
	open_tables(resolver);
	return resolver;
}

void ep_resolver_free(struct ep_resolver *resolver)
{
	if (!resolver)
		return;
	close_tables(resolver);
	ep_machine_free(&resolver->machine);
	ep_order_free(resolver->order);
	ep_deferred_free(&resolver->deferred);
	ep_map_free(&resolver->last_readings);
	ep_vec_free(&resolver->bundle.patterns);
	ep_vec_free(&resolver->bundle.samples);
	free(resolver);
}

void ep_resolver_preview(struct ep_resolver *resolver, const struct ep_record *record)
{
	struct ep_mmap_record mmap;
	if (record->type == PERF_RECORD_COMM)
		ep_machine_expect_comm(&resolver->machine, record);
	else if (resolver->options.live &&
		 (record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2) &&
		 ep_parse_mmap(record, &mmap) && ep_mapping_holds_code(record, &mmap))
		ep_dso_keep_until(ep_machine_mapped_dso(&resolver->machine, record, &mmap),
				  ep_record_time(resolver->options.evlist, record));
}

static void preview(void *resolver, const struct ep_record *record)
{
	ep_resolver_preview(resolver, record);
}

bool ep_resolver_add(struct ep_resolver *resolver, ep_buffer *records)
{
	return ep_order_add(resolver->order, records, preview, resolver);
}

static bool parse_into(struct ep_resolver *resolver, typeof(ep_sample_parse) *parse,
		       const struct ep_record *record, struct ep_sample *sample)
{
	const struct ep_evsel *evsel = ep_record_evsel(resolver->options.evlist, record);
	bool parsed = evsel && parse(evsel, record, sample);
	resolver->rejected += !parsed;
	return parsed;
}

static bool parse_sample(struct ep_resolver *resolver, const struct ep_record *record)
{
	return parse_into(resolver, ep_sample_parse, record, &resolver->sample);
}

/* Sets the sample's command, and prepares for lookups in its process. */
static void enter_thread(struct ep_resolver *resolver, struct ep_sample *sample)
{
	struct ep_thread *thread = ep_machine_thread(&resolver->machine, sample->pid, sample->tid);
	if (thread->comm_generation != resolver->generation) {
		thread->comm_string =
			ep_pool_add_string(&resolver->options.catalog->strings, thread->comm);
		thread->comm_generation = resolver->generation;
	}
	sample->comm = thread->comm_string;
	ep_frames_enter(resolver->stacks.frames, &thread->process->space, sample->time);
}

static void resolve_sample(struct ep_resolver *resolver, struct ep_words deferred_chain)
{
	struct ep_sample *sample = &resolver->sample;
	enter_thread(resolver, sample);
	ep_stack_build(&resolver->stacks, sample, deferred_chain);

	sample->callchain = (struct ep_words){ 0 };
	sample->stack_dump = sample->interp = (struct ep_bytes){ 0 };
	if (!(sample->evsel->flags & EP_EVSEL_KEEP_USER_REGS)) {
		sample->user_regs = (struct ep_registers){ 0 };
		sample->fields &= ~(uint64_t)PERF_SAMPLE_REGS_USER;
	}
	resolver->has_reading =
		sample->read.count && sample->evsel->attr.read_format & PERF_FORMAT_ID;
	resolver->has_sample = !resolver->has_reading;
	if (resolver->has_reading) {
		resolver->reading = *sample;
		resolver->next_counter = 0;
	}
}

static bool answer_deferred(struct ep_resolver *resolver, const struct ep_record *record)
{
	struct ep_cursor c = ep_record_body(record);
	uint64_t cookie = ep_cursor_u64(&c);
	struct ep_words chain = ep_cursor_words(&c, ep_cursor_u64(&c));
	if (!c.overrun)
		ep_deferred_answer(&resolver->deferred,
				   ep_record_trailer(resolver->options.evlist, record).tid, cookie,
				   chain);
	return !c.overrun;
}

struct ep_sample *ep_resolver_resolve(struct ep_resolver *resolver, const struct ep_record *sample)
{
	if (!parse_sample(resolver, sample))
		return NULL;
	resolve_sample(resolver, (struct ep_words){ 0 });
	resolver->has_sample = resolver->has_reading = false;
	return &resolver->sample;
}

void ep_resolver_take(struct ep_resolver *resolver, const struct ep_record *record)
{
	uint64_t cookie;
	if (record->type == EP_RECORD_CALLCHAIN_DEFERRED) {
		resolver->rejected += !answer_deferred(resolver, record);
	} else if (record->type != PERF_RECORD_SAMPLE) {
		resolver->record = *record;
		resolver->has_record = ep_machine_apply(&resolver->machine, record);
		resolver->rejected += !resolver->has_record;
	} else if (!parse_sample(resolver, record)) {
		return;
	} else if (ep_stack_is_deferred(&resolver->sample, &cookie)) {
		ep_deferred_hold(&resolver->deferred, resolver->sample.tid, cookie, record);
	} else {
		resolve_sample(resolver, (struct ep_words){ 0 });
	}
}

void ep_resolver_flush(struct ep_resolver *resolver)
{
	ep_order_flush(resolver->order);
	resolver->flushing = true;
}

/* Makes the sample for the reading's next counter that rose. Only the first keeps the values. */
static bool weigh_next_counter(struct ep_resolver *resolver)
{
	const struct ep_sample *reading = &resolver->reading;
	const struct perf_event_attr *attr = &reading->evsel->attr;
	struct ep_read_value counter;
	for (bool first = !resolver->next_counter;
	     ep_read_get(reading->read, attr->read_format, resolver->next_counter++, &counter);) {
		const struct ep_evsel *evsel = ep_evlist_find(resolver->options.evlist, counter.id);
		uint64_t key = counter.id ^ (attr->inherit ? (uint64_t)reading->tid << 40 : 0);
		uint64_t *last = ep_map_at(&resolver->last_readings, key);
		/* A fall means a new thread with an old tid, counting from 0. */
		uint64_t rise = counter.value >= *last ? counter.value - *last : counter.value;
		*last = counter.value;
		if (!evsel || !rise)
			continue;
		struct ep_sample *sample = &resolver->sample;
		*sample = *reading;
		sample->evsel = evsel;
		sample->id = counter.id;
		sample->period = ep_to_signed(rise);
		if (!first) {
			sample->read = (struct ep_words){ 0 };
			sample->fields &= ~(uint64_t)PERF_SAMPLE_READ;
		}
		return true;
	}
	return resolver->has_reading = false;
}

bool ep_resolver_can_bundle(const struct ep_evlist *evlist)
{
	ep_vec_for(evsel, &evlist->evsels)
		if ((*evsel)->attr.sample_type & (EP_BEYOND_CALLCHAIN | PERF_SAMPLE_READ) ||
		    ep_evsel_has_intervals(*evsel) || (*evsel)->flags & EP_EVSEL_INTERP_FRAMES)
			return false;
	return true;
}

static void bundle_some(struct ep_resolver *resolver)
{
	struct staged *all = resolver->staged, *end = all;
	struct ep_cursor *c = &resolver->unbundled;
	uint64_t cookie;
	for (struct ep_record record; end < all + SAMPLES_AT_ONCE && ep_record_next(c, &record);) {
		ep_record_fetch_ahead(&record, c);
		if (!parse_into(resolver, ep_sample_parse_head, &record, &end->sample))
			continue;
		if (ep_stack_is_deferred(&end->sample, &cookie)) {
			ep_deferred_hold(&resolver->deferred, end->sample.tid, cookie, &record);
			continue;
		}
		if (end > all && end->sample.pid == end[-1].sample.pid &&
		    end->sample.tid == end[-1].sample.tid)
			end->sample.comm = end[-1].sample.comm;
		else
			enter_thread(resolver, &end->sample);
		end->key = ep_stack_key(&resolver->stacks, &end->sample);
		end++;
	}
	for (struct staged *each = all; each < end; each++) {
		each->sample.stack = ep_stack_recall(&each->key);
		if (!each->sample.stack) {
			enter_thread(resolver, &each->sample);
			ep_stack_queue(&resolver->stacks, &each->sample, &each->key);
		}
	}
	for (struct staged *each = all; each < end; each++) {
		if (!each->sample.stack)
			each->sample.stack = ep_stack_learn(&resolver->stacks, &each->key);
		ep_bundle_add(&resolver->bundle, &each->sample);
	}
}

/* False if there are no samples for it. */
static bool fill_bundle(struct ep_resolver *resolver)
{
	struct ep_bundle *bundle = &resolver->bundle;
	bool has_any = resolver->unbundled.left;
	ep_bundle_clear(bundle);
	while (resolver->unbundled.left && bundle->samples.count < EP_BUNDLE_SIZE)
		bundle_some(resolver);
	return has_any;
}

bool ep_resolver_next(struct ep_resolver *resolver, struct ep_resolved *out)
{
	out->bundle = NULL;
	for (;;) {
		if (resolver->has_sample ||
		    (resolver->has_reading && weigh_next_counter(resolver))) {
			resolver->has_sample = false;
			out->sample = &resolver->sample;
			return true;
		}
		struct ep_record record;
		struct ep_words chain;
		if (resolver->deferred.released.count &&
		    ep_deferred_next(&resolver->deferred, &record, &chain)) {
			if (parse_sample(resolver, &record))
				resolve_sample(resolver, chain);
		} else if (resolver->has_record) {
			*out = (struct ep_resolved){ .record = resolver->record };
			resolver->has_record = false;
			return true;
		} else if (resolver->unbundled.left ||
			   (resolver->options.bundles &&
			    ep_order_next_samples(resolver->order, &resolver->unbundled))) {
			*out = (struct ep_resolved){ .bundle = &resolver->bundle };
			return fill_bundle(resolver);
		} else if (ep_order_next(resolver->order, &record)) {
			ep_resolver_take(resolver, &record);
		} else if (resolver->flushing) {
			ep_deferred_release_all(&resolver->deferred);
			resolver->flushing = false;
		} else {
			return false;
		}
	}
}

bool ep_resolver_confirm(struct ep_resolver *resolver, const struct ep_mmap_record *mmap)
{
	return ep_machine_confirm(&resolver->machine, mmap);
}

void ep_resolver_describe(const struct ep_resolver *resolver, ep_buffer *records)
{
	ep_machine_describe(&resolver->machine, records);
}

uint64_t ep_resolver_rejected(const struct ep_resolver *resolver)
{
	return resolver->rejected;
}

void ep_resolver_finish_frames(struct ep_resolver *resolver, bool with_lines,
			       struct ep_progress *progress)
{
	ep_frames_finish(resolver->stacks.frames, with_lines, progress);
}

struct ep_dso *ep_resolver_dso(const struct ep_resolver *resolver, uint32_t object)
{
	return ep_frames_dso(resolver->stacks.frames, object);
}

size_t ep_resolver_table_bytes(const struct ep_resolver *resolver)
{
	return ep_frames_bytes(resolver->stacks.frames);
}

void ep_resolver_restart(struct ep_resolver *resolver, uint64_t now, bool short_of_memory)
{
	close_tables(resolver);
	ep_catalog_free(resolver->options.catalog);
	ep_machine_unmap_ended(&resolver->machine, now);
	ep_dsos_sweep(resolver->options.dsos, now, short_of_memory);
	ep_catalog_init(resolver->options.catalog);
	open_tables(resolver);
}
