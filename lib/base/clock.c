#include "lib/base/clock.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "lib/base/file.h"

/* Of this process's time namespace, which cannot change. */
static int64_t monotonic_offset_ns, boot_offset_ns;

static int64_t offset_of(const char *offsets, const char *clock)
{
	const char *line = offsets ? strstr(offsets, clock) : NULL;
	int64_t seconds = 0, ns = 0;
	if (line)
		sscanf(line, "%*s %" SCNd64 " %" SCNd64, &seconds, &ns);
	return seconds * (int64_t)EP_NS_PER_SECOND + ns;
}

static void read_offsets(void)
{
	EP_AUTO_FREE char *offsets = ep_read_line("/proc/self/timens_offsets");
	monotonic_offset_ns = offset_of(offsets, "monotonic");
	boot_offset_ns = offset_of(offsets, "boottime");
}

uint64_t ep_kernel_clock_ns(clockid_t clock)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	pthread_once(&once, read_offsets);
	bool is_monotonic = clock == CLOCK_MONOTONIC || clock == CLOCK_MONOTONIC_RAW;
	return ep_clock_ns(clock) - (uint64_t)(is_monotonic		 ? monotonic_offset_ns
					       : clock == CLOCK_BOOTTIME ? boot_offset_ns
									 : 0);
}
