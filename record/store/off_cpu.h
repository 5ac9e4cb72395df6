/* Finds the time that threads spend blocked: from a switch away that was not a preemption, to the
 * thread's next switch in. */
#pragma once
#include "lib/event/sample.h"
#include "record/events/events.h"

/* One stretch of it. `sample` is a record to resolve for its stack: the one taken at the switch
 * away, or else a made-up one that names only the thread. */
struct ep_blocked_time {
	struct ep_record sample;
	uint64_t until, duration;
	uint32_t woken; /* Not 0 if the sample is instead of the thread that woke this one. */
};

/* What it is given lasts for the call. */
typedef void ep_blocked_callback(void *context, const struct ep_blocked_time *blocked);

struct ep_off_cpu;

/* Borrows the evlist. Unless thread_times is NULL, it appends to that the records of how long each
 * thread ran and was runnable. */
struct ep_off_cpu *ep_off_cpu_new(const struct ep_evlist *evlist, struct ep_off_cpu_events events,
				  ep_blocked_callback *callback, void *context,
				  ep_buffer *thread_times);
void ep_off_cpu_free(struct ep_off_cpu *off_cpu); /* Accepts NULL. */

/* Only time from here on counts; none does before the first call. */
void ep_off_cpu_begin(struct ep_off_cpu *off_cpu, uint64_t time);
/* For a thread that was blocked already then. */
void ep_off_cpu_assume_blocked(struct ep_off_cpu *off_cpu, struct ep_thread_id thread);
/* Takes any record, in time order. Returns true if it was a sample taken only for its stack. */
bool ep_off_cpu_add(struct ep_off_cpu *off_cpu, const struct ep_record *record);
/* Reports the threads that are still blocked, and goes on counting them from this time. */
void ep_off_cpu_cut(struct ep_off_cpu *off_cpu, uint64_t time);
/* Cuts, forgets every thread, and counts nothing until it is begun again. */
void ep_off_cpu_end(struct ep_off_cpu *off_cpu, uint64_t time);

/* Turns blocked->sample, once resolved, into a sample of the off-cpu event. */
void ep_off_cpu_relabel(const struct ep_off_cpu *off_cpu, const struct ep_blocked_time *blocked,
			struct ep_sample *sample);
