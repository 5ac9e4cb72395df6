/* A recording's records as one little-endian sequence. Most have one part, whose blocks pass
 * through untouched. `perf record --threads` writes a directory of parts, which are merged. */
#pragma once
#include "format/perfdata/file.h"
#include "format/perfdata/stream.h"

#define EP_PERF_BLOCK_SIZE (256 * EP_KIB)

struct ep_perf_parts;

/* Borrows the file, whose evlist must be finished. Adds the other parts to the recording's size. */
struct ep_perf_parts *ep_perf_parts_open(struct ep_perf_file *file, struct ep_error *err);
/* As ep_perf_stream_next(). Bodies of the tool's records keep the writer's byte order. Notes in the
 * recording what was skipped, and where a part ends too soon. */
int ep_perf_parts_next(struct ep_perf_parts *parts, struct ep_perf_block *block,
		       struct ep_error *err);
uint64_t ep_perf_parts_progress(const struct ep_perf_parts *parts);
void ep_perf_parts_free(struct ep_perf_parts *parts); /* Accepts NULL. */
