/* The transitions of a thread's state, for each kind of stop. */
#pragma once
#include "record/source/ptrace/tracer/tracee.h"

/* Ends by resuming the thread, holding it or letting it go, which frees it. */
void ep_stop_visit(struct ep_tracer *tracer, struct ep_tracee *tracee, const struct ep_stop *stop);
