/* Where samples come from: the kernel's perf events, or threads stopped by ptrace. Each yields the
 * kernel's record layouts, so nothing after the queue knows which one ran. */
#pragma once
#include "lib/runtime/runtime.h"
#include "record/events/events.h"
#include "record/store/queue.h"

/* The order is that of --sampler's choices. */
enum ep_sampler {
	EP_SAMPLER_AUTO,
	EP_SAMPLER_PERF,
	EP_SAMPLER_PTRACE,
};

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
	struct ep_events *events;
};

/* For each run, in this order: open, enable, wait and drain in turns, disable, drain, close. */
struct ep_source_ops {
	const char *name;
	/* Adds the threads that begin meanwhile to the target. Close it after a failure too. A
	 * command is sampled from its exec on, unless sampling starts disabled. */
	int (*open)(struct ep_source *source, struct ep_target *target, struct ep_error *err);
	int (*enable)(struct ep_source *source, enum ep_event_selection which,
		      struct ep_error *err);
	/* Sleeps until there is much to drain, other_fd is readable, or the time is up. Returns
	 * false once every task that it follows has ended. */
	bool (*wait)(struct ep_source *source, int other_fd, uint64_t timeout_ns);
	/* Adds the new records to the batch, and if that has an action, the losses since the last
	 * such batch. backlog is the bytes that already wait. A snapshot holds nothing back. */
	void (*drain)(struct ep_source *source, size_t backlog, bool snapshot,
		      struct ep_batch *batch);
	void (*disable)(struct ep_source *source);
	/* Notes what the run lost, and why. Accepts a source that is not open. */
	void (*close)(struct ep_source *source);
};

/* The source for a recording of time. *why says why that is not perf events, or with
 * EP_SAMPLER_AUTO why it is neither. */
enum ep_sampler ep_sampler_choose(const struct ep_system *system, struct ep_error *why);
/* Parses the events, and chooses the source. On failure returns NULL and fills *err. */
struct ep_source *ep_source_new(enum ep_sampler sampler, const struct ep_source_options *options,
				struct ep_error *err);
void ep_source_free(struct ep_source *source); /* Accepts NULL. Closes it too. */
