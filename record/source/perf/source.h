/* The source that opens perf events and drains their rings. */
#pragma once
#include "record/source/source.h"

struct ep_source *ep_perf_source_new(const struct ep_source_options *options, struct ep_error *err);
