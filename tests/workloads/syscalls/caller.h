/* The process that makes one row's call. It shares these with the process that started it. */
#pragma once
#include "row.h"

enum phase {
	PREPARING,
	BLOCKING_CALLS_BEGIN,
	TIMED_CALLS_BEGIN,
	LONG_CALLS_GET_BUSY, /* While the CPUs are still free, as being watched takes many turns. */
	LONG_CALLS_BEGIN,
	DISTURBED,
	RELEASED,
};

enum progress {
	STARTED,
	PREPARED,
	BUSY,
	CALLING,
	RETURNED,
	FINISHED,
};

struct caller {
	struct row row;
	bool is_busy; /* It makes thousands of calls just before. */
	pid_t pid;
	_Atomic enum progress progress;
	char outcome[512]; /* Each different one in braces, if the call is repeated. */
	char signals[256];
};

extern _Atomic enum phase *phase;
extern int ignored_signal; /* It comes just after each call begins, unless it is 0. */

double seconds_now(void);
void begin_phase(enum phase next);
_Noreturn void run_caller(struct caller *caller);
extern double compute_seconds; /* Before each call and after it. */
