/* Turns the messages in the shared memory into records, in the order in which they were sent.
 * Whatever the program has written there, the records are well formed and in time order. */
#pragma once
#include "lib/base/pool.h"
#include "lib/event/build.h"
#include "record/source/heap/frames.h"
#include "record/source/heap/ring.h"

struct ep_heap_process {
	uint32_t pid, image;
	uint64_t resident; /* As last recorded. */
	ep_buffer maps;	   /* The start of a line. */
	struct ep_pool known_maps;
	struct ep_map maps_by_start; /* The line that last began there. */
	struct ep_heap_codes codes;
	uint64_t last_time; /* Of its messages. */
};

/* Set the first four, and zero the rest. */
struct ep_heap_reader {
	struct ep_heap_shared *shared;
	const struct ep_evlist *evlist;
	const struct ep_evsel *allocated;
	uint64_t clock_offset; /* Added to the program's times. */

	ep_buffer records;
	bool has_mappings; /* Among the records. */
	uint64_t lost;	   /* Samples. */
	bool has_lost_frees, was_overwritten;
	struct ep_map processes; /* By pid. */
	uint64_t tails[EP_HEAP_LANES];
	uint64_t time; /* Of the last record. */
	ep_buffer message;
	struct ep_interp_stack interp;
};

/* Appends the records of all that was sent before the call, which is at the time `now`. */
void ep_heap_reader_drain(struct ep_heap_reader *reader, uint64_t now);
/* Adds it if it is new. */
struct ep_heap_process *ep_heap_reader_process(struct ep_heap_reader *reader, uint32_t pid);
/* Appends a record, at a time that is no earlier than the last one's. */
void ep_heap_reader_add(struct ep_heap_reader *reader, struct ep_heap_record record, uint64_t time);
/* Call it once the process has gone, and its last messages have been drained. */
/* Adds an EXIT record with the thread as `first`, which is not stored. It comes after all that the
 * process has said, so call it after a drain. */
void ep_heap_reader_end_thread(struct ep_heap_reader *reader, uint32_t pid, uint32_t tid,
			       uint64_t time);
void ep_heap_reader_end_process(struct ep_heap_reader *reader, uint32_t pid, uint64_t time);
void ep_heap_reader_free(struct ep_heap_reader *reader);
