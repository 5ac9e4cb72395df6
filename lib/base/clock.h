#pragma once
#include <stdint.h>
#include <sys/time.h>
#include <time.h>

#define EP_NS_PER_US UINT64_C(1000)
#define EP_NS_PER_MS UINT64_C(1000000)
#define EP_NS_PER_SECOND UINT64_C(1000000000)

static inline uint64_t ep_clock_ns(clockid_t clock)
{
	struct timespec now = { 0 };
	clock_gettime(clock, &now);
	return (uint64_t)now.tv_sec * EP_NS_PER_SECOND + (uint64_t)now.tv_nsec;
}

/* As the kernel stamps records: without the offset of a time namespace. */
uint64_t ep_kernel_clock_ns(clockid_t clock);

static inline uint64_t ep_timeval_ns(struct timeval time)
{
	return (uint64_t)time.tv_sec * EP_NS_PER_SECOND + (uint64_t)time.tv_usec * EP_NS_PER_US;
}

static inline uint64_t ep_now_ns(void)
{
	return ep_clock_ns(CLOCK_MONOTONIC);
}
