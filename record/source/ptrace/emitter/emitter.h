/* Turns what the tracer finds into the records that perf events would have given. */
#pragma once
#include "lib/event/build.h"
#include "lib/runtime/runtime.h"
#include "record/source/ptrace/kernel/linux.h"
#include "record/source/ptrace/tracer/listener.h"

#define EP_LARGEST_STACK (8 * EP_MIB)

/* All borrowed. */
struct ep_emitter_options {
	const struct ep_evsel *clock;	 /* What is sampled. */
	const struct ep_evsel *switches; /* Carries the stacks of blocked threads; may be NULL. */
	ep_runtime_set interpreters;	 /* Whose frames are read. */
	uint32_t largest_dump;
	bool reads_argv;
};

/* A copy of a thread's stack. */
struct ep_stack_copy {
	struct ep_user_regs regs;
	ep_buffer bytes;
	ep_u64_vec chain;
};

/* It lasts as long as the tracer process. */
struct ep_emitter {
	struct ep_listener
		listener; /* First, so that a pointer to one is a pointer to the other. */
	struct ep_emitter_options options;
	struct ep_linux *host;
	struct ep_notes *notes;
	struct ep_map threads, processes; /* By ID. */

	struct ep_stack_copy stack;    /* The latest sample's, */
	struct ep_interp_stack interp; /* and its interpreter's frames. */
	uint64_t
		mapping_time; /* Unless 0: that of new mappings, for a sample that is dated back. */
	struct ep_memory memory;
	struct ep_map interp_binaries; /* By path and inode. */

	/* For the owner, who takes the records and the count: */
	ep_buffer records;
	uint64_t lost_ticks, lost_stacks; /* The second are of waits. */
	bool is_behind;			  /* Samples are dropped, and counted. */
};

void ep_emitter_init(struct ep_emitter *emitter, const struct ep_emitter_options *options,
		     struct ep_linux *host, struct ep_notes *notes);
