/* Where records come from. Each source yields the kernel's record layouts, and states what it can
 * do, so that nothing else needs to know which one ran. */
#pragma once
#include "lib/runtime/runtime.h"
#include "record/events/events.h"
#include "record/source/batch.h"

/* All borrowed. */
struct ep_source_options {
	const struct ep_event_options *events;
	const struct ep_sampling_options *sampling;
	const struct ep_target_options *target;
	struct ep_notes *notes;
	ep_runtime_set interpreters; /* Whose frames to read, for a source that can. */
	bool needs_interpreters;     /* The user asked for them. */
	size_t ring_size;	     /* As the user chose it; else 0. */
	size_t backlog_limit; /* Samples are dropped while this many bytes wait to be stored. */
	bool stores_records;  /* So each must fit the kernel's 64 KiB. */
};

struct ep_source {
	const struct ep_source_ops *ops;
	struct ep_source_options options;
	struct ep_events *events; /* The sampler's, which the other sources borrow. */
	struct ep_error failure;  /* Its kind is set if the source has ended before its time. */
};

enum ep_source_ability {
	EP_SOURCE_SEES_KERNEL = 1 << 0,		/* Its stacks can hold the kernel's code. */
	EP_SOURCE_READS_INTERPRETERS = 1 << 1,	/* They can hold an interpreter's frames. */
	EP_SOURCE_READS_COMMAND_LINES = 1 << 2, /* It makes the records of --argv. */
	EP_SOURCE_TIMES_THREADS = 1 << 3,	/* It makes the records of threads' times. */
	EP_SOURCE_SEES_ALL_MAPPINGS = 1 << 4, /* And not only those of the code that it samples. */
};

/* For each run, in this order: open, enable, wait and drain in turns, disable, drain, close. A
 * source other than the sampler needs only drain(), and has no wait(). */
struct ep_source_ops {
	const char *name;   /* For people and for the file's header. */
	unsigned abilities; /* enum ep_source_ability */
	/* Why CPU time may go unsampled. NULL if that depends on the kernel and the events. */
	const char *cause_of_gaps;
	uint64_t longest_wait_ns; /* If it must be drained more often than usual. */
	uint64_t
		longest_delay_ns; /* If its records can be drained only a while after their time. */
	/* Adds the threads that begin meanwhile to the target. Close it after a failure too. A
	 * command is sampled from its exec on, unless sampling starts disabled. */
	int (*open)(struct ep_source *source, struct ep_target *target, struct ep_error *err);
	int (*enable)(struct ep_source *source, enum ep_event_selection which,
		      struct ep_error *err);
	/* Sleeps until there is much to drain, other_fd is readable, or the time is up. Returns
	 * false once every task that it follows has ended. */
	bool (*wait)(struct ep_source *source, int other_fd, uint64_t timeout_ns);
	/* Adds the new records to the batch, and if that has an action, the losses since the last
	 * such batch. backlog is the bytes that already wait. A snapshot holds nothing back.
	 * It adds no FINISHED_ROUND, as a round spans all sources. */
	void (*drain)(struct ep_source *source, size_t backlog, bool snapshot,
		      struct ep_batch *batch);
	void (*disable)(struct ep_source *source);
	/* Notes what the run lost, and why. Accepts a source that is not open. */
	void (*close)(struct ep_source *source);
};
