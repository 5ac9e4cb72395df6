/* The state of the tracer process, which the files of this directory share. */
#pragma once
#include "lib/event/build.h"
#include "record/process/target.h"
#include "record/source/ptrace/channel.h"
#include "record/source/ptrace/tracee.h"

#define EP_RECENT_COSTS 15
/* A new thread's first frame may lie a few words above the stack pointer that it starts with. */
#define EP_ABOVE_FIRST_SP 64
#define EP_LARGEST_STACK (8 * EP_MIB)

/* All borrowed. */
struct ep_tracer_options {
	struct ep_target *target;
	const struct ep_target_options *target_options;
	const struct ep_evsel *clock;	 /* What is sampled. */
	const struct ep_evsel *switches; /* Carries the stacks of blocked threads; may be NULL. */
	ep_runtime_set interpreters;	 /* Whose frames are read. */
	uint32_t largest_dump;
	bool samples_from_exec, reads_argv;
};

/* The last few measurements of one cost. */
struct ep_costs {
	uint64_t ns[EP_RECENT_COSTS];
	size_t count;
};

typedef EP_VEC(struct ep_tracee *) ep_tracee_vec;

struct ep_tracer {
	struct ep_tracer_options options;
	struct ep_map threads, processes; /* By ID. */
	ep_tracee_vec active, idle;	  /* Those that have run of late, and the others. */
	size_t next_idle;
	ep_u32_vec asked; /* The threads that were asked to stop, and may not have yet. */
	ep_u32_vec held;  /* Those with a held_for. */
	bool has_command_started, is_sampling;

	uint64_t asked_interval_ns, interval_ns;
	uint64_t next_tick_ns, window_end_ns, ticks, ticking_ns;
	unsigned ticks_left; /* In the window. */
	struct ep_costs sample_costs, scan_costs;
	uint64_t ticks_at_last_sample;
	double cpu_per_interval; /* What a sample usually stands for. */

	ep_buffer stack; /* The latest sample's dump and callchain. */
	ep_u64_vec chain;
	struct ep_interp_stack interp; /* And its interpreter's frames. */
	uint64_t interp_ns;	       /* The time that those took to read, in this stop. */
	struct ep_memory memory;
	struct ep_map interp_binaries; /* By path and inode. */
	ep_buffer records;
	struct ep_channel channel;
	struct ep_notes notes;
	uint64_t sent_ns, lost;
	size_t unsent; /* Bytes that the pipe had no room for. */
};

struct ep_tracee *ep_tracer_add(struct ep_tracer *tracer, struct ep_thread_id id);
void ep_tracer_remove(struct ep_tracer *tracer, struct ep_tracee *tracee);
void ep_tracer_set_active(struct ep_tracer *tracer, struct ep_tracee *tracee, bool is_active);

/* For a record about this thread, made now. */
struct ep_record_builder ep_tracer_builder(struct ep_tracer *tracer,
					   const struct ep_tracee *tracee);
/* Reads the thread's stat again, and records a new name. False if it has gone. */
bool ep_tracer_refresh(struct ep_tracer *tracer, struct ep_tracee *tracee);
/* Passes on the records, notes and losses so far. */
void ep_tracer_send(struct ep_tracer *tracer);
