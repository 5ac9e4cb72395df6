/* The source of command lines, for a sampler that tells only that a process has called exec. It
 * reads each from /proc, and so misses a process that ends first. */
#pragma once
#include "record/source/source.h"

struct ep_source *ep_exec_source_new(const struct ep_source *sampler);
