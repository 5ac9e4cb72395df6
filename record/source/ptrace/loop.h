/* The tracer process: it waits for stops, deadlines and the recorder's word. */
#pragma once
#include "record/process/target.h"
#include "record/source/ptrace/emitter/emitter.h"

/* All borrowed. */
struct ep_loop_options {
	struct ep_target *target;
	const struct ep_target_options *target_options;
	struct ep_emitter_options emitter;
	bool samples_from_exec;
};

/* Call it in a new child. A byte on control_fd starts the sampling, and its end ends that. */
_Noreturn void ep_loop_run(const struct ep_loop_options *options, int control_fd, int channel_fd);
