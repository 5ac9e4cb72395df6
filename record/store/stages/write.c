#include "lib/base/clock.h"
#include "record/store/output/host.h"
#include "record/store/stages/stages.h"

#define LEAST_CLOCK_STEP_NS (50 * EP_NS_PER_MS)

struct writing {
	struct ep_stage stage;
	struct ep_files *files; /* Verbatim ones have no catalog. */
	struct ep_error *err;
	uint64_t last_time; /* Of a sample. */
	uint64_t runs;
	uint64_t clock_checked_at;
	bool must_end_round;
};

/* An interrupt comes late by microseconds, so the last digits of its time are noise. They would be
 * up to a tenth of the file. The sample stays behind the one before it. */
static void round_time(struct writing *w, struct ep_sample *sample)
{
	const struct ep_evsel *evsel = sample->evsel;
	bool is_tick = ep_evsel_counts_time(evsel) || ep_evsel_has_blocks(evsel) ||
		       (evsel->attr.freq && evsel->attr.type == PERF_TYPE_HARDWARE);
	if (is_tick && sample->time >= w->last_time)
		sample->time = EP_MAX(sample->time - sample->time % EP_TIME_GRAIN_NS, w->last_time);
	w->last_time = sample->time;
}

static int write_verbatim(struct writing *w, const void *records, size_t size)
{
	return ep_writer_add_verbatim(w->files->writer, (struct ep_bytes){ records, size }, w->err);
}

/* The samples' clock neither runs while the machine is suspended, nor jumps when the time is set.
 */
static int follow_time_of_day(struct writing *w)
{
	const struct perf_event_attr *attr = &w->files->evlist->evsels.items[0]->attr;
	clockid_t clock = attr->use_clockid ? attr->clockid : CLOCK_MONOTONIC;
	struct ep_header *header = w->files->header;
	uint64_t before = ep_kernel_clock_ns(clock), instant = ep_clock_ns(CLOCK_REALTIME),
		 after = ep_kernel_clock_ns(clock), last = w->clock_checked_at;
	if (after - before > LEAST_CLOCK_STEP_NS / 10) /* This thread was preempted. */
		return 0;
	w->clock_checked_at = after;
	if ((uint64_t)llabs((int64_t)(instant - ep_instant_of(header, after))) <
		    LEAST_CLOCK_STEP_NS ||
	    header->clock_steps.count == EP_MAX_CLOCK_STEPS)
		return 0;
	ep_vec_push(&header->clock_steps,
		    { last ?: after, (int64_t)(instant - header->started_wall_ns -
					       (after - header->started_clock_ns)) });
	return ep_writer_update_header(w->files->writer, w->err);
}

/* Its parts are empty unless no stage has ordered them. */
static int write_batch(struct writing *w, const struct ep_batch *batch)
{
	if (follow_time_of_day(w) < 0)
		return -1;
	ep_files_add_losses(w->files, &batch->lost);
	ep_vec_for(part, &batch->parts)
		if (part->count && write_verbatim(w, part->items, part->count) < 0)
			return -1;
	return 0;
}

static int write_record(struct writing *w, const struct ep_record *record)
{
	if (w->files->catalog)
		return ep_writer_add_record(w->files->writer, record, w->err);
	w->must_end_round = true;
	return write_verbatim(w, record->data, record->size);
}

/* The reader of a verbatim file holds records back until a round ends. */
static int end_round(struct writing *w)
{
	EP_AUTO_BUFFER ep_buffer round = { 0 };
	if (!w->must_end_round)
		return 0;
	w->must_end_round = false;
	ep_build_round(&round);
	return write_verbatim(w, round.items, round.count);
}

static int end_run(struct writing *w, const struct ep_stage_message *message)
{
	struct ep_run run =
		message->run ? *message->run : (struct ep_run){ .ended = true, .goes_on = true };
	if (!message->run || w->files->totals.files)
		run.wall_ns = message->time - w->files->header->started_clock_ns;
	return end_round(w) < 0 ? -1 : ep_files_end_run(w->files, run, w->err);
}

static int begin_file(struct writing *w, uint64_t time)
{
	const struct ep_store_context *context = w->stage.context;
	if (!context->options->quiet)
		ep_say("finished %s", ep_destination_name(context->destination));
	return ep_files_begin_next(w->files, time, w->err);
}

static int write_message(struct writing *w, const struct ep_stage_message *message)
{
	struct ep_writer *writer = w->files->writer;
	switch (message->kind) {
	case EP_STAGE_BATCH:
		return write_batch(w, message->batch);
	case EP_STAGE_RECORD:
		return write_record(w, &message->record);
	case EP_STAGE_SAMPLE:
		if (!message->interval)
			round_time(w, message->sample);
		return ep_writer_add_sample(writer, message->sample, w->err);
	case EP_STAGE_BEGIN_RUN:
		return w->runs++ ? ep_writer_update_events(writer, w->err) : 0;
	case EP_STAGE_RELEASE:
		return end_round(w);
	case EP_STAGE_FLUSH:
		return ep_writer_flush(writer, w->err);
	case EP_STAGE_END_RUN:
	case EP_STAGE_CUT_RUN:
		return end_run(w, message);
	case EP_STAGE_RESTART_TABLES:
		return ep_writer_restart_tables(writer, w->err);
	case EP_STAGE_END_FILE:
		ep_header_add_notes(w->files->header, w->files->notes);
		return ep_files_finish(w->files, w->err);
	case EP_STAGE_BEGIN_FILE:
		return begin_file(w, message->time);
	default:
		return 0;
	}
}

static void take(struct ep_stage *stage, struct ep_stage_message *message)
{
	struct writing *w = (struct writing *)stage;
	if (!w->files->has_failed && write_message(w, message) < 0)
		w->files->has_failed = true;
}

struct ep_stage *ep_write_stage_new(const struct ep_store_context *context, struct ep_files *files,
				    struct ep_error *err)
{
	struct writing *w = ep_new(struct writing);
	*w = (struct writing){ { take, NULL, context }, files, err };
	return &w->stage;
}
