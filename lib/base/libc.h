/* What glibc has and musl lacks. */
#pragma once
#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifndef __GLIBC__
#define TEMP_FAILURE_RETRY(call)                                 \
	({                                                       \
		long result_;                                    \
		while ((result_ = (call)) < 0 && errno == EINTR) \
			;                                        \
		result_;                                         \
	})

static inline void closefrom(int first)
{
	syscall(SYS_close_range, first, ~0u, 0);
}
#endif
