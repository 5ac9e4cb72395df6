/* Follows which processes hold a language runtime: to ask them for names, to remove the files that
 * --runtime made them write, and to tell where the flag was missing. */
#pragma once
#include "lib/event/sample.h"
#include "lib/profile/catalog.h"
#include "lib/runtime/runtime.h"

struct ep_runtime_process {
	uint32_t pid;
	int runtime;
	char *dump_directory; /* NULL if it has no jitdump. */
	bool has_ended, was_asked, had_map;
};

/* Set the first three, and zero the rest. */
struct ep_runtime_watch {
	ep_runtime_set chosen, made_to_write;
	uint64_t started_wall_ns;
	EP_VEC(struct ep_runtime_process) processes; /* Those of the chosen runtimes. */
	struct ep_map process_numbers;		     /* 1 + the index, by pid. */
	struct ep_map runtime_by_pid;		     /* 1 + the index, for every live process. */
	uint64_t samples, samples_in[EP_RUNTIME_COUNT];
	bool lacks_names; /* For some generated code. */
};

void ep_runtime_watch_record(struct ep_runtime_watch *watch, const struct ep_record *record);
void ep_runtime_watch_sample(struct ep_runtime_watch *watch, const struct ep_catalog *catalog,
			     const struct ep_sample *sample);
/* Before frames get their last names: makes the processes that still run write their maps. */
void ep_runtime_watch_ask(struct ep_runtime_watch *watch, struct ep_notes *notes);
/* After that. */
void ep_runtime_watch_names(struct ep_runtime_watch *watch, const struct ep_catalog *catalog);
void ep_runtime_watch_remove_files(const struct ep_runtime_watch *watch, struct ep_notes *notes);
/* The runtimes that took much of the time, and were not chosen. */
ep_runtime_set ep_runtime_watch_missed(const struct ep_runtime_watch *watch);
void ep_runtime_watch_free(struct ep_runtime_watch *watch);
