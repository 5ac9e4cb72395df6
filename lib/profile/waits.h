/* What a profile's sums cannot tell of waiting: the single waits, and each thread's whole time. */
#pragma once
#include "lib/event/sample.h"
#include "lib/profile/catalog.h"
#include "lib/profile/recording.h"

#define EP_WAITS_PER_STACK 10

/* Every text below is a number in `strings`. A stack is its labels, outermost first, each ended by
 * a NUL. */

struct ep_wait {
	uint64_t start, duration; /* From the recording's start. */
	uint64_t instant;	  /* Of its start, since the Unix epoch; 0 if unknown. */
	uint32_t comm, tid, stack, place;
	bool has_waker;
	uint32_t waker_comm, waker_tid, waker_stack, waker_function;
	uint64_t runnable_ns;	       /* Of the duration: from the wake-up to getting a CPU. */
	uint64_t alike, alike_threads; /* For ep_waits_longest(): those that it stands for. */
};

/* The waits of one function in one call. */
struct ep_wait_place {
	uint32_t comm, function, call;
	uint64_t count, total, longest, threads;
	uint32_t waker;	   /* The function that ended most of its time; 0 if unknown. */
	uint64_t waker_ns; /* How much. */
};

struct ep_wait_stack {
	uint64_t count, threads;
	struct ep_wait longest[EP_WAITS_PER_STACK]; /* The longest first. */
};

struct ep_thread_time {
	uint32_t comm, pid, tid;
	uint64_t running, runnable, blocked;
	uint64_t sampled;     /* By a clock. */
	bool is_timed;	      /* The records tell the first two. */
	uint32_t run;	      /* In its file. */
	uint64_t first, last; /* When it was seen. */
};

/* Zero is empty. */
struct ep_waits {
	struct ep_pool strings;
	EP_VEC(struct ep_wait_place) places;
	EP_VEC(struct ep_wait_stack) stacks;
	EP_VEC(struct ep_thread_time) threads;
	bool has_event, has_wakers;

	size_t ended_threads; /* Those of earlier files. */
	struct ep_wait last;  /* It waits for its other pieces, if --time has cut it. */
	uint32_t last_thread, last_function, last_call;
	bool has_last;
	struct ep_pool place_keys;
	struct ep_map stack_numbers, thread_numbers, seen, waker_times;
	struct ep_map described; /* By node, in the file at hand: its stack and place. */
	ep_stack_entries entries;
	ep_buffer text;
};

void ep_waits_begin_file(struct ep_waits *waits, const struct ep_recording *recording);
/* run is counted on through the files. */
void ep_waits_add_sample(struct ep_waits *waits, struct ep_catalog *catalog,
			 const struct ep_sample *sample, uint32_t run,
			 const struct ep_recording *recording);
void ep_waits_add_record(struct ep_waits *waits, const struct ep_record *record, uint32_t run,
			 uint32_t run_in_file, const struct ep_recording *recording);
void ep_waits_end_file(struct ep_waits *waits, const struct ep_recording *recording);
void ep_waits_finish(struct ep_waits *waits);

typedef EP_VEC(struct ep_wait) ep_wait_vec;

/* The longest first. Where many threads wait with one stack, as in a pool, one wait stands for all.
 */
void ep_waits_longest(const struct ep_waits *waits, size_t most, ep_wait_vec *longest);
void ep_waits_free(struct ep_waits *waits);
