/* Burns CPU time inside the calling function, so that a profile's right answer is known. */
#pragma once
#include <stdint.h>
#include <time.h>

#if defined(__clang__)
#define KEEP __attribute__((noinline, disable_tail_calls))
#else
#define KEEP __attribute__((noipa, optimize("no-optimize-sibling-calls")))
#endif

static inline __attribute__((always_inline)) double thread_seconds(void)
{
	struct timespec now;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* By the thread's own CPU clock, so that a busy machine does not change the shares. A macro, so
 * that it is no inlined frame. */
#define SPIN(seconds)                                                            \
	for (double end = thread_seconds() + (seconds); thread_seconds() < end;) \
		for (uint64_t turn = 0; turn < 1000000; turn++)                  \
	__asm__ volatile("")
