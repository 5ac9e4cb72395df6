/* Answers each stop and exit of a traced thread, and sends the thread on its way. */
#pragma once
#include "record/source/ptrace/tracer.h"

/* Takes the news of one thread, or with -1 of any, without waiting. False if there is none. */
bool ep_stops_take(struct ep_tracer *tracer, pid_t tid);
/* Whether a thread would notice if the tracer ended now. */
bool ep_stops_are_unfinished(const struct ep_tracer *tracer);
