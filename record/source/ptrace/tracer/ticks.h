/* Judges whether the kernel's ticks sample a thread fairly. They do not if the thread blocks the
 * timer's signal, or wakes on a period that keeps step with them. */
#pragma once
#include "record/source/ptrace/kernel/kernel.h"

struct ep_ticks {
	uint64_t interval_ns;
	uint64_t from_cpu_ns, sampled_ns; /* What is being compared. */
	/* The weights make up for too few or too many ticks, and only a pattern is unfair. */
	bool is_lenient;
	uint64_t count, first_cpu_ns, last_cpu_ns, weighed_ns;
	int64_t owed_ns; /* CPU time that the samples' weights have yet to account for. */
	uint64_t late;	 /* A score of the signals that had been blocked. */
	/* A bit for each tick since pattern_ns, set if it found the thread running. */
	uint64_t pattern, pattern_ns, pattern_awake_ns;
};

enum ep_tick_verdict {
	EP_TICKS_FAIR,
	EP_TICKS_UNEVEN, /* There are too few or too many, as on a shared CPU. */
	EP_TICKS_BIASED, /* They come late, or at the same places in the work. */
};

struct ep_ticks ep_ticks_new(uint64_t interval_ns, bool is_lenient,
			     const struct ep_account *account);
/* The CPU time that the timer's signal stands for. */
uint64_t ep_ticks_weigh(struct ep_ticks *ticks, uint64_t expiries,
			const struct ep_account *account);
/* Takes the timer's signal. */
enum ep_tick_verdict ep_ticks_add(struct ep_ticks *ticks, uint64_t expiries, bool was_blocked,
				  const struct ep_account *account, uint64_t now);
/* Whether more of its CPU time has gone without a tick than chance explains. */
bool ep_ticks_are_missing(const struct ep_ticks *ticks, const struct ep_account *account);
/* The CPU time that no sample's weight stands for. */
uint64_t ep_ticks_unweighed(const struct ep_ticks *ticks, const struct ep_account *account);

/* Threads that ended before their own ticks could be judged. Zero is empty. */
struct ep_tick_tally {
	uint64_t used_ns, weighed_ns;
};

/* Adds one. Returns the CPU time that they lack together, once chance does not explain it. */
uint64_t ep_tick_tally_add(struct ep_tick_tally *tally, const struct ep_ticks *ticks,
			   const struct ep_account *account);

/* How a thread's recent wake-ups lie within the millisecond, and within its half. Zero is empty. */
struct ep_pace {
	double _Complex phases[2];
};

/* Returns whether they keep step with the clock, and so with its ticks. */
bool ep_pace_add(struct ep_pace *pace, uint64_t woken_ns);

/* How closely a thread's watched calls follow each other. Zero it when one goes unseen. */
struct ep_density {
	uint64_t calls, from_cpu_ns;
};

/* Returns true after each run of calls, and then sets *is_dense to whether their stops cost the
 * thread much of its time. */
bool ep_density_add(struct ep_density *density, uint64_t cpu_ns, bool *is_dense);
