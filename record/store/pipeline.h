/* From batches to files: orders the records, resolves the samples, and writes both. */
#pragma once
#include "record/events/events.h"
#include "record/store/files.h"
#include "record/store/queue.h"
#include "record/store/runtimes.h"

/* Zero is the default. */
struct ep_store_options {
	struct ep_file_options files;
	bool raw, no_lines, embed_code, embed_source;
	bool quiet;
	uint64_t table_limit; /* The memory for stacks and names, past which they start afresh. */
};

/* All borrowed. The target may change between runs, and the evlist gain IDs. */
struct ep_pipeline_context {
	const struct ep_store_options *options;
	const struct ep_sampling_options *sampling;
	const struct ep_target *target;
	const struct ep_evlist *evlist;
	struct ep_off_cpu_events off_cpu;
	ep_runtime_set runtimes, made_to_write; /* As in struct ep_runtime_watch. */
	struct ep_header *header;		/* Gains the notes. */
	struct ep_destination *destination;
	struct ep_notes *notes;
};

struct ep_pipeline; /* Use it from one thread at a time. */

/* Writes the start of the file. On failure returns NULL and fills *err. */
struct ep_pipeline *ep_pipeline_new(const struct ep_pipeline_context *context,
				    struct ep_error *err);
void ep_pipeline_free(struct ep_pipeline *pipeline); /* Accepts NULL. Writes nothing. */

/* Takes the batch's records, does its action, and flushes if that is due. After a failure the
 * pipeline can only be freed. */
int ep_pipeline_take(struct ep_pipeline *pipeline, struct ep_batch *batch, struct ep_error *err);
/* When, by ep_now_ns(), it needs a batch, even an empty one. 0 if it can wait for ever. */
uint64_t ep_pipeline_deadline(const struct ep_pipeline *pipeline);
const struct ep_files *ep_pipeline_files(const struct ep_pipeline *pipeline);
const struct ep_runtime_watch *ep_pipeline_runtimes(const struct ep_pipeline *pipeline);
