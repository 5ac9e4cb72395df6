/* The text of `perf script`. Its samples have times, so they are not summed. A first pass finds the
 * events and stacks, and a second yields the samples. */
#pragma once
#include "format/import/builder.h"
#include "format/import/stream.h"

struct ep_perf_script;

bool ep_looks_like_perf_script(struct ep_stream *stream);
/* Makes the first pass. Borrows both. NULL on failure. */
struct ep_perf_script *ep_perf_script_open(struct ep_builder *builder, struct ep_stream *stream,
					   struct ep_error *err);
/* Returns 1 with a sample, 0 at the end, or -1. */
int ep_perf_script_next(struct ep_perf_script *script, struct ep_sample *sample,
			struct ep_error *err);
void ep_perf_script_free(struct ep_perf_script *script); /* Accepts NULL. */
