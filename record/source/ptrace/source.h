/* The source that stops threads by ptrace. It needs no privilege, and samples only time. */
#pragma once
#include "record/source/source.h"

/* Fails, and names the event or option, if ptrace cannot serve what is asked. */
struct ep_source *ep_ptrace_source_new(const struct ep_source_options *options,
				       struct ep_error *err);
