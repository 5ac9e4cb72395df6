/* What the store is told about a recording. */
#pragma once
#include "record/process/map_requests.h"
#include "record/source/source.h"
#include "record/store/output/files.h"

/* Zero is the default. */
struct ep_store_options {
	struct ep_file_options files;
	bool raw, no_lines, embed_code, embed_source;
	bool quiet;
	uint64_t table_limit; /* The memory for stacks and names, past which they start afresh. */
};

/* All borrowed. The target may change between runs, and the evlist gain IDs. */
struct ep_store_context {
	const struct ep_store_options *options;
	const struct ep_sampling_options *sampling;
	const struct ep_target *target;
	const struct ep_evlist *evlist;
	struct ep_off_cpu_events off_cpu;
	unsigned abilities;	      /* The sources': enum ep_source_ability. */
	bool wants_kernel;	      /* The user did not leave it out of the first event. */
	const char *cause_of_gaps;    /* The sampler's. */
	ep_runtime_set runtimes;      /* Those of --runtime. */
	ep_runtime_set made_to_write; /* Those that write files only because of it. */
	struct ep_map_requests *map_requests;
	struct ep_header *header; /* Gains the notes. */
	struct ep_destination *destination;
	struct ep_notes *notes;
};
