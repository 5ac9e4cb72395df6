#pragma once
#include "record/process/target.h"
#include "record/source/ptrace/tracer/tracer.h"

/* Seizes the target's threads, which disturbs none. Adds those that begin meanwhile to it. */
int ep_attach(struct ep_tracer *tracer, struct ep_target *target,
	      const struct ep_target_options *options, struct ep_error *err);
/* Whether this process may trace a child of its own. */
int ep_attach_probe(struct ep_error *err);
