/* The store is a list of stages. Each takes a message, and hands the next stage that message,
 * others of its own, or nothing. None calls an earlier stage, and none runs another program. */
#pragma once
#include "lib/base/clock.h"
#include "lib/base/progress.h"
#include "lib/resolve/resolver.h"
#include "record/store/stages/context.h"

enum ep_stage_message_kind {
	/* Data. A stage may change what the message points to. */
	EP_STAGE_BATCH,	   /* Records in no order. A stage may take the parts over. */
	EP_STAGE_PREVIEW,  /* A record other than a sample, which will come again in its turn. */
	EP_STAGE_RECORD,   /* A record in its turn. */
	EP_STAGE_INTERVAL, /* `record` is a sample that has only the stack for `interval`. */
	EP_STAGE_SAMPLE,   /* A resolved sample. `interval` is set if it was one. */

	/* Control. Every stage hands these on. */
	EP_STAGE_BEGIN_RUN,
	EP_STAGE_BEGIN_SAMPLING,
	EP_STAGE_RELEASE,      /* Hand on the records whose turn has come. */
	EP_STAGE_LIMIT_MEMORY, /* A moment at which the catalog can be started afresh. */
	EP_STAGE_FLUSH,
	EP_STAGE_END_RUN,	 /* Hand on all that is held. */
	EP_STAGE_CUT_RUN,	 /* The run goes on in another file. */
	EP_STAGE_NAME_FRAMES,	 /* The catalog's frames get their last names and their lines. */
	EP_STAGE_RESTART_TABLES, /* The catalog is about to be emptied. */
	EP_STAGE_END_FILE,
	EP_STAGE_BEGIN_FILE, /* Any but the first. */
	EP_STAGE_FILE_BEGUN, /* It has its processes and mappings. */
	EP_STAGE_END_RECORDING,
};

/* Two ends that a stage has paired. */
struct ep_paired_interval {
	const struct ep_evsel *evsel; /* The event that it becomes a sample of. */
	uint64_t until, duration;
	uint64_t addr;
};

/* It and what it points to last for the call. */
struct ep_stage_message {
	enum ep_stage_message_kind kind;
	struct ep_batch *batch;
	struct ep_record record;
	const struct ep_paired_interval *interval;
	struct ep_sample *sample;
	/* Of a control message, by the samples' clock: when it was sent, and the time of the last
	 * record before it. */
	uint64_t time, record_time;
	size_t backlog;	    /* The bytes that wait in the queue and in earlier stages. */
	struct ep_run *run; /* For EP_STAGE_END_RUN. */
	bool is_full;	    /* The size limit has been reached, so records were dropped. */
	struct ep_progress *progress; /* For EP_STAGE_NAME_FRAMES; may be NULL. */
};

/* The first member of each stage's own struct. */
struct ep_stage {
	void (*take)(struct ep_stage *stage, struct ep_stage_message *message);
	void (*destroy)(struct ep_stage *stage); /* Frees what it owns, but not itself. Optional. */
	const struct ep_store_context *context;
	struct ep_stage *next;
};

static inline void ep_stage_pass(struct ep_stage *from, struct ep_stage_message *message)
{
	from->next->take(from->next, message);
}

/* Hands on each record of the buffer, and empties it. */
static inline void ep_stage_pass_records(struct ep_stage *from, ep_buffer *records)
{
	struct ep_cursor c = ep_cursor_over(records->items, records->count);
	for (struct ep_record record; ep_record_next(&c, &record);)
		ep_stage_pass(from,
			      &(struct ep_stage_message){ EP_STAGE_RECORD, .record = record });
	records->count = 0;
}

/* Frees a stage and those after it. Accepts NULL. */
static inline void ep_stages_free(struct ep_stage *stage)
{
	for (struct ep_stage *next; stage; stage = next) {
		next = stage->next;
		if (stage->destroy)
			stage->destroy(stage);
		free(stage);
	}
}
