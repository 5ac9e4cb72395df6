/* Aims interrupts at a watched thread's time in the program.
 *
 * That time comes in stretches between system calls, and a sample is wanted at some offset into
 * one. The tracer may get there late, or only after the next call. Taking the sample anyway would
 * favour some parts of each stretch. So it is tried again, at the same offset in the stretches that
 * follow. */
#pragma once
#include "record/source/ptrace/tracer/meter.h"

#define EP_MOST_MISSED 8

struct ep_aim {
	struct ep_meter meter;
	uint64_t offset_ns; /* Into the current stretch. */
	uint64_t last_length_ns;
	uint64_t missed_ns[EP_MOST_MISSED]; /* Offsets, oldest first. */
	size_t missed, missed_earlier;	    /* The latter were missed in earlier stretches. */
	unsigned tries;			    /* For the oldest. */
	uint64_t given_up;		    /* Samples that there was no room to keep. */
};

/* The thread has run for so much longer. */
void ep_aim_advance(struct ep_aim *aim, uint64_t cpu_ns, uint64_t period_ns, uint64_t *seed);
/* The offset of the next interrupt. */
uint64_t ep_aim_target(const struct ep_aim *aim);
/* The thread was interrupted where it now is. Returns how many samples that stands for. */
uint64_t ep_aim_hit(struct ep_aim *aim, uint64_t period_ns, uint64_t *seed);
/* The thread enters a call. Returns the samples of a stretch that is too short to aim at. */
uint64_t ep_aim_end_stretch(struct ep_aim *aim);
/* How early an interrupt may come and still count. */
uint64_t ep_aim_earliness(const struct ep_aim *aim, uint64_t period_ns);
