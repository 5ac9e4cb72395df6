/* Samples a watched thread by its CPU clock. Time in a call is sampled at the call's exit. Time in
 * the program is sampled by an interrupt. */
#pragma once
#include "record/source/ptrace/tracer/tracee.h"

void ep_sampling_begin(struct ep_tracer *tracer, struct ep_tracee *tracee);
/* Returns the weight of a sample for the time since its last stop, which it spent exiting. */
uint64_t ep_sampling_end(struct ep_tracer *tracer, struct ep_tracee *tracee,
			 const struct ep_account *account);

/* One of these accounts for the time since the last stop. */
void ep_sampling_at_exit(struct ep_visit *visit);
void ep_sampling_defer(struct ep_visit *visit); /* In mid-call: its exit takes the samples. */
void ep_sampling_at_entry(struct ep_visit *visit);
void ep_sampling_in_program(struct ep_visit *visit);
/* On the tracer's errand. If it has done nothing since, this measures a stop's cost. */
void ep_sampling_in_detour(struct ep_visit *visit, bool did_nothing);
/* At a call's exit: whether that should be measured again. */
bool ep_sampling_wants_calibration(struct ep_visit *visit);

/* regs is NULL if the place is unknown. */
void ep_sampling_record(struct ep_tracer *tracer, const struct ep_tracee *tracee,
			const struct ep_user_regs *regs, uint64_t cpu_ns, bool is_in_call);

/* Plans the next interrupt of a thread that is resumed, if it needs one. */
void ep_sampling_plan(struct ep_tracer *tracer, struct ep_tracee *tracee, uint64_t now);
uint64_t ep_sampling_deadline(const struct ep_tracer *tracer);
void ep_sampling_interrupt_due(struct ep_tracer *tracer, uint64_t now);
