/* Judges whether the kernel's ticks sample a thread fairly. They do not if the thread blocks the
 * timer's signal, or wakes on a period that keeps step with them. */
#pragma once
#include "record/source/ptrace/kernel/kernel.h"

struct ep_ticks {
	uint64_t interval_ns;
	uint64_t from_cpu_ns, sampled_ns; /* What is being compared. */
	uint64_t count, last_cpu_ns;
	int64_t owed_ns; /* CPU time that the samples' weights have yet to account for. */
	uint64_t late;	 /* A score of the signals that had been blocked. */
	/* A bit for each tick since pattern_ns, set if it found the thread running. */
	uint64_t pattern, pattern_ns, pattern_awake_ns;
};

struct ep_ticks ep_ticks_new(uint64_t interval_ns, const struct ep_account *account);
/* The CPU time that the timer's signal stands for. */
uint64_t ep_ticks_weigh(struct ep_ticks *ticks, uint64_t expiries,
			const struct ep_account *account);
/* Takes the timer's signal. Returns false if the ticks have proved unfair. */
bool ep_ticks_add(struct ep_ticks *ticks, uint64_t expiries, bool was_blocked,
		  const struct ep_account *account, uint64_t now);
/* The CPU time without samples, if there is more than chance explains; else 0. */
uint64_t ep_ticks_missed(const struct ep_ticks *ticks, const struct ep_account *account);

/* How a thread's recent wake-ups lie within the millisecond, and within its half. Zero is empty. */
struct ep_pace {
	double _Complex phases[2];
};

/* Returns whether they keep step with the clock, and so with its ticks. */
bool ep_pace_add(struct ep_pace *pace, uint64_t woken_ns);
