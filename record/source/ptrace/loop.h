/* The tracer is a process of its own, in its own session. Whatever ends or stops the recorder, it
 * lives to finish the system calls that it has changed, and to pass on signals. */
#pragma once
#include "record/source/ptrace/tracer.h"

/* Call it in a new child. A byte on control_fd starts the sampling, and its end ends the tracing.
 */
_Noreturn void ep_tracer_run(const struct ep_tracer_options *options, int control_fd,
			     int channel_fd);
