/* The processes of a recording, with their lives, command lines and costs. */
#pragma once
#include "lib/event/sample.h"
#include "lib/profile/catalog.h"
#include "lib/profile/recording.h"
#include "lib/profile/weight.h"

struct ep_process_life {
	uint32_t pid, ppid, run;
	uint32_t parent; /* 1 + its index, which is lower; 0 if it was not recorded. */
	uint32_t comm;	 /* A number in `strings`. */
	uint32_t argv;	 /* The same, with a NUL after each word; 0 if unknown. */
	bool argv_is_cut, has_ended;
	uint64_t start, end; /* Once its file is done: from that recording's start. */
	uint64_t instant;    /* Then also: its start since the Unix epoch; 0 if unknown. */
	struct ep_weight own;
	int64_t total_period; /* With its descendants'. */
};

/* Zero is empty. */
struct ep_processes {
	struct ep_pool strings;
	EP_VEC(struct ep_process_life) all; /* In the order of their starts. */
	const struct ep_evsel *event;	    /* The one that is counted; NULL before any. */
	struct ep_map numbers;		    /* 1 + the index, by run and pid. */
	size_t done;			    /* Those of earlier files. */
};

/* run is counted on through the files. */
void ep_processes_add_sample(struct ep_processes *processes, const struct ep_catalog *catalog,
			     const struct ep_sample *sample, uint32_t run);
void ep_processes_add_record(struct ep_processes *processes, const struct ep_evlist *evlist,
			     const struct ep_record *record, uint32_t run);
void ep_processes_end_file(struct ep_processes *processes, const struct ep_recording *recording,
			   uint32_t first_run);
/* Appends its command line as safe text, or else its name. */
void ep_process_show(ep_buffer *out, const struct ep_processes *processes,
		     const struct ep_process_life *process);
void ep_processes_free(struct ep_processes *processes);
