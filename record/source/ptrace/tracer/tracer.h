/* Samples traced threads without stopping one inside a system call. docs/ptrace.md explains how.
 *
 * It is a state machine: stops and the passing of time go in, requests to a struct ep_kernel and
 * news for a struct ep_listener come out. It never waits. */
#pragma once
#include "lib/base/error.h"
#include "record/source/ptrace/kernel/kernel.h"
#include "record/source/ptrace/tracer/listener.h"

#define EP_PTRACE_FREQUENCY 250
#define EP_NEVER UINT64_MAX

/* All borrowed. */
struct ep_tracer_options {
	struct ep_kernel *kernel;
	struct ep_listener *listener;
	struct ep_notes *notes;
	uint64_t period_ns;
	bool wants_waits;
	bool is_command;     /* It is left alone until its exec. */
	bool starts_at_exec; /* Otherwise at ep_tracer_start(). */
};

struct ep_tracer;

struct ep_tracer *ep_tracer_new(const struct ep_tracer_options *options);
void ep_tracer_free(struct ep_tracer *tracer);

/* A thread that has just been seized, and may be in any call. */
void ep_tracer_add_seized(struct ep_tracer *tracer, struct ep_thread_id id);
/* Whether seized threads are still being made ready for sampling. */
bool ep_tracer_is_attaching(const struct ep_tracer *tracer);
/* How many calls have made, started or deleted a timer. */
uint64_t ep_tracer_timer_calls(const struct ep_tracer *tracer);
void ep_tracer_start(struct ep_tracer *tracer);
size_t ep_tracer_threads(const struct ep_tracer *tracer);
void ep_tracer_list_threads(const struct ep_tracer *tracer, ep_u32_vec *tids);

/* Resumes the thread, in one way or another. */
void ep_tracer_take_stop(struct ep_tracer *tracer, const struct ep_stop *stop);
/* When ep_tracer_take_time() next has something to do. */
uint64_t ep_tracer_deadline(const struct ep_tracer *tracer);
void ep_tracer_take_time(struct ep_tracer *tracer);

/* Ends sampling. From now on each thread is let go at its next stop. */
void ep_tracer_leave(struct ep_tracer *tracer);

/* The kernel lets the other threads go when the tracer ends, and wakes none for that. */
enum ep_unfinished {
	EP_UNFINISHED_NOTHING,
	EP_UNFINISHED_TIDYING, /* Timers are left, or a thread is about to stop. */
	EP_UNFINISHED_CHANGE,  /* A thread could not undo the tracer's change by itself. */
};

enum ep_unfinished ep_tracer_unfinished(const struct ep_tracer *tracer);
