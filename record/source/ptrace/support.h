/* What of `record` the ptrace source can serve. */
#pragma once
#include "record/source/source.h"

/* Fails with the first event or option that needs perf events, and no remedy. */
int ep_ptrace_check_support(const struct ep_source_options *options, struct ep_events *events,
			    struct ep_error *err);
