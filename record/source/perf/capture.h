/* Opens the events on a target and maps their rings, as large as this user may have them. */
#pragma once
#include "record/source/perf/sizing.h"

struct ep_capture {
	/* Set by the caller, and borrowed: */
	struct ep_events *events;
	const struct ep_sampling_options *sampling;
	const struct ep_target_options *target_options;
	struct ep_notes *notes;
	size_t chosen_ring_size; /* By the user; else 0. */
	bool cpu_copies;

	/* Zero at first: */
	struct ep_rings rings;
	struct ep_sampling_options configured;
	struct ep_sizing sizing;
	bool is_sized;	       /* The attrs are final: a later run opens them as they are. */
	bool has_late_threads; /* Some began while the events were being opened. */
};

/* Adds the threads that begin meanwhile to the target. Close it after a failure too. */
int ep_capture_open(struct ep_capture *capture, struct ep_target *target, struct ep_error *err);
void ep_capture_close(struct ep_capture *capture); /* It can then be opened again. */
