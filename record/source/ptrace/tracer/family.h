/* Threads that come and go. */
#pragma once
#include "record/source/ptrace/tracer/tracee.h"

/* A new thread is announced by its parent's stop and by its own, in either order; parent is NULL
 * for the latter. Returns NULL if it has been let go by then. */
struct ep_tracee *ep_family_adopt(struct ep_tracer *tracer, pid_t tid, struct ep_tracee *parent);
/* A thread that calls exec takes its leader's ID. Returns the thread that now has that. */
struct ep_tracee *ep_family_follow_exec(struct ep_tracer *tracer, const struct ep_stop *stop);
/* For a thread that has died, or has been let go. */
void ep_family_forget(struct ep_tracer *tracer, struct ep_tracee *tracee);
/* After a few calls, such a child runs to its exec with neither stops nor a timer. */
void ep_family_see_vfork(struct ep_tracer *tracer, struct ep_tracee *child);
