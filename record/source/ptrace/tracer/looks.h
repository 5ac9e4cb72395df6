/* Looks at threads through /proc, which disturbs none. It finds their waits, and the unwatched
 * ones that no timer samples. Those need one interrupt, and it finds the moment for that. */
#pragma once
#include "record/source/ptrace/tracer/tracee.h"

/* For a thread that is resumed, or whose needs have changed. */
void ep_looks_plan(struct ep_tracer *tracer, struct ep_tracee *tracee, uint64_t now);
void ep_looks_take_due(struct ep_tracer *tracer, uint64_t now);
/* At the first stop of a thread that had no timer, or at its end: owns up to the time missed. */
void ep_looks_account_for_delay(struct ep_tracer *tracer, struct ep_tracee *tracee,
				const struct ep_account *account);
