/* Writes what describes an exported recording: its attrs and features, in either layout. */
#pragma once
#include "format/perfdata/layout.h"
#include "lib/profile/recording.h"

/* The attr size of Linux 6.1. perf refuses a file whose attrs are larger than its own. */
#define EP_PERF_EXPORT_ATTR_SIZE 128

/* Appends one of the original's events as it is exported: its own leader, with one ID, and with a
 * callchain in place of registers, dump and counter readings. */
struct ep_evsel *ep_perf_export_event(const struct ep_evlist *original, uint32_t index,
				      struct ep_evlist *exported);

struct ep_perf_description {
	const struct ep_header *header;
	const struct ep_evlist *evlist; /* The exported one. */
	/* Only the file layout has these, as they are known last: */
	uint64_t first_time, last_time;
	ep_buffer build_ids; /* BUILD_ID records. */
};

/* All that a pipe has before the kernel's records. */
void ep_perf_put_pipe_start(ep_buffer *out, const struct ep_perf_description *description);
/* All that a file has before its data. Its length does not depend on data_size. */
void ep_perf_put_file_start(ep_buffer *out, const struct ep_perf_description *description,
			    uint64_t data_size);
/* All that a file has after its data, which ends at `offset`. */
void ep_perf_put_file_end(ep_buffer *out, const struct ep_perf_description *description,
			  uint64_t offset);
void ep_perf_put_build_id(ep_buffer *out, const char *path, bool kernel, struct ep_bytes id);

/* Appends nothing if no event has a format. */
void ep_perf_put_tracing_data(ep_buffer *out, const struct ep_perf_description *description);
