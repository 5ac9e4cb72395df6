/* What Android's simpleperf adds to the format: records and sections that carry symbols, event
 * names and tracing data. */
#pragma once
#include "format/perfdata/file.h"
#include "lib/base/pool.h"
#include "lib/symbol/dso/dsos.h"

/* Set `file`, and zero the rest. */
struct ep_simpleperf {
	struct ep_perf_file *file;
	ep_buffer joined;   /* The parts so far of a record that was split. */
	ep_buffer kallsyms; /* Its text. */
	ep_buffer old_files,
		old_symbols; /* The bodies of the records that preceded the sections. */
	struct ep_pool paths;
	ep_u64_vec first_offsets; /* By path: one more than the file offset of its first code. */
};

/* Show it every record once, before the features are read. */
void ep_simpleperf_prescan(struct ep_simpleperf *simpleperf, const struct ep_record *record);
/* The same for one of its own records, whose body may be longer than a header can say. */
void ep_simpleperf_take(struct ep_simpleperf *simpleperf, uint32_t type, struct ep_bytes body);
/* After the features: adds to the header, and names events. */
void ep_simpleperf_describe(const struct ep_simpleperf *simpleperf);
void ep_simpleperf_pass_symbols(struct ep_simpleperf *simpleperf, struct ep_dsos *dsos);
/* Symbols of JIT code are at run-time addresses, so its mappings get those as their offsets. */
void ep_simpleperf_adjust_mappings(const struct ep_simpleperf *simpleperf, ep_buffer *records);
void ep_simpleperf_free(struct ep_simpleperf *simpleperf);
