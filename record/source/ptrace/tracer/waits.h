/* Finds the waits of threads, and stops none for that. A watched call's wait has its true times.
 * Any other lasts from the look that finds it to the first that does not. */
#pragma once
#include "record/source/ptrace/tracer/tracee.h"

/* The thread has run since the last look, and had this account by `now`. */
void ep_wait_close(struct ep_tracer *tracer, struct ep_tracee *tracee,
		   const struct ep_account *account, uint64_t now);
/* It has been found asleep. regs is NULL if the place is unknown. */
void ep_wait_open(struct ep_tracer *tracer, struct ep_tracee *tracee,
		  const struct ep_user_regs *regs, const struct ep_account *account, uint64_t now);
/* At each stop, before the thread's state changes. */
void ep_wait_at_stop(struct ep_visit *visit, bool ends_call);
/* When sampling or the thread ends. */
void ep_wait_finish(struct ep_tracer *tracer, struct ep_tracee *tracee,
		    const struct ep_account *account);
