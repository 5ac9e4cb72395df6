/* From batches to files: makes a recording's list of stages, and sends it messages. */
#pragma once
#include "record/store/stages/context.h"

struct ep_pipeline; /* Use it from one thread at a time. */

/* Writes the start of the file. On failure returns NULL and fills *err. */
struct ep_pipeline *ep_pipeline_new(const struct ep_store_context *context, struct ep_error *err);
void ep_pipeline_free(struct ep_pipeline *pipeline); /* Accepts NULL. Writes nothing. */

/* Takes the batch's records, does its action, and flushes if that is due. After a failure the
 * pipeline can only be freed. */
int ep_pipeline_take(struct ep_pipeline *pipeline, struct ep_batch *batch, struct ep_error *err);
/* When, by ep_now_ns(), it needs a batch, even an empty one. 0 if it can wait for ever. */
uint64_t ep_pipeline_deadline(const struct ep_pipeline *pipeline);
const struct ep_files *ep_pipeline_files(const struct ep_pipeline *pipeline);
/* After EP_ACTION_FINISH: the runtimes that took much of the time, and got no names. */
ep_runtime_set ep_pipeline_missed_runtimes(const struct ep_pipeline *pipeline);
