/* Makes this process the tracer of the target's threads, without stopping them. */
#pragma once
#include "record/source/ptrace/tracer.h"

int ep_attach(struct ep_tracer *tracer, struct ep_error *err);
/* Whether this process may trace a child of its own. If not, *err says why. */
int ep_attach_probe(struct ep_error *err);
