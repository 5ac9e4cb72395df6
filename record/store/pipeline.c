#include "record/store/pipeline.h"

#include <malloc.h>
#include <unistd.h>

#include "lib/base/clock.h"
#include "record/process/procfs.h"
#include "record/store/coverage.h"
#include "record/store/embed.h"
#include "record/store/existing.h"
#include "record/store/host.h"
#include "record/store/off_cpu.h"
#include "record/store/recheck.h"

#define DEFAULT_TABLE_LIMIT (96 * EP_MIB)
/* For all but the queue. Past it, objects give up what can be read again. Where that frees little,
 * the next attempt waits until memory has grown by a step. */
#define MEMORY_BUDGET (192 * EP_MIB)
#define MEMORY_STEP (48 * EP_MIB)
#define MEMORY_CHECK_NS (250 * EP_NS_PER_MS)
/* A kill loses what came since the last flush, and a size is known only once flushed. Each flush
 * ends a block, though, and small blocks compress badly. */
#define FLUSH_NS (700 * EP_NS_PER_MS)
#define SHORT_FLUSH_NS (50 * EP_NS_PER_MS)
#define NEAR_A_SIZE_LIMIT (256 * EP_KIB)
/* The program pushes our tables out of the caches, so samples are resolved many at a time. */
#define RESOLVE_NS (FLUSH_NS / 4)

struct ep_pipeline {
	struct ep_pipeline_context context;
	struct ep_files files;
	struct ep_catalog catalog;
	/* Each is NULL where the options need none: */
	struct ep_dsos *dsos;
	struct ep_resolver *resolver;
	struct ep_off_cpu *off_cpu;
	ep_buffer thread_times;
	struct ep_recheck recheck;
	struct ep_runtime_watch runtimes;
	struct ep_coverage coverage; /* Its evsel is NULL where it does not apply. */
	uint64_t memory_checked_ns, memory_after_restart;

	uint64_t flush_at_ns;	/* 0 if nothing waits for it. */
	uint64_t resolve_at_ns; /* Counts only while something does. */
	uint64_t last_time;	/* Of a sample. */
	uint64_t runs;
	bool full;
	/* The first failure sticks, and nothing is written after it. */
	bool failed;
	struct ep_error error;
};

#define ATTEMPT(pipeline, call, ...) \
	((pipeline)->failed = (pipeline)->failed || call(__VA_ARGS__, &(pipeline)->error) < 0)
#define WRITE(pipeline, call, ...) ATTEMPT(pipeline, call, (pipeline)->files.writer, ##__VA_ARGS__)

static bool is_raw(const struct ep_pipeline *p)
{
	return p->context.options->raw;
}

static void write_record(struct ep_pipeline *p, const struct ep_record *record)
{
	if (is_raw(p))
		WRITE(p, ep_writer_add_verbatim, (struct ep_bytes){ record->data, record->size });
	else
		WRITE(p, ep_writer_add_record, record);
}

/* Empties the buffer. */
static void write_records(struct ep_pipeline *p, ep_buffer *records)
{
	struct ep_cursor c = ep_cursor_over(records->items, records->count);
	for (struct ep_record record; ep_record_next(&c, &record);)
		write_record(p, &record);
	records->count = 0;
}

/* An interrupt comes late by microseconds, so the last digits of its time are noise. They would be
 * up to a tenth of the file. The sample stays behind the one before it. */
static void round_time(struct ep_pipeline *p, struct ep_sample *sample)
{
	const struct ep_evsel *evsel = sample->evsel;
	bool is_tick = ep_evsel_counts_time(evsel)
			       ? !(evsel->flags & (EP_EVSEL_OFF_CPU | EP_EVSEL_WAKERS))
			       : evsel->attr.freq && evsel->attr.type == PERF_TYPE_HARDWARE;
	if (is_tick && sample->time >= p->last_time)
		sample->time = EP_MAX(sample->time - sample->time % EP_TIME_GRAIN_NS, p->last_time);
	p->last_time = sample->time;
}

static void write_resolved(struct ep_pipeline *p)
{
	bool any = false;
	p->resolve_at_ns = ep_now_ns() + RESOLVE_NS;
	for (struct ep_resolved next; p->resolver && ep_resolver_next(p->resolver, &next);
	     any = true) {
		if (next.sample) {
			round_time(p, next.sample);
			ep_coverage_add_sample(&p->coverage, next.sample);
			ep_runtime_watch_sample(&p->runtimes, &p->catalog, next.sample);
			WRITE(p, ep_writer_add_sample, next.sample);
		} else {
			ep_coverage_add_record(&p->coverage, &next.record);
			ep_runtime_watch_record(&p->runtimes, &next.record);
			write_record(p, &next.record);
		}
	}
	write_records(p, &p->thread_times);
	if (p->recheck.records.count)
		ep_resolver_add(p->resolver, &p->recheck.records);
	if (any && is_raw(p)) {
		EP_AUTO_BUFFER ep_buffer round = { 0 };
		ep_build_round(&round);
		WRITE(p, ep_writer_add_verbatim, (struct ep_bytes){ round.items, round.count });
	}
}

static void write_blocked_time(void *pipeline, const struct ep_blocked_time *blocked)
{
	struct ep_pipeline *p = pipeline;
	struct ep_sample *sample = ep_resolver_resolve(p->resolver, &blocked->sample);
	if (!sample)
		return;
	ep_off_cpu_relabel(p->off_cpu, blocked, sample);
	WRITE(p, ep_writer_add_sample, sample);
}

/* Returns whether the record was made only for --off-cpu, which has now had it. */
static bool intercept(void *pipeline, const struct ep_record *record)
{
	struct ep_pipeline *p = pipeline;
	if (!is_raw(p))
		ep_recheck_see(&p->recheck, record);
	bool is_switch =
		record->type == PERF_RECORD_SWITCH || record->type == PERF_RECORD_SWITCH_CPU_WIDE;
	return p->off_cpu && (ep_off_cpu_add(p->off_cpu, record) ||
			      (is_switch && !p->context.sampling->switch_events));
}

static void schedule_flush(struct ep_pipeline *p)
{
	if (p->flush_at_ns)
		return;
	uint64_t room =
		EP_MIN(ep_files_room_to_switch(&p->files), ep_files_room_to_stop(&p->files));
	bool is_urgent = room < NEAR_A_SIZE_LIMIT || p->context.sampling->no_buffering;
	p->flush_at_ns = ep_now_ns() + (is_urgent ? SHORT_FLUSH_NS : FLUSH_NS);
	p->resolve_at_ns = ep_now_ns() + RESOLVE_NS;
}

static void flush(struct ep_pipeline *p)
{
	WRITE(p, ep_writer_flush);
	p->flush_at_ns = 0;
}

/* May take the buffer over. */
static void take_records(struct ep_pipeline *p, ep_buffer *records)
{
	struct ep_bytes bytes = { records->items, records->count };
	if (!bytes.size || p->full)
		return;
	if (p->resolver)
		ep_resolver_add(p->resolver, records);
	else
		WRITE(p, ep_writer_add_verbatim, bytes);
	schedule_flush(p);
}

static void finish_frames(struct ep_pipeline *p, struct ep_progress *progress)
{
	const struct ep_store_options *options = p->context.options;
	flush(p); /* What follows can take long, and need not be waited for. */
	if (is_raw(p) || p->failed)
		return;
	ep_runtime_watch_ask(&p->runtimes, p->context.notes);
	ep_resolver_finish_frames(p->resolver, !options->no_lines, progress);
	ep_runtime_watch_names(&p->runtimes, &p->catalog);
	ep_progress_end(progress);
	if (options->embed_code)
		ep_embed_code(&p->catalog, p->resolver, p->context.notes);
	if (options->embed_source)
		ep_embed_source(&p->catalog, p->context.notes);
}

static void finish_file(struct ep_pipeline *p, struct ep_progress *progress)
{
	finish_frames(p, progress);
	ep_header_add_notes(p->context.header, p->context.notes);
	ATTEMPT(p, ep_files_finish, &p->files);
}

/* Measured, as libelf and libdw do not say what they hold. */
static uint64_t memory_in_use(size_t backlog)
{
	uint64_t resident = (uint64_t)EP_MAX(ep_status_number(getpid(), "RssAnon"), 0) * EP_KIB;
	return resident - EP_MIN(resident, backlog);
}

static uint64_t trimmed_memory_in_use(size_t backlog)
{
#ifdef __GLIBC__
	malloc_trim(0);
#endif
	return memory_in_use(backlog);
}

static bool is_short_of_memory(struct ep_pipeline *p, size_t backlog)
{
	uint64_t now = ep_now_ns(),
		 limit = EP_MAX(MEMORY_BUDGET, p->memory_after_restart + MEMORY_STEP);
	if (now - p->memory_checked_ns < MEMORY_CHECK_NS)
		return false;
	p->memory_checked_ns = now;
	return memory_in_use(backlog) > limit && trimmed_memory_in_use(backlog) > limit;
}

static void limit_memory(struct ep_pipeline *p, size_t queued)
{
	if (is_raw(p))
		return;
	uint64_t limit = p->context.options->table_limit;
	size_t backlog = queued + ep_resolver_waiting_bytes(p->resolver);
	bool is_short = is_short_of_memory(p, backlog);
	if (!is_short &&
	    ep_resolver_table_bytes(p->resolver) <= (limit ? limit : DEFAULT_TABLE_LIMIT))
		return;
	finish_frames(p, NULL);
	WRITE(p, ep_writer_restart_tables);
	ep_resolver_restart(p->resolver, is_short);
	if (is_short)
		p->memory_after_restart = trimmed_memory_in_use(backlog);
}

static void begin_run(struct ep_pipeline *p)
{
	const struct ep_pipeline_context *context = &p->context;
	if (p->runs++)
		WRITE(p, ep_writer_update_events);
	EP_AUTO_BUFFER ep_buffer records = { 0 };
	if (strcmp(ep_header_sampler(context->header), "perf") == 0) /* No other sees the kernel. */
		ep_existing_system(context->evlist, &records);
	if (!context->target->is_command)
		ep_existing_tasks(context->evlist, context->target, context->sampling->argv,
				  &records, context->notes);
	take_records(p, &records);
}

static void begin_sampling(struct ep_pipeline *p, uint64_t time)
{
	const struct ep_target *target = p->context.target;
	if (!p->off_cpu)
		return;
	ep_off_cpu_begin(p->off_cpu, time);
	if (target->is_command)
		return;
	ep_vec_for(thread, &target->threads)
		if (ep_thread_is_blocked(*thread))
			ep_off_cpu_assume_blocked(p->off_cpu, *thread);
}

static void end_run(struct ep_pipeline *p, const struct ep_batch *batch)
{
	if (p->resolver)
		ep_resolver_flush(p->resolver);
	write_resolved(p);
	if (p->off_cpu)
		ep_off_cpu_end(p->off_cpu, batch->time);
	write_records(p, &p->thread_times);
	struct ep_run run = batch->run;
	if (p->coverage.evsel && !p->full)
		ep_coverage_end_run(&p->coverage, &run, p->context.notes);
	if (p->files.totals.files)
		run.wall_ns = batch->time - p->files.header->started_clock_ns;
	ATTEMPT(p, ep_files_end_run, &p->files, run);
	flush(p);
}

static void write_process_table(struct ep_pipeline *p)
{
	EP_AUTO_BUFFER ep_buffer records = { 0 };
	ep_resolver_describe(
		p->resolver,
		&(struct ep_record_builder){ &records, &p->context.evlist->evsels.items[0]->attr });
	write_records(p, &records);
}

static void switch_file(struct ep_pipeline *p, uint64_t time)
{
	if (p->off_cpu)
		ep_off_cpu_cut(p->off_cpu, time);
	write_records(p, &p->thread_times);
	struct ep_run part = { .ended = true, .wall_ns = time - p->files.header->started_clock_ns };
	ATTEMPT(p, ep_files_end_run, &p->files, part);
	finish_file(p, NULL);
	if (!p->failed && !p->context.options->quiet)
		ep_say("finished %s", ep_destination_name(p->context.destination));
	if (!is_raw(p))
		ep_resolver_restart(p->resolver, false);
	ATTEMPT(p, ep_files_begin_next, &p->files, time);
	write_process_table(p);
}

static void act(struct ep_pipeline *p, const struct ep_batch *batch)
{
	switch (batch->action) {
	case EP_ACTION_NONE:
		limit_memory(p, batch->backlog);
		if (p->flush_at_ns && ep_now_ns() >= p->flush_at_ns)
			flush(p);
		break;
	case EP_ACTION_BEGIN_RUN:
		begin_run(p);
		break;
	case EP_ACTION_BEGIN_SAMPLING:
		begin_sampling(p, batch->time);
		break;
	case EP_ACTION_FLUSH:
		limit_memory(p, batch->backlog);
		flush(p);
		break;
	case EP_ACTION_SWITCH_FILE:
		if (!p->full)
			switch_file(p, batch->time);
		break;
	case EP_ACTION_END_RUN:
		end_run(p, batch);
		break;
	case EP_ACTION_FINISH:
		finish_file(p, p->context.options->quiet ? NULL : &(struct ep_progress){ 0 });
		ep_runtime_watch_remove_files(&p->runtimes, p->context.notes);
		break;
	}
}

/* Once it is time, the batches that came before then are still taken in first. */
static bool can_put_off(const struct ep_pipeline *p, const struct ep_batch *batch)
{
	if (batch->action || !p->resolver || p->recheck.has_seen_losses ||
	    ep_resolver_waiting_bytes(p->resolver) >= EP_MOST_PUT_OFF_BYTES)
		return false;
	return (batch->backlog ? batch->pushed_ns : ep_now_ns()) < ep_pipeline_deadline(p);
}

int ep_pipeline_take(struct ep_pipeline *p, struct ep_batch *batch, struct ep_error *err)
{
	ep_vec_for(part, &batch->parts) {
		if (!is_raw(p) && !batch->has_only_samples)
			ep_recheck_date_losses(&p->recheck, part);
		take_records(p, part);
	}
	ep_files_add_losses(&p->files, &batch->lost);
	if (!can_put_off(p, batch)) {
		write_resolved(p);
		act(p, batch);
	}
	p->full = !ep_files_room_to_stop(&p->files);
	if (p->failed)
		*err = p->error;
	return p->failed ? -1 : 0;
}

uint64_t ep_pipeline_deadline(const struct ep_pipeline *p)
{
	return EP_MIN(p->resolve_at_ns, p->flush_at_ns);
}

const struct ep_files *ep_pipeline_files(const struct ep_pipeline *p)
{
	return &p->files;
}

const struct ep_runtime_watch *ep_pipeline_runtimes(const struct ep_pipeline *p)
{
	return &p->runtimes;
}

static void add_resolver(struct ep_pipeline *p)
{
	const struct ep_pipeline_context *context = &p->context;
	if (!is_raw(p)) {
		ep_catalog_init(&p->catalog);
		p->dsos = ep_dsos_new(
			&(struct ep_dsos_options){ .live = true, .notes = context->notes });
	}
	struct ep_catalog *catalog = is_raw(p) ? NULL : &p->catalog;
	p->files.catalog = catalog;
	p->resolver = ep_resolver_new(&(struct ep_resolver_options){
		.evlist = context->evlist,
		.catalog = catalog,
		.dsos = p->dsos,
		.machine = context->header->machine,
		.max_callchain = (uint32_t)context->header->max_callchain,
		.live = true,
		.keeps_records = context->options->files.switches,
		.intercept = intercept,
		.context = p });
	p->recheck = (struct ep_recheck){ context->evlist, p->resolver, context->notes };
	const struct ep_evsel *first = context->evlist->evsels.items[0];
	if (catalog && context->target->is_command && !context->sampling->start_disabled &&
	    ep_coverage_applies(first))
		p->coverage =
			(struct ep_coverage){ first, strcmp(ep_header_sampler(context->header),
							    "ptrace") == 0 };
	if (context->off_cpu.result)
		p->off_cpu = ep_off_cpu_new(
			context->evlist, context->off_cpu, write_blocked_time, p,
			strcmp(ep_header_sampler(context->header), "perf") == 0 ? &p->thread_times
										: NULL);
}

struct ep_pipeline *ep_pipeline_new(const struct ep_pipeline_context *context, struct ep_error *err)
{
	const struct ep_store_options *options = context->options;
	struct ep_pipeline *p = ep_new(struct ep_pipeline);
	p->context = *context;
	p->runtimes = (struct ep_runtime_watch){ context->runtimes, context->made_to_write,
						 ep_clock_ns(CLOCK_REALTIME) };
	p->files = (struct ep_files){ .options = options->files,
				      .destination = context->destination,
				      .notes = context->notes,
				      .evlist = context->evlist,
				      .header = context->header };
	if (!options->raw || options->files.switches)
		add_resolver(p);
	if (ep_files_begin(&p->files, err) == 0)
		return p;
	ep_pipeline_free(p);
	return NULL;
}

void ep_pipeline_free(struct ep_pipeline *p)
{
	if (!p)
		return;
	ep_files_free(&p->files);
	ep_off_cpu_free(p->off_cpu);
	ep_buffer_free(&p->thread_times);
	ep_runtime_watch_free(&p->runtimes);
	ep_recheck_free(&p->recheck);
	ep_resolver_free(p->resolver);
	ep_dsos_free(p->dsos);
	ep_catalog_free(&p->catalog);
	free(p);
}
