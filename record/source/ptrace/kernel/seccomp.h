/* Whether a thread's seccomp filters allow the calls that the tracer would make in it. A child
 * process with the same filters tries them. */
#pragma once
#include <sys/types.h>

#include "lib/base/map.h"

/* Zero is empty. */
struct ep_seccomp {
	struct ep_map verdicts; /* By a hash of the filters that are added to the tracer's own. */
	long own_filters;	/* Their number plus 1, once it is known. */
};

/* status is the text of the thread's. Filters that the tracer lacks can be read only by root, and
 * only while the thread is stopped; otherwise the answer is no. */
bool ep_seccomp_allows_own_calls(struct ep_seccomp *seccomp, pid_t tid, const char *status);
